"""Ask time, in order: scrub, trim, recall, render."""

import logging
from dataclasses import dataclass, field, replace
from typing import Any

from memthru import tokens
from memthru.ask.match import Place
from memthru.ask.prompt import JOIN, NOTHING, Addition, Item, Part, assemble, turn_addition
from memthru.ask.record import Record
from memthru.ask.scrub import Scrubbed
from memthru.ask.transcript import Transcript
from memthru.ask.window import reserve_for
from memthru.exchange.trimming import Situation, Window
from memthru.memory import Memory
from memthru.notes import new_id
from memthru.observe.stopwatch import Stopwatch
from memthru.protocols.messages import text_of
from memthru.recall.block import Block, Span
from memthru.recall.recaller import Pick, Query, Recalled
from memthru.save.revise import revise
from memthru.store import notes, traces
from memthru.store.traces import Trace

log = logging.getLogger(__name__)

_EARLIER_MESSAGES = 8
_TRIMMED_IDS = 50


@dataclass(slots=True)
class Prompt:
    items: list[Item]
    record: Record = field(default_factory=Record)
    degraded: str | None = None


def forward_whole(
    transcript: Transcript, place: Place | None, scrubbed: Scrubbed, notice: str | None = None
) -> Prompt:
    """The prompt with memory off or out of reach: all that the app sent, less what is forgotten."""
    additions = [*[NOTHING] * len(transcript.history), turn_addition(None, notice, {})]
    parts = _parts(transcript, place, scrubbed, additions)
    items, prefix = assemble([one.raw for one in transcript.lead], False, NOTHING, True, parts, 0)
    return Prompt(items, Record(exempt=scrubbed.exempt, prefix=prefix))


def earlier_try(now: Situation) -> Record | None:
    """The record of this turn's last try, if a retry, a regenerate or a tool loop is to reuse it."""
    tries = sorted((twin for twin in now.place.twins if twin.record), key=lambda twin: twin.created_at)
    record = Record.from_json(tries[-1].record) if tries and not now.place.stale else None
    if record is None or record.options != now.visit.recalled_under:
        return None
    # Only a tool loop, whose reasoning is bound to its prompt, keeps what a hampered recall found.
    return None if record.hampered and not now.incoming.transcript.current.in_tool_loop else record


