"""Finding where a request belongs among the stored turns, from the words alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from memthru.ask.transcript import Transcript, Turn
from memthru.ask.tree import Conversations, Tree
from memthru.store import turns
from memthru.store.database import Connection
from memthru.store.spaces import SpaceState
from memthru.store.turns import StoredTurn

RETRY_SECONDS = 120


class Clues(NamedTuple):
    """What a request offers besides its history."""

    conversation: str
    """The app's own id for the conversation, hashed; else the id to use if this starts one."""
    named: bool
    request: str
    """The fingerprint of its messages and memory options, which a retry shares."""
    arrived: float
    after: str | None = None
    """The stored turn that a chained request follows. Its provider holds the history."""


@dataclass(slots=True)
class Place:
    version: int
    """The space's version when this was true."""
    tree: Tree
    seen: list[StoredTurn] = field(default_factory=list)
    """The stored turn for each of the first turns of the history. Those after them are unseen."""
    kin: list[StoredTurn | None] = field(default_factory=list)
    """For each unseen turn, a stored one with the same words, whose notes it can share."""
    twins: list[StoredTurn] = field(default_factory=list)
    """Earlier tries at the current turn, oldest first: retries, regenerates, rounds of a tool loop."""
    stale: bool = False
    """Memory has moved on since the twins, so the turn recalls afresh."""
    certain: bool = False
    """The history is whole and fits one conversation, so an edit or a swipe may withdraw notes."""
    missing: int = 0
    """How many stored turns the app has left out."""
    chained: StoredTurn | None = None

    @property
    def last(self) -> StoredTurn | None:
        """The stored turn that the first unseen turn follows."""
        return self.seen[-1] if self.seen else self.chained

    @property
    def depths(self) -> list[int]:
        """Of each turn of the history, and last of the current one."""
        start = self.last.depth + 1 if self.last else 0
        return [turn.depth for turn in self.seen] + list(range(start, start + len(self.kin) + 1))

    @property
    def stored(self) -> list[StoredTurn | None]:
        return [*self.seen, *self.kin]

    @property
    def before(self) -> str | None:
        """The fingerprint of the message before the history's first, where the app has left it out."""
        parent = self.tree.turns.get(self.seen[0].parent or "") if self.seen else self.chained
        return (parent.reply or parent.said) if parent else None


