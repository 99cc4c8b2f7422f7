"""Each conversation's tree of stored turns, kept in memory and caught up by the space's version."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from memthru.cache import Part, SpaceCache
from memthru.store import turns
from memthru.store.database import Connection
from memthru.store.turns import StoredTurn

_CONVERSATIONS_KEPT = 64
_TURN_BYTES = 2000


@dataclass(frozen=True, slots=True)
class Tree:
    """Never changed once made, so threads share it without a lock."""

    conversation: str
    version: int = 0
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

    def grown(self, rows: Iterable[StoredTurn], version: int) -> "Tree":
        by_id, children = dict(self.turns), dict(self.children)
        for row in sorted(rows, key=lambda row: row.version):
            if row.id not in by_id:
                children[row.parent] = (*children.get(row.parent, ()), row.id)
            by_id[row.id] = row
        return Tree(self.conversation, version, by_id, children)


class _Trees(dict[str, Tree]):
    @property
    def nbytes(self) -> int:
        return _TURN_BYTES * sum(len(tree.turns) + 1 for tree in list(self.values()))


# Only a forget deletes turns, so until one a tree only grows.
_TREES = Part[_Trees]("forgets")


def tree_of(conn: Connection, cache: SpaceCache, version: int, conversation: str) -> Tree:
    """The conversation's turns, as of at least this version of its space."""
    trees = cache.get(_TREES, _Trees)
    tree = trees.pop(conversation, None) or Tree(conversation)
    if tree.version < version:
        tree = tree.grown(turns.of_conversation(conn, cache.state.space, conversation, tree.version), version)
    trees[conversation] = tree
    for oldest in list(trees)[:-_CONVERSATIONS_KEPT]:
        trees.pop(oldest, None)
    return tree
