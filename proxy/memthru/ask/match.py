"""Finding where a request belongs among the stored turns, from its words alone."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from memthru.ask.record import Record
from memthru.ask.request import ChatRequest
from memthru.ask.transcript import Turn
from memthru.ask.tree import Tree, tree_of
from memthru.cache import SpaceCache
from memthru.forget.guard import Guard
from memthru.store import turns
from memthru.store.database import Connection
from memthru.store.spaces import SpaceState
from memthru.store.turns import StoredTurn

RETRY_SECONDS = 120


@dataclass(frozen=True)
class Match:
    """How a request's history lines up with the stored turns, and what its space has forgotten."""

    state: SpaceState
    guard: Guard
    tree: Tree
    seen: Sequence[StoredTurn] = ()
    """The stored turn for each of the first turns of the history."""
    unseen: Sequence[StoredTurn | None] = ()
    """For each turn after those, a stored one with the same words, if any, whose notes it can share."""
    tries: Sequence[StoredTurn] = ()
    """Earlier tries at the current turn, oldest first: retries, regenerates, rounds of a tool loop."""
    stale: bool = False
    """Memory has moved on since those tries, so the turn recalls afresh."""
    certain: bool = False
    """The history is whole and fits one conversation, so an edit or a swipe may withdraw notes."""
    missing: int = 0
    """How many stored turns the app has left out."""
    chained: StoredTurn | None = None
    """The turn that the request follows, where its provider holds the history."""
    others: Mapping[str, SpaceState] = field(default_factory=dict)
    """The further memories that the chat reads, by name."""
    trouble: str | None = None
    """Why memory could not be read. Nothing is matched then, and `guard` is the last that this process knew."""
    said_at: float = field(default_factory=time.time)
    """A forget after this moment covers the request's words, which it could not see."""

    @property
    def last(self) -> StoredTurn | None:
        """The stored turn that the first unseen turn follows."""
        return self.seen[-1] if self.seen else self.chained

    @cached_property
    def depths(self) -> list[int]:
        """How deep in its conversation each turn of the history is, and last the current one."""
        start = self.last.depth + 1 if self.last else 0
        return [turn.depth for turn in self.seen] + list(range(start, start + len(self.unseen) + 1))

    @cached_property
    def stored(self) -> list[StoredTurn | None]:
        return [*self.seen, *self.unseen]

    @property
    def before(self) -> str | None:
        """The fingerprint of the message before the history's first, where the app has left it out."""
        parent = self.tree.turns.get(self.seen[0].parent or "") if self.seen else self.chained
        return (parent.reply or parent.said) if parent else None

    def notes_of(self, start: int, end: int | None = None) -> list[str]:
        """The ids of the notes that hold these turns of the history."""
        return [id_ for stored in self.stored[start:end] if stored for id_ in stored.notes]

    def earlier_try(self, request: ChatRequest) -> Record | None:
        """The record of this turn's last try, if a retry, a regenerate or a tool loop is to reuse it."""
        last = max((one for one in self.tries if one.record), key=lambda one: one.created_at, default=None)
        record = Record.from_json(last.record) if last and not self.stale else None
        if record is None or record.options != request.recalled_under:
            return None
        # Only a tool loop, whose reasoning is bound to its prompt, keeps what a hampered recall found.
        return None if record.hampered and not request.transcript.current.in_tool_loop else record


def unmatched(request: ChatRequest, state: SpaceState, guard: Guard, trouble: str | None = None) -> Match:
    history = () if request.task else request.transcript.history
    return Match(state, guard, Tree(request.conversation), unseen=[None] * len(history), trouble=trouble)


def match_turns(
    conn: Connection, cache: SpaceCache, state: SpaceState, guard: Guard, request: ChatRequest
) -> Match:
    if (request.task and not request.has_signed_reasoning) or not state.version:
        match = replace(unmatched(request, state, guard), certain=bool(request.named))
    else:
        match = _Matcher(conn, cache, state, request).find(guard)
    return replace(match, said_at=state.now())


