"""Why a reply was given what it was: its trace, joined with the notes as they are now."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Any

from memthru.errors import NotFound
from memthru.memory.parts import Memory
from memthru.memory.search import search
from memthru.notes import Note, Space, iso, now
from memthru.recall.block import excerpt, heading
from memthru.recall.recaller import Recalled
from memthru.store import notes, spaces, traces
from memthru.store.traces import Trace
from memthru.text.terms import terms
from memthru.text.words import words

_DAY = 86_400
_CLIP = 160


@dataclass(frozen=True)
class Reason:
    """One note of a prompt, or one that nearly was."""

    note: Note
    place: str
    """recalled, pinned, summary, carried (recalled for an earlier turn) or missed."""
    score: float | None
    why: dict[str, float]
    """What each signal added to the score."""
    shown: str
    """The passages of its text that the model saw."""

    def public(self) -> dict[str, Any]:
        return self.note.public() | {
            "place": self.place,
            "score": self.score,
            "why": self.why,
            "shown": self.shown,
        }


@dataclass(frozen=True)
class Explanation:
    trace: Trace
    notes: list[Reason]
    near_misses: list[Reason]
    gone: int
    """Notes of that prompt that have since been forgotten or hidden."""
    said: Note | None
    zone: tzinfo

    def public(self) -> dict[str, Any]:
        trace = self.trace
        return {
            "id": trace.id,
            "time": iso(datetime.fromtimestamp(trace.created_at, UTC)),
            "space": {name: getattr(trace.space, name) for name in ("tenant", "user", "persona")},
            **{name: getattr(trace, name) for name in ("model", "app", "policy", "mode", "status", "notice")},
            "notes": [reason.public() for reason in self.notes],
            "near_misses": [reason.public() for reason in self.near_misses],
            "gone": self.gone,
            "trimmed": trace.trimmed,
            "tokens": trace.tokens,
        }


def explain(memory: Memory, space: Space, trace_id: str | None = None) -> Explanation:
    """A reply in this space; the latest, unless one is named."""
    with memory.db.read() as conn:
        found = (
            [traces.get(conn, trace_id, _since(memory))]
            if trace_id
            else traces.latest(conn, space, _since(memory))
        )
    return _joined(memory, [trace for trace in found if trace and trace.space == space], trace_id)


def explain_among(
    memory: Memory, covers: Callable[[Space], bool], trace_id: str | None = None
) -> Explanation:
    """The same, in any of several spaces."""
    since = _since(memory)
    with memory.db.read() as conn:
        found = [traces.get(conn, trace_id, since)] if trace_id else [*traces.latest(conn, None, since)]
        if not trace_id and not any(trace and covers(trace.space) for trace in found):
            covered = (state.space for state in spaces.listed(conn) if covers(state.space))
            found = [trace for space in covered for trace in traces.latest(conn, space, since)]
    return _joined(memory, [trace for trace in found if trace and covers(trace.space)], trace_id)


def reasons_of(recalled: Recalled) -> list[Reason]:
    """What a search found, best first."""
    picks = {pick.id: {"score": pick.score, "why": pick.why} for pick in recalled.picks}
    shown = ({"id": one.id, "place": "recalled", "spans": one.spans} for one in recalled.block.shown)
    return _reasons((entry | picks.get(str(entry["id"]), {}) for entry in shown), recalled.notes)


def find(
    memory: Memory, space: Space, query: str, tokens: int | None = None, time: datetime | None = None
) -> tuple[list[Reason], str | None]:
    """A search with its reasons, and why it was by keyword only, if it was.

    A turn does not rank pins, since it has them all. Here those that share a word with the query come last.
    """
    recalled = search(memory, space, query, tokens, time)
    with memory.db.read() as conn:
        pins = notes.pins(conn, space)
    asked = set(terms(words(query))) if pins else set()
    fitting = [pin for pin in pins if not asked.isdisjoint(terms(words(pin.text)))]
    pinned = [
        Reason(pin, "pinned", None, {"pinned": 1.0}, pin.text)
        for pin in fitting
        if pin.id not in recalled.notes
    ]
    return [*reasons_of(recalled), *pinned], recalled.degraded


def as_text(explanation: Explanation) -> str:
    trace, zone = explanation.trace, explanation.zone
    when = datetime.fromtimestamp(trace.created_at, zone).strftime("%Y-%m-%d %H:%M")
    lines = [f"Reply {trace.id}, {when}, in {trace.space}"]
    lines.append(f"Policy {trace.policy}, mode {trace.mode}, status {trace.status}")
    if explanation.said:
        lines.append(f"To: {_clipped(explanation.said.text)}")
    lines += _section("Notes in the prompt:", explanation.notes, zone) or ["", "No notes were in the prompt."]
    if explanation.gone:
        lines.append(f"Notes that were in it and have since been removed: {explanation.gone}")
    lines += _section("Near misses:", explanation.near_misses, zone)
    lines.append("")
    if trace.notice:
        lines.append(f"The model was told: {trace.notice}")
    if trace.trimmed.get("messages"):
        lines.append(
            f"Trimmed: {trace.trimmed['messages']} messages, {trace.trimmed.get('tokens', 0):,} tokens"
        )
    if counts := [f"{name} {count:,}" for name, count in trace.tokens.items() if count]:
        lines.append("Tokens: " + ", ".join(counts))
    return "\n".join(lines).rstrip()


def signals(why: Mapping[str, float]) -> str:
    """The signals behind a score, strongest first."""
    strongest = sorted(why.items(), key=lambda signal: -abs(signal[1]))
    return ", ".join(f"{name} {share:+.2f}" for name, share in strongest if abs(share) >= 0.005)


def _since(memory: Memory) -> float:
    return now().timestamp() - memory.settings.trace_days * _DAY


def _joined(memory: Memory, found: list[Trace], trace_id: str | None) -> Explanation:
    if not found:
        kept = f"traces are kept for {memory.settings.trace_days:g} days"
        missing = (
            f"there is no trace {trace_id[:80]!r} here" if trace_id else "there is no reply to explain yet"
        )
        raise NotFound(f"{missing}; each chat with memory leaves one, and {kept}")
    trace = max(found, key=lambda trace: trace.created_at)
    ids = [entry["id"] for entry in (*trace.notes, *trace.near_misses)]
    with memory.db.read() as conn:
        stored = notes.get(conn, trace.space, [*ids, trace.said_note or ""])
    # A held or retracted note is out of sight everywhere. A merged or withdrawn one was still what the model saw.
    visible = {note.id: note for note in stored.values() if note.hidden not in ("held", "retracted")}
    shown = _reasons(trace.notes, visible)
    missed = _reasons(trace.near_misses, visible)
    said = visible.get(trace.said_note or "")
    return Explanation(trace, shown, missed, len(trace.notes) - len(shown), said, memory.settings.zone)


def _reasons(entries: Iterable[Mapping[str, Any]], visible: Mapping[str, Note]) -> list[Reason]:
    return [
        Reason(
            note,
            place := entry.get("place", "missed"),
            entry.get("score"),
            entry.get("why") or {place: 1.0},
            excerpt(note.text, [(start, end) for start, end in entry.get("spans") or ()]),
        )
        for entry in entries
        if (note := visible.get(entry["id"]))
    ]


def _section(title: str, reasons: list[Reason], zone: tzinfo) -> list[str]:
    lines = []
    for reason in reasons:
        note = reason.note
        lines.append(f"- {heading(note, zone)}, {note.source}: {_clipped(reason.shown)}")
        ranked = f", score {reason.score:.2f}: {signals(reason.why)}" if reason.score else ""
        lines.append(f"  {note.id}, {note.kind}, {reason.place}{ranked}")
    return ["", title, *lines] if lines else []


def _clipped(text: str) -> str:
    line = " ".join(text[: _CLIP * 4].split())
    return line if len(line) <= _CLIP else line[: _CLIP - 1] + "…"
