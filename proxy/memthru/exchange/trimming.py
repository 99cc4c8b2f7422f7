"""Fitting a conversation to its budget: the cut that it inherits, and when and how far that moves."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from memthru.ask import window
from memthru.ask.match import Place
from memthru.ask.prompt import NOTHING, Addition, system_overhead
from memthru.ask.record import Record
from memthru.ask.window import Cut
from memthru.exchange.arrival import Visit
from memthru.memory import Memory
from memthru.notes import Note
from memthru.protocols.messages import count_tokens
from memthru.save.record import Incoming
from memthru.save.summaries import summary_for
from memthru.store import notes, spaces
from memthru.store.spaces import SpaceState

# A turn whose history must be stored before it is trimmed waits this long for the database.
_PATIENCE = 2.0


@dataclass(slots=True)
class Situation:
    """A request beside what the database holds. Storing history or forgetting moves it on."""

    visit: Visit
    incoming: Incoming
    state: SpaceState
    place: Place
    pins: list[Note]

    def store_history(self, memory: Memory) -> None:
        """Store the unseen history now, so that this same request can recall it or forget it."""
        if not self.incoming.stores or not self.place.kin:
            return
        self.place, new = memory.recorder.store_history(self.incoming, self.place, _PATIENCE)
        memory.recall.embed_now(
            self.state.space, [note.id for note in sorted(new, key=lambda n: n.source != "said")]
        )
        self.reload(memory)

    def reload(self, memory: Memory) -> None:
        with memory.db.read() as conn:
            self.state = spaces.state(conn, self.state.space)
            self.pins = notes.pins(conn, self.state.space)


class Window:
    """The part of the history that is forwarded, with the notes that it carries, the pins and the summary."""

    def __init__(self, memory: Memory, now: Situation, again: Record | None) -> None:
        """`again` is the record of an earlier try at this turn, whose cut and notes are to be reused."""
        self._memory, self._additions, self._now = memory, memory.additions, now
        self._policy, transcript = now.visit.policy, now.incoming.transcript
        self._depths = now.place.depths
        self._count = len(transcript.history)
        self._has_system = bool(transcript.lead) and transcript.lead[0].role == "system"
        self.costs = [sum([count_tokens(one.raw) for one in turn.messages]) for turn in transcript.history]
        self.lead_tokens = sum(count_tokens(one.raw) for one in transcript.lead)
        self.turn_tokens = sum(count_tokens(one.raw) for one in transcript.current.messages)
        self.moved = False
        inherited = again or self._parent_record()
        self._begins = inherited is None
        self._record = inherited or Record()
        self._floor = self._index(self._record.floor)
        self.cut = Cut(self._index(self._record.first), self._index(self._record.carried_from))
        if again is None:
            self._start_afresh()
        self._summary, self._past = self._record.summary, self._record.past_pins
        self.standing = NOTHING
        self.carried = [NOTHING] * self._count

    @property
    def has_system(self) -> bool:
        return self._has_system

    @property
    def summary(self) -> list[str]:
        return [id_ for id_ in self._summary if id_ in self.standing.shown]

    @property
    def standing_tokens(self) -> int:
        if not self.standing.text:
            return 0
        return self.standing.tokens + system_overhead(
            self._has_system or self._now.visit.destination.pins == "user"
        )

    @property
    def tokens(self) -> int:
        """Of the whole prompt but this turn's notes."""
        return self._fixed + window.size(self.cut, self.costs, [addition.tokens for addition in self.carried])

    @property
    def can_move(self) -> bool:
        """Whether a cut could free anything."""
        trimmable = self._policy.window.trim and self.cut.first < self._count
        return trimmable or any(addition.text for addition in self.carried)

    @property
    def full(self) -> bool:
        """Whether the budget has pushed history out."""
        return self.cut.first > self._floor and not self._policy.window.messages

    def fit(self, limit: int | None, needed: int, reserve: int) -> None:
        """Keep the cut if the prompt and `needed` fit the limit. Else move it in one big step, leaving `reserve`."""
        budget = self._now.visit.budget
        if not self.moved:
            self._load()
        # A summary is taken at the start of a chat, at a cut, and in place of one that a forget has removed.
        if self.moved or self._begins or len(self.summary) < len(self._summary):
            self._restate()
            self._keep_stored()
            self._summarise(budget // 4)
        if limit is not None and self.tokens + needed > limit:
            self.moved = self.moved or self.can_move
            self._restate()
            if self._policy.window.trim:
                room = min(int(budget * self._policy.window.keep), budget - reserve) - self._fixed
                self.cut = window.cut_down(self.cut.first, self.costs, room)
            self._keep_stored()
            self._summarise(min(budget // 4, limit - reserve - self.tokens))
        self._keep_stored()

    def record(self) -> Record:
        """The cut, for the next turn to inherit."""
        depths = self._depths
        return Record(
            first=depths[self.cut.first] if self.cut.first else 0,
            carried_from=depths[self.cut.carried_from],
            floor=depths[self._floor] if self._floor else 0,
            missing=self._now.place.missing,
            summary=self.summary,
            past_pins=self._past,
        )

    @property
    def floor(self) -> int:
        return self._floor

    @property
    def _fixed(self) -> int:
        return self._now.visit.tool_tokens + self.lead_tokens + self.standing_tokens + self.turn_tokens

    def _restate(self) -> None:
        """The prompt's beginning is written anew: no summary yet, and pins as they stand now."""
        self._summary, self._past = [], [pin.id for pin in self._now.pins if pin.past]
        self.standing = self._standing()
        if self.moved:
            self.cut, self.carried = Cut(self.cut.first, self._count), [NOTHING] * self._count

    def _index(self, depth: int) -> int:
        return min(bisect_left(self._depths, depth), self._count)

    def _parent_record(self) -> Record | None:
        """A turn with memory off decided nothing, so the cut comes from the last one that did."""
        records = (stored.record for stored in reversed(self._now.place.stored) if stored and stored.record)
        found = next((record for record in records if "options" in record), None)
        return Record.from_json(found) if found else None

    def _start_afresh(self) -> None:
        """Move the cut for a boundary, /new, /compact, or the policy's cap on messages."""
        visit, place, transcript = self._now.visit, self._now.place, self._now.incoming.transcript
        floor = max(self._floor, transcript.new_at)
        last = next((stored for stored in reversed(place.stored) if stored), None)
        if last and window.crosses_boundary(
            self._policy.window, datetime.fromtimestamp(last.time, UTC), visit.time, visit.zone
        ):
            floor = self._count
        first = max(self.cut.first, floor, transcript.compact_at)
        if self._policy.window.messages:
            lengths = [len(turn.messages) for turn in transcript.history]
            first = window.cut_down(first, lengths, self._policy.window.messages).first
        self.moved = first > self.cut.first or floor > self._floor
        self._floor = floor
        # An app that slides its own window has emptied the provider's cache already.
        slid = place.missing != self._record.missing
        self.cut = Cut(first, self._count if slid else self.cut.carried_from)

    def _load(self) -> None:
        start = max(self.cut.first, self.cut.carried_from)
        records = [stored.record if stored else None for stored in self._now.place.stored[start:]]
        self.carried = [NOTHING] * start + self._additions.carried(self._now.state, records)
        self.standing = self._standing()
        pinned = {pin.id for pin in self._now.pins}
        if pinned and any(not pinned.isdisjoint(addition.shown) for addition in self.carried):
            # The new pin has rewritten the prompt's beginning anyway, and must not stand in it twice.
            self.cut, self.carried = replace(self.cut, carried_from=self._count), [NOTHING] * self._count

    def _standing(self) -> Addition:
        now = self._now
        return self._additions.standing(now.state, now.pins, self._past, self._summary, now.visit.zone)

    def _keep_stored(self) -> None:
        """Nobody's words leave the window unless they are stored."""
        if self.cut.first > len(self._now.place.seen):
            self._now.store_history(self._memory)
            self._depths = self._now.place.depths

    def _summarise(self, room: int) -> None:
        """Swap in the summary that was prepared for what has left the window, as far as there is room."""
        now, policy = self._now, self._policy
        rows = now.place.stored[self._floor : self.cut.first]
        left_out = [id_ for stored in rows if stored for id_ in stored.notes]
        cap = min(policy.summary.budget, room)
        if (
            policy.summary.scope == "none"
            or cap <= 0
            or (policy.summary.scope == "conversation" and not left_out)
        ):
            return
        capped = policy.model_copy(update={"summary": policy.summary.model_copy(update={"budget": cap})})
        with self._memory.db.read() as conn:
            segments = summary_for(conn, now.state.space, capped, now.place.tree.conversation, left_out)
        without = self.standing_tokens
        self._summary = [segment.id for segment in sorted(segments, key=lambda segment: segment.time)]
        self.standing = self._standing()
        while self._summary and self.standing_tokens - without > room:
            self._summary = self._summary[1:]
            self.standing = self._standing()