class Asking:
    def __init__(
        self, memory: Memory, now: Situation, scrubbed: Scrubbed, trace: Trace, watch: Stopwatch
    ) -> None:
        self._memory, self._additions, self._now = memory, memory.additions, now
        self._scrubbed, self._trace, self._watch = scrubbed, trace, watch
        self._transcript, self._policy = now.incoming.transcript, now.visit.policy
        self._degraded: str | None = None

    def prompt(self, again: Record | None, notice: str | None) -> Prompt:
        now, budget = self._now, self._now.visit.budget
        window = Window(self._memory, now, again)
        # Later rounds of a tool loop keep their turn's cut for as long as the model can take it.
        holds = not self._policy.window.trim or (again is not None and self._transcript.current.in_tool_loop)
        limit = now.visit.destination.window if holds else budget
        if again is not None:
            [added] = self._additions.carried(now.state, [again.to_json()])
            window.fit(limit, added.tokens, added.tokens)
            record = replace(
                window.record(), id=again.id, block=again.block, notice=again.notice, trace=again.trace
            )
            record.hampered = again.hampered
            self._watch.lap("trim")
            self._explain_again(again, added)
        else:
            recalled, added = self._fresh(window, limit, notice)
            block = _block(recalled)
            # A notice tells of a forget, which a later try must not do again.
            hampered = self._degraded is not None and notice is None
            record = replace(window.record(), trace=self._trace.id, hampered=hampered)
            if added.text:
                record = replace(
                    record, id=new_id("b"), block=block.to_json() if block else None, notice=notice
                )
                self._additions.keep(now.state, record.id, added, added.shown)
            self._explain(recalled, added)
        self._watch.lap("recall")
        parts = _parts(self._transcript, now.place, self._scrubbed, [*window.carried, added])[
            window.cut.first :
        ]
        lead, in_system = [one.raw for one in self._transcript.lead], now.visit.destination.pins == "system"
        items, prefix = assemble(lead, window.has_system, window.standing, in_system, parts, window.cut.first)
        self._account(window, added, notice)
        now.incoming.fill, now.incoming.budget = window.tokens / budget, budget
        if self._policy.window.trim and window.tokens + added.tokens > budget:
            self._degraded = "over-budget"
        record = replace(
            record, exempt=self._scrubbed.exempt, options=now.visit.recalled_under, prefix=prefix
        )
        return Prompt(items, record, self._degraded)

    def _fresh(
        self, window: Window, limit: int | None, notice: str | None
    ) -> tuple[Recalled | None, Addition]:
        """Recall as if the reserve were free, and cut only if what was found does need it."""
        told = turn_addition(None, notice, {}).tokens
        reserve = reserve_for(self._policy.recall.budget, self._now.visit.budget) + JOIN + told
        needed = told
        while True:
            window.fit(limit, needed, reserve)
            self._watch.lap("trim")
            free = None if limit is None else limit - window.tokens
            may_cut = free is not None and needed == told and window.can_move
            room = None if free is None else (max(free, reserve) if may_cut else free) - told
            recalled = self._recall(window, room)
            added = turn_addition(_block(recalled), notice, recalled.notes if recalled else {})
            self._watch.lap("recall")
            if free is None or not may_cut or added.tokens <= max(free, told):
                return recalled, added
            needed = added.tokens

    def _recall(self, window: Window, room: int | None) -> Recalled | None:
        current, policy, visit = self._transcript.current, self._policy, self._now.visit
        if current.asked is None or (room is not None and room <= JOIN):
            return None
        room = policy.recall.budget + policy.fragments.budget + JOIN if room is None else room
        fragments = policy.fragments.model_copy(update={"budget": min(policy.fragments.budget, room // 2)})
        policy = (
            policy if fragments == policy.fragments else policy.model_copy(update={"fragments": fragments})
        )
        held, held_spans = self._held(window)
        asked = current.messages[current.asked]
        words = self._scrubbed.words(asked)
        # Where history competes for the room, a block that took it all would force a cut on every turn.
        wanted = reserve_for(policy.recall.budget, visit.budget) if window.full else policy.recall.budget
        budget = min(wanted, room - JOIN)
        query = Query(words, self._earlier(window.floor), visit.time, visit.zone, budget, held, held_spans)
        query.ahead = visit.ahead
        try:
            recalled = self._memory.recall.recall(self._now.state, query, policy)
            # Fragments have a budget of their own, which a nearly full prompt has to take from recall's.
            if budget + fragments.budget + JOIN > room and (over := _cost(recalled) - room) > 0:
                recalled = self._memory.recall.recall(
                    self._now.state, replace(query, budget=max(budget - over, 0)), policy
                )
                recalled = (
                    recalled if _cost(recalled) <= room else replace(recalled, block=_emptied(recalled.block))
                )
        except Exception:
            log.exception("recall failed")
            self._degraded = "recall-failed"
            return None
        self._degraded = recalled.degraded
        if asked.attachments or len(text_of(asked.raw).strip()) > len(words):
            # The answer may be in what came with the question, so the model is not told that there is none.
            return replace(recalled, block=replace(recalled.block, nothing_found=False))
        return recalled

    def _earlier(self, floor: int) -> list[tuple[str, str]]:
        turns = self._transcript.history[floor:][-_EARLIER_MESSAGES:]
        said = (one for turn in turns for one in turn.messages if one.role in ("user", "assistant"))
        spoken = [(str(one.role), self._scrubbed.words(one)) for one in said if one.words and not one.example]
        return spoken[-_EARLIER_MESSAGES:]

    def _held(self, window: Window) -> tuple[set[str], dict[str, list[Span]]]:
        """What recall must not add: what the prompt holds, and what this request takes back."""
        now, place = self._now, self._now.place
        held = set(window.standing.shown)
        for turn in self._transcript.turns[window.cut.first :]:
            held.update((turn.said, turn.reply))
        with_provider = list(place.tree.lineage(place.chained))
        for stored in (*place.stored[window.cut.first :], *place.twins, *with_provider):
            if stored is not None:
                held.update(stored.notes)
        spans: dict[str, list[Span]] = {}
        for addition in (
            *window.carried,
            *self._additions.carried(now.state, [one.record for one in with_provider]),
        ):
            for id_, shown in addition.shown.items():
                if shown:
                    spans.setdefault(id_, []).extend(shown)
                else:
                    held.add(id_)
        if place.certain and len(place.tree.turns) > len(place.seen):
            with self._memory.db.read() as conn:
                withdrawn = revise(conn, now.state.space, self._transcript, place).withdrawn
                held.update(
                    withdrawn, (note.id for note in notes.derived_from(conn, now.state.space, withdrawn))
                )
        return held, spans

    def _explain(self, recalled: Recalled | None, added: Addition) -> None:
        if recalled is not None:
            picks = {pick.id: pick for pick in recalled.picks}
            self._trace.notes = [
                _reason(picks.get(id_) or Pick(id_, 0.0, {"keyword": 1.0}))
                | {"place": "recalled", "spans": spans}
                for id_, spans in added.shown.items()
            ]
            self._trace.near_misses = [_reason(pick) for pick in recalled.near_misses]

    def _explain_again(self, again: Record, added: Addition) -> None:
        first = None
        if again.trace and added.shown:
            with self._memory.db.read() as conn:
                first = traces.get(conn, again.trace, 0)
        reasons = {entry["id"]: entry for entry in first.notes} if first else {}
        unknown = {"place": "recalled", "score": 0.0, "why": {"carried": 1.0}}
        self._trace.notes = [
            reasons.get(id_) or {"id": id_, "spans": spans} | unknown for id_, spans in added.shown.items()
        ]
        self._trace.near_misses = first.near_misses if first else []

    def _account(self, window: Window, added: Addition, notice: str | None) -> None:
        trace, first = self._trace, window.cut.first
        summary = window.summary
        carried = {id_: None for addition in reversed(window.carried) for id_ in addition.shown}
        trace.unranked = {
            "pinned": [pin.id for pin in self._now.pins],
            "summary": summary,
            "carried": [id_ for id_ in carried if id_ not in added.shown],
        }
        trace.notice = notice
        left_out = sum(window.costs[:first])
        rows = self._now.place.stored[max(first - _TRIMMED_IDS, 0) : first]
        trace.trimmed = {
            "messages": sum(len(turn.messages) for turn in self._transcript.history[:first]),
            "tokens": left_out,
            "cut": window.moved,
            "notes": [id_ for stored in rows if stored for id_ in stored.notes][-_TRIMMED_IDS:],
        }
        pins = window.standing_tokens
        if summary:
            pins = min(pins, sum(tokens.count(pin.text) for pin in self._now.pins))
        parts = {
            "system": window.lead_tokens,
            "tools": self._now.visit.tool_tokens,
            "pins": pins,
            "summary": window.standing_tokens - pins,
            "history": sum(window.costs[first:]),
            "carried": sum(addition.tokens for addition in window.carried),
            "recalled": added.tokens,
            "turn": window.turn_tokens,
        }
        ours = window.standing_tokens + parts["carried"] + max(added.tokens - JOIN, 0)
        trace.tokens |= parts | {"sent": sum(parts.values()), "notes": ours, "trimmed": left_out}


def _parts(
    transcript: Transcript, place: Place | None, scrubbed: Scrubbed, additions: list[Addition]
) -> list[Part]:
    stored = place.stored if place else [None] * len(transcript.history)
    current = transcript.current
    twin = next((one for one in place.twins if one.reply == current.reply), None) if place else None
    parts = []
    for at, (turn, row, addition) in enumerate(
        zip(transcript.turns, [*stored, twin], additions, strict=True)
    ):
        # A reply that did not come through memthru was written under no changes at all.
        prefix = row.record.get("prefix", "") if row and row.record else ""
        items = [one.raw for one in turn.messages]
        parts.append(Part(items, turn.asked, addition, at in scrubbed.turns, prefix if turn.rounds else None))
    return parts


def _block(recalled: Recalled | None) -> Block | None:
    return recalled.block if recalled and (recalled.block.shown or recalled.block.nothing_found) else None


def _cost(recalled: Recalled) -> int:
    return turn_addition(recalled.block, None, recalled.notes).tokens


def _emptied(block: Block) -> Block:
    return replace(block, shown=(), nothing_found=False)


def _reason(pick: Pick) -> dict[str, Any]:
    return {"id": pick.id, "score": pick.score, "why": pick.why}