class Matcher:
    def __init__(
        self, conn: Connection, state: SpaceState, conversations: Conversations, clues: Clues
    ) -> None:
        self._conn, self._state, self._conversations, self._clues = conn, state, conversations, clues
        self._space = state.space

    def find(self, transcript: Transcript) -> Place:
        history, current = transcript.history, transcript.current
        named = self._tree(self._clues.conversation) if self._clues.named else None
        place = Place(self._state.version, named or Tree(self._clues.conversation), certain=named is not None)
        if not self._state.version:
            place.kin = [None] * len(history)
            return place
        if self._clues.after:
            place.chained, place.certain = place.tree.turns.get(self._clues.after), False
        elif named is None and not any(turn.said for turn in history):
            # A greeting is the same in every chat with a character, so it anchors nothing.
            self._begin(place, history, current)
        elif history and self._anchor(place, history, len(history) - 1, named) is not None:
            self._anchor_earlier(place, history, named)
        if len(place.seen) < len(history):
            if len(place.seen) == len(history) - 1 or (len(history) == 2 and not history[0].said):
                self._after_edited_reply(place, history, current)
            place.kin = self._kin(place, history[len(place.seen) :])
        elif not place.twins:
            siblings = place.tree.after(place.last.id if place.last else None)
            place.twins = [turn for turn in siblings if turn.said == current.said]
            place.stale = bool(place.twins) and siblings[-1].said != current.said
        return place

    def _tree(self, conversation: str) -> Tree:
        return self._conversations.tree(self._conn, self._state, conversation)

    def _begin(self, place: Place, history: Sequence[Turn], current: Turn) -> None:
        """Without an anchor a request starts a conversation, unless it is a retry or goes on with a reply."""
        begun = (
            turns.with_exchange(self._conn, self._space, current.said, current.reply) if current.reply else []
        )
        since = self._clues.arrived - RETRY_SECONDS
        tries = [turn for turn in begun if turn.request] or turns.with_request(
            self._conn, self._space, current.said, self._clues.request, since
        )
        tree = self._tree(tries[0].conversation) if tries else None
        if tree is None or (last := tree.turns.get(tries[0].id)) is None:
            return
        place.twins = [turn for turn in tree.after(last.parent) if turn.said == current.said]
        greeting = list(tree.lineage(last))[1:]
        if len(greeting) != len(history) or any(tree.after(twin.id) for twin in place.twins):
            place.stale = (
                True  # that conversation went on, so this is another, which opens with the same words
            )
            return
        place.tree, place.seen = tree, greeting
        own = [id_ for twin in place.twins for id_ in twin.notes]
        going_on = current.in_tool_loop or last.reply == current.reply != ""
        place.stale = not going_on and turns.news_since(self._conn, self._space, last.version, own)

    def _anchor(self, place: Place, history: Sequence[Turn], at: int, named: Tree | None) -> int | None:
        """Match the history up to `at`. Returns None if it matched, else the turn at which it failed."""
        turn = history[at]
        if named is not None:
            candidates = [stored for stored in reversed(named.turns.values()) if _same(stored, turn)][:20]
        else:
            candidates = (
                turns.with_exchange(self._conn, self._space, turn.said, turn.reply) if turn.said else []
            )
        fits: list[tuple[int, Tree, list[StoredTurn]]] = []
        failed = at
        for candidate in candidates:
            tree = named or self._tree(candidate.conversation)
            seen = _walk(tree, candidate.id, history[: at + 1])
            if len(seen) == at + 1:
                fits.append((seen[-1].depth - at, tree, seen))
            failed = min(failed, at - len(seen))
        if not fits:
            return failed
        place.missing, place.tree, place.seen = min(fits, key=lambda fit: fit[0])
        rivals = {tree.conversation for missing, tree, _ in fits if missing == place.missing}
        place.certain = len(rivals) == 1 and not place.missing
        return None

    def _anchor_earlier(self, place: Place, history: Sequence[Turn], named: Tree | None) -> None:
        """The app changed something, or there is history that memthru missed: match as much as leads up to it."""
        like = turns.like(self._conn, self._space, ((turn.said, turn.reply) for turn in history if turn.said))
        known = {(stored.said, stored.reply) for stored in like}
        at = len(history) - 2
        while at >= 0:
            if (history[at].said, history[at].reply) in known or (named and not history[at].said):
                failed = self._anchor(place, history, at, named)
                if failed is None:
                    return
                at = failed
            at -= 1

    def _after_edited_reply(self, place: Place, history: Sequence[Turn], current: Turn) -> None:
        """Two known user messages in a row: the reply between them was edited, and this is a regenerate."""
        said, loose = history[-1].said, not place.seen and not self._clues.named
        if loose:
            asked = [
                turn
                for turn in turns.with_said(self._conn, self._space, said)
                if turn.depth == len(history) - 1
            ]
        else:
            asked = [
                turn for turn in place.tree.after(place.last.id if place.last else None) if turn.said == said
            ]
        for earlier in asked if said else ():
            tree = self._tree(earlier.conversation)
            if twins := [turn for turn in tree.after(earlier.id) if turn.said == current.said]:
                place.twins, place.stale = twins, True
                if loose:
                    place.tree, place.certain = tree, len({turn.conversation for turn in asked}) == 1
                    place.seen = list(tree.lineage(tree.turns[earlier.id]))[:0:-1]
                return

    def _kin(self, place: Place, unseen: Sequence[Turn]) -> list[StoredTurn | None]:
        like = turns.like(self._conn, self._space, ((turn.said, turn.reply) for turn in unseen if turn.said))
        exact = {(stored.said, stored.reply): stored for stored in like}
        unstored = {stored.said: stored for stored in like if stored.never_store}
        kin = [exact.get((turn.said, turn.reply)) or unstored.get(turn.said) for turn in unseen]
        first = unseen[0]
        if first.said:
            siblings = place.tree.after(place.last.id if place.last else None)
            kin[0] = next((turn for turn in reversed(siblings) if turn.said == first.said), kin[0])
        elif first.reply:
            kin[0] = next(iter(turns.with_reply(self._conn, self._space, first.reply)), None)
        return kin


def _same(stored: StoredTurn, turn: Turn) -> bool:
    return stored.reply == turn.reply and (stored.said == turn.said or not turn.said)


def _walk(tree: Tree, last: str, history: Sequence[Turn]) -> list[StoredTurn]:
    """The stored turns for as much of the history's end as leads to `last`, over any that the app left out."""
    seen: list[StoredTurn] = []
    for stored in tree.lineage(tree.turns.get(last)):
        if _same(stored, history[-1 - len(seen)]):
            seen.append(stored)
            if len(seen) == len(history):
                break
    return seen[::-1]
