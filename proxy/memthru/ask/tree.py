"""Each conversation's tree of stored turns, kept in memory and caught up by the space's version."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from cachetools import Cache, LRUCache

from memthru.store import turns
from memthru.store.database import Connection
from memthru.store.spaces import SpaceState
from memthru.store.turns import StoredTurn

_CACHED_TURNS = 20_000


@dataclass(frozen=True, slots=True)
class Tree:
    """Never changed once made, so threads share it without a lock."""

    conversation: str
    version: int = 0
    forgets: int = 0
    """Only a forget deletes turns, so a tree from before one is read again."""
    turns: dict[str, StoredTurn] = field(default_factory=dict)
    children: dict[str | None, tuple[str, ...]] = field(default_factory=dict)

    def after(self, parent: str | None) -> list[StoredTurn]:
        """The turns that follow a turn, or that open the conversation; oldest first."""
        return [self.turns[id_] for id_ in self.children.get(parent, ())]

    def lineage(self, turn: StoredTurn | None) -> Iterator[StoredTurn]:
        """A turn and those before it, newest first."""
        while turn is not None:
            yield turn
            turn = self.turns.get(turn.parent or "")

    def grown(self, rows: Iterable[StoredTurn], state: SpaceState) -> "Tree":
        by_id, children = dict(self.turns), dict(self.children)
        for row in sorted(rows, key=lambda row: row.version):
            if row.id not in by_id:
                children[row.parent] = (*children.get(row.parent, ()), row.id)
            by_id[row.id] = row
        return Tree(self.conversation, state.version, state.forgets, by_id, children)


class Conversations:
    def __init__(self) -> None:
        self._trees: LRUCache[tuple[str, str], Tree] = LRUCache(
            _CACHED_TURNS, getsizeof=lambda tree: min(len(tree.turns) + 1, _CACHED_TURNS)
        )
        self._lock = threading.Lock()

    def tree(self, conn: Connection, state: SpaceState, conversation: str) -> Tree:
        key = (state.space.id, conversation)
        with self._lock:
            tree = self._trees.get(key)
        if tree is None or tree.forgets != state.forgets or tree.version > state.version:
            tree = Tree(conversation)
        if tree.version < state.version:
            tree = tree.grown(turns.of_conversation(conn, state.space, conversation, tree.version), state)
            with self._lock:
                self._trees[key] = tree
        return tree

    def drop_older(self, state: SpaceState) -> None:
        """Let go of the space's trees from before its last forget, which would never be used again."""
        with self._lock:
            for key in [key for key in self._trees if key[0] == state.space.id]:
                if Cache.__getitem__(self._trees, key).forgets < state.forgets:
                    del self._trees[key]
