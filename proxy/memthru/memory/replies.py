"""A space's replies, and why each was given what it was: its trace, joined with the notes as they are now."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Any, NamedTuple

from memthru.errors import NotFound
from memthru.notes import ME, ForeignNote, Note, Space, by_time, clipped, iso, now
from memthru.recall.block import excerpt, heading
from memthru.settings import Settings
from memthru.store import notes, tenants, traces
from memthru.store.database import Connection, Database
from memthru.store.traces import Trace

_DAY = 86_400
_CLIP = 160


_SHOWN_IN_A_REPLY = (None, "merged", "withdrawn")


@dataclass(frozen=True)
class TracedNote:
    """One note of a prompt, or one that nearly was."""

    note: Note
    place: str
    """recalled, profile, pinned, summary, carried (recalled for an earlier turn) or missed."""
    score: float | None
    why: dict[str, float]
    """What each signal added to the score."""
    shown: str
    """The passages of its text that the model saw."""
    edited: bool = False
    """Its words have changed since, so `shown` is all of it as it is now."""

    def public(self) -> dict[str, Any]:
        return self.note.public() | {
            "place": self.place,
            "score": self.score,
            "why": self.why,
            "shown": self.shown,
            "edited": self.edited,
        }


@dataclass(frozen=True)
class Explanation:
    trace: Trace
    notes: list[TracedNote]
    near_misses: list[TracedNote]
    gone: int
    """Notes of that prompt that have since been forgotten or hidden."""
    said: Note | None
    zone: tzinfo

    def public(self) -> dict[str, Any]:
        trace = self.trace
        return {
            "id": trace.id,
            "time": iso(trace.created_at),
            "space": {name: getattr(trace.space, name) for name in ("tenant", "user", "persona")},
            **{
                name: getattr(trace, name)
                for name in ("model", "app", "policy", "mode", "status", "notice", "failed")
            },
            "notes": [reason.public() for reason in self.notes],
            "near_misses": [reason.public() for reason in self.near_misses],
            "gone": self.gone,
            "trimmed": trace.trimmed,
            "tokens": trace.tokens,
        }


class TracedReply(NamedTuple):
    trace: Trace
    said: Note | None


@dataclass(frozen=True)
class Replies:
    _space: Space
    _db: Database
    _settings: Settings
    _grants: Collection[str]

    def explain(self, trace_id: str | None = None) -> Explanation:
        """A reply in this space; the latest, unless one is named."""
        since = oldest_trace(self._settings)
        with self._db.read() as conn:
            found = (
                [traces.get(conn, trace_id, since)] if trace_id else traces.latest(conn, self._space, since)
            )
            trace = next((trace for trace in found if trace and trace.space == self._space), None)
            if trace is None:
                raise no_such_reply(self._settings, trace_id)
            ids = [entry["id"] for entry in (*trace.notes, *trace.near_misses)]
            stored = notes.get(conn, trace.space, [*ids, trace.said_note or ""])
            stored |= notes.get_beside(conn, trace.space, trace.origins)
            barred = self._barred(conn, trace)
        # A held or retracted note is out of sight everywhere. A merged or withdrawn one is what the model saw.
        left = {note.id: note for note in stored.values() if note.hidden in _SHOWN_IN_A_REPLY}
        gone = sum(entry["id"] not in left for entry in trace.notes)
        visible = {
            note.id: note for note in left.values() if self._space.shows(note) and note.id not in barred
        }
        shown, missed = (
            reasons(some, visible, trace.created_at) for some in (trace.notes, trace.near_misses)
        )
        return Explanation(
            trace, shown, missed, gone, visible.get(trace.said_note or ""), self._settings.zone
        )

    def _barred(self, conn: Connection, trace: Trace) -> set[str]:
        """The tenant's own key may have had this chat read a memory that the user's was never granted."""
        if not (self._space.as_user and trace.origins):
            return set()
        granted = {*tenants.get(conn, self._space.tenant).reads} - {ME} | {*self._grants}
        return {id_ for id_, name in trace.origins.items() if name not in granted}

    def latest(self, after: float, limit: int, before: float | None = None) -> list[TracedReply]:
        """The replies since a time, newest first."""
        since = max(math.nextafter(after, math.inf), oldest_trace(self._settings))
        with self._db.read() as conn:
            found = traces.latest(conn, self._space, since, limit, before)
            said = notes.get(conn, self._space, (trace.said_note for trace in found if trace.said_note))
        shown = {note.id: note for note in said.values() if note.hidden in _SHOWN_IN_A_REPLY}
        return [TracedReply(trace, shown.get(trace.said_note or "")) for trace in found]

    def answered_and_trimmed(self, trace: Trace) -> tuple[list[Note], list[Note]]:
        """What the model answered, and the newest of the messages that were left out of its prompt."""
        lists = (trace.reply_notes, trace.trimmed.get("notes", ()))
        with self._db.read() as conn:
            found = notes.get(conn, self._space, (note_id for ids in lists for note_id in ids))
        shown = {note.id: note for note in found.values() if note.hidden in _SHOWN_IN_A_REPLY}
        answers, trimmed = (by_time([shown[note_id] for note_id in ids if note_id in shown]) for ids in lists)
        return answers, trimmed


def oldest_trace(settings: Settings) -> float:
    return now().timestamp() - settings.trace_days * _DAY


def no_such_reply(settings: Settings, trace_id: str | None) -> NotFound:
    missing = f"there is no trace {trace_id[:80]!r} here" if trace_id else "there is no reply to explain yet"
    kept = f"traces are kept for {settings.trace_days:g} days"
    return NotFound(f"{missing}; each chat with memory leaves one, and {kept}")


def as_text(explanation: Explanation) -> str:
    trace, zone = explanation.trace, explanation.zone
    when = datetime.fromtimestamp(trace.created_at, zone).strftime("%Y-%m-%d %H:%M")
    lines = [f"Reply {trace.id}, {when}, in {trace.space}"]
    lines.append(f"Policy {trace.policy}, mode {trace.mode}, status {trace.status}")
    if trace.failed:
        lines.append("The upstream failed, or the reply broke off.")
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
    if cleared := trace.trimmed.get("cleared"):
        tools = ", ".join(f"{name} {count}" for name, count in cleared["tools"].items())
        lines.append(
            f"Tool results: {cleared['results']} cleared, {cleared['clipped']} cut to head and tail,"
            f" {cleared['tokens']:,} tokens ({tools})"
        )
    if counts := [f"{name} {count:,}" for name, count in trace.tokens.items() if count]:
        lines.append("Tokens: " + ", ".join(counts))
    return "\n".join(lines).rstrip()


def signals(why: Mapping[str, float]) -> str:
    """The signals behind a score, strongest first."""
    strongest = sorted(why.items(), key=lambda signal: -abs(signal[1]))
    return ", ".join(f"{name} {share:+.2f}" for name, share in strongest if abs(share) >= 0.005)


def reasons(
    entries: Iterable[Mapping[str, Any]], visible: Mapping[str, Note], at: float = math.inf
) -> list[TracedNote]:
    """Join a trace's entries with their notes. `at` is when the model saw them."""
    found = []
    for entry in entries:
        if note := visible.get(entry["id"]):
            place, edited = entry.get("place", "missed"), (note.edited_at or 0) > at
            shown = (
                note.text
                if edited
                else excerpt(note.text, [(start, end) for start, end in entry.get("spans") or ()])
            )
            found.append(
                TracedNote(note, place, entry.get("score"), entry.get("why") or {place: 1.0}, shown, edited)
            )
    return found


def _section(title: str, listed: list[TracedNote], zone: tzinfo) -> list[str]:
    lines = []
    for reason in listed:
        note = reason.note
        lines.append(f"- {heading(note, zone)}, {note.source}: {_clipped(reason.shown)}")
        memory = f" from {note.memory}" if isinstance(note, ForeignNote) else ""
        ranked = f", score {reason.score:.2f}: {signals(reason.why)}" if reason.score else ""
        lines.append(
            f"  {note.id}, {note.kind}, {reason.place}{memory}{ranked}" + ", edited since" * reason.edited
        )
    return ["", title, *lines] if lines else []


def _clipped(text: str) -> str:
    return clipped(" ".join(text[: _CLIP * 4].split()), _CLIP)