class _Matcher:
    def __init__(self, conn: Connection, cache: SpaceCache, state: SpaceState, request: ChatRequest) -> None:
        self._conn, self._cache, self._state, self._space = conn, cache, state, state.space
        self._request = request
        self._history, self._current = request.transcript.history, request.transcript.current
        self._named = self._tree(request.named) if request.named else None

    def find(self, guard: Guard) -> Match:
        history, named = self._history, self._named
        match = Match(
            self._state, guard, named or Tree(self._request.conversation), certain=named is not None
        )
        if after := self._request.chain.turn:
            match = replace(match, chained=match.tree.turns.get(after), certain=False)
        elif named is None and not any(turn.said for turn in history):
            # A greeting is the same in every chat with a character, so it anchors nothing.
            match = self._opening(match)
        elif history:
            match = self._anchored(match)
        if len(match.seen) < len(history):
            if len(match.seen) == len(history) - 1 or (len(history) == 2 and not history[0].said):
                match = self._after_edited_reply(match)
            return replace(match, unseen=self._alike(match, history[len(match.seen) :]))
        if match.tries:
            return match
        siblings = match.tree.after(match.last.id if match.last else None)
        tries = [turn for turn in siblings if turn.said == self._current.said]
        return replace(match, tries=tries, stale=bool(tries) and siblings[-1].said != self._current.said)

    def _tree(self, conversation: str) -> Tree:
        return tree_of(self._conn, self._cache, self._state.version, conversation)

    def _opening(self, match: Match) -> Match:
        """Without an anchor a request starts a conversation, unless it is a retry or goes on with a reply."""
        conn, space, current = self._conn, self._space, self._current
        begun = turns.with_exchange(conn, space, current.said, current.reply) if current.reply else []
        since = self._request.arrived - RETRY_SECONDS
        found = [turn for turn in begun if turn.request] or turns.with_request(
            conn, space, current.said, self._request.opening, since
        )
        tree = self._tree(found[0].conversation) if found else None
        if tree is None or (last := tree.turns.get(found[0].id)) is None:
            return match
        tries = [turn for turn in tree.after(last.parent) if turn.said == current.said]
        greeting = list(tree.lineage(last))[1:]
        if len(greeting) != len(self._history) or any(tree.after(one.id) for one in tries):
            # That conversation went on, so this is another, which opens with the same words.
            return replace(match, tries=tries, stale=True)
        own = [id_ for one in tries for id_ in one.notes]
        going_on = current.in_tool_loop or last.reply == current.reply != ""
        stale = not going_on and turns.news_since(conn, space, last.version, own)
        return replace(match, tree=tree, seen=greeting, tries=tries, stale=stale)

    def _anchored(self, match: Match) -> Match:
        """Match the whole history; or, if the app changed something or memthru missed some, all that leads up to it."""
        history = self._history
        if isinstance(found := self._up_to(match, len(history) - 1), Match):
            return found
        like = turns.like(self._conn, self._space, ((turn.said, turn.reply) for turn in history if turn.said))
        known = {(stored.said, stored.reply) for stored in like}
        at = len(history) - 2
        while at >= 0:
            if (history[at].said, history[at].reply) in known or (self._named and not history[at].said):
                if isinstance(found := self._up_to(match, at), Match):
                    return found
                at = found
            at -= 1
        return match

    def _up_to(self, match: Match, at: int) -> Match | int:
        """The match of the history up to turn `at`, or else the turn at which it fails."""
        turn, named = self._history[at], self._named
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
            seen = _walk(tree, candidate.id, self._history[: at + 1])
            if len(seen) == at + 1:
                fits.append((seen[-1].depth - at, tree, seen))
            failed = min(failed, at - len(seen))
        if not fits:
            return failed
        missing, tree, seen = min(fits, key=lambda fit: fit[0])
        rivals = {other.conversation for left_out, other, _ in fits if left_out == missing}
        return replace(match, tree=tree, seen=seen, missing=missing, certain=len(rivals) == 1 and not missing)

    def _after_edited_reply(self, match: Match) -> Match:
        """Two known user messages in a row: the reply between them was edited, and this is a regenerate."""
        said, loose = self._history[-1].said, not match.seen and self._named is None
        if loose:
            anywhere = turns.with_said(self._conn, self._space, said)
            asked = [turn for turn in anywhere if turn.depth == len(self._history) - 1]
        else:
            asked = [
                turn for turn in match.tree.after(match.last.id if match.last else None) if turn.said == said
            ]
        for earlier in asked if said else ():
            tree = self._tree(earlier.conversation)
            if tries := [turn for turn in tree.after(earlier.id) if turn.said == self._current.said]:
                if loose:
                    seen = list(tree.lineage(tree.turns[earlier.id]))[:0:-1]
                    match = replace(
                        match, tree=tree, seen=seen, certain=len({t.conversation for t in asked}) == 1
                    )
                return replace(match, tries=tries, stale=True)
        return match

    def _alike(self, match: Match, unseen: Sequence[Turn]) -> list[StoredTurn | None]:
        like = turns.like(self._conn, self._space, ((turn.said, turn.reply) for turn in unseen if turn.said))
        exact = {(stored.said, stored.reply): stored for stored in like}
        unstored = {stored.said: stored for stored in like if stored.never_store}
        alike = [exact.get((turn.said, turn.reply)) or unstored.get(turn.said) for turn in unseen]
        first = unseen[0]
        if first.said:
            siblings = match.tree.after(match.last.id if match.last else None)
            alike[0] = next((turn for turn in reversed(siblings) if turn.said == first.said), alike[0])
        elif first.reply:
            alike[0] = next(iter(turns.with_reply(self._conn, self._space, first.reply)), None)
        return alike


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
