"""The profile: what the user has asked for, who they are and what is going on. It opens every chat, in their voice."""

from collections.abc import Container, Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo
from itertools import groupby
from typing import NamedTuple

from memthru import tokens
from memthru.notes import FORGOTTEN, Note, Role, Space, Statement, by_time
from memthru.policy import Policy
from memthru.recall.block import escaped
from memthru.store.corrections import is_corrected
from memthru.store.database import Connection
from memthru.store.profile import JUDGED, WRITTEN_BY, candidates, quotes_of
from memthru.store.timeline import SETTLED
from memthru.text import dates, roleplay
from memthru.text.fact_keys import is_vital
from memthru.text.sentences import Span
from memthru.text.terms import terms
from memthru.text.words import words

_OPEN = "<profile>\nFrom my earlier chats with you, as of {day}. Use it without mentioning it."
_CLOSE = "</profile>"
_HEADINGS: dict[Role, str] = {
    "instruction": "I have asked you to follow these:",
    "profile": "About me:",
    "state": "Going on:",
}
_PINNED = "I have pinned these:"

# How long a state with no last day stays: an extractor also tells when one ends, and a bare sentence seldom does.
_FACT_FADES, _SENTENCE_FADES = timedelta(days=60), timedelta(days=30)
_TRUSTED_FOR = timedelta(days=150)
_SURE = 0.95
_WHOLE = -1


class Entry(NamedTuple):
    """One line of a profile. It holds no text, so that a turn can record it."""

    id: str
    start: int = _WHOLE
    """Of a message's statement."""


class Line(NamedTuple):
    note: Note
    statement: Statement | None = None

    @property
    def entry(self) -> Entry:
        return Entry(self.note.id, self.statement.start if self.statement else _WHOLE)

    @property
    def role(self) -> Role:
        return self.statement.role if self.statement else self.note.role or "detail"

    @property
    def text(self) -> str:
        """An instruction is given in the user's words, since its key and value may have lost a "not"."""
        note = self.note
        if self.statement:
            return note.text[self.statement.start : self.statement.end]
        return note.quote if self.role == "instruction" and note.quote else note.text


def current(
    conn: Connection,
    space: Space,
    policy: Policy,
    time: datetime,
    zone: tzinfo,
    room: int | None = None,
    leave_out: Container[str] = (),
) -> list[Line]:
    """The profile of a chat that begins at this time, in no more than `room` tokens."""
    budget = policy.profile.budget if room is None else min(policy.profile.budget, room)
    found = candidates(conn, space, policy.recall.kinds) if budget else []
    kept = [note for note in found if note.id not in leave_out]
    quotes = quotes_of(conn, space, [note.id for note in kept if note.statements])
    return choose(kept, quotes, time.astimezone(zone).date(), zone, budget)


def choose(
    notes: Sequence[Note], quotes: Mapping[str, Sequence[str]], today: date, zone: tzinfo, budget: int
) -> list[Line]:
    """Instructions first, then who they are, then states, for as long as they fit.

    `quotes` has the words that facts were made from, by message.
    """
    every = [Line(note, one) for note in notes for one in note.statements]
    overtaken = {earlier for note in notes for one in note.statements for earlier in one.updates}
    lines = [Line(note) for note in notes if note.kind != "message"]
    # An extractor that has found instructions is overruled only by a sure reading.
    sure = _SURE if any(line.role == "instruction" and line.note.quote for line in lines) else 0.0
    lines += [line for line in every if _stands_alone(line, quotes.get(line.note.id, ()), sure)]
    # With no extractor a change can be missed, so an old sentence about the user is left to recall.
    oldest = max((line.note.time for line in every), default=datetime.max.replace(tzinfo=UTC)) - _TRUSTED_FOR
    lines = [line for line in lines if line.note.time >= oldest or not _may_be_outdated(line)]
    chosen: list[Line] = []
    said: list[frozenset[int]] = []
    left = budget - tokens.count(f"{_OPEN.format(day=today)}\n{_CLOSE}")
    for line in sorted((line for line in lines if may_show(line) and _holds(line, today, zone)), key=_rank):
        if len(line.text.split()) >= left:  # Each word takes a token at least.
            continue
        own = frozenset(terms(words(line.text)))
        if line.note.pinned or line.entry in overtaken or _repeats(own, said):
            continue
        heading = "" if any(one.role == line.role for one in chosen) else f"{_HEADINGS[line.role]}\n"
        if (cost := tokens.count(f"{heading}{_line(line, zone)}\n")) <= left:
            chosen.append(line)
            said.append(own)
            left -= cost
    return chosen


def lines_of(entries: Iterable[Entry], notes: Mapping[str, Note]) -> list[Line]:
    """The lines of a profile that was chosen earlier, less those that a person has since taken out."""
    found = ((notes[entry.id], entry.start) for entry in entries if entry.id in notes)
    lines = (
        Line(note, one)
        for note, start in found
        for one in ([None] if start == _WHOLE else (one for one in note.statements if one.start == start))
    )
    return [line for line in lines if may_show(line) and not line.note.pinned]


def spans_shown(lines: Iterable[Line]) -> dict[str, tuple[Span, ...]]:
    """By note. No span stands for the whole of one."""
    shown: dict[str, tuple[Span, ...]] = {}
    for note, statement in in_order(lines):
        shown[note.id] = (*shown.get(note.id, ()), (statement.start, statement.end)) if statement else ()
    return shown


def may_show(line: Line) -> bool:
    """Only the user's own words and a person's notes are shown, and of those nothing private or marked wrong."""
    note, statement = line
    if (
        "detail" in (line.role, note.role)
        or note.hidden not in (None, "merged")
        or note.wrong
        or note.internal
    ):
        return False
    if statement:
        marked = is_corrected(note, [(statement.start, statement.end)])
        # Each sentence was judged by itself, so the whole message counts only where someone has marked it.
        judged = note.options.get(JUDGED)
        whole = note.sensitive and not (isinstance(judged, dict) and judged.get("sensitive"))
        private = statement.sensitive or (whole and line.role != "instruction")
        return not (marked or private or FORGOTTEN in line.text)
    settled = note.options.get(SETTLED)
    approved = note.confirmed and not (isinstance(settled, list) and "confirmed" in settled)
    own = note.source in ("said", "written") and WRITTEN_BY not in note.options
    story = roleplay.real_subject(note.subject or "") != (note.subject or "")
    return (own or approved) and note.sensitive is False and not story and not is_corrected(note)


def render(lines: Sequence[Line], pins: Sequence[Note], past: Container[str], day: date, zone: tzinfo) -> str:
    """`pins` are the user's own, and `past` names those of them that have been replaced."""
    if not lines and not pins:
        return ""
    parts = [_OPEN.format(day=day)]
    for role, own in groupby(in_order(lines), lambda line: line.role):
        parts += [_HEADINGS[role], *(_line(line, zone) for line in own)]
    if pins:
        parts.append(_PINNED)
        parts += [
            _item(pin.text, f"{pin.day(zone)}{', since changed' if pin.id in past else ''}")
            for pin in by_time(pins)
        ]
    return "\n".join([*parts, _CLOSE])


def in_order(lines: Iterable[Line]) -> list[Line]:
    """By role and then by time, so that of two that disagree the later comes last."""
    return sorted(_by_time(lines), key=lambda line: list(_HEADINGS).index(line.role))


def _line(line: Line, zone: tzinfo) -> str:
    """A state and a bare sentence are dated, and so is whatever speaks of "next week". No day is given twice."""
    note, day = line.note, line.note.day(zone)
    if line.role == "instruction":
        return _item(line.text, "")
    named = dates.periods(line.text, day)
    if note.until:
        told = any(
            period.last == note.until and period.unit == "day" and not period.relative for period in named
        )
        return _item(line.text, "" if told else f"until {note.until}")
    dated = line.role == "state" or line.statement or any(period.relative for period in named)
    return _item(line.text, f"said {day}" if dated and not note.approximate else "")


def _item(text: str, when: str) -> str:
    """Later lines of the text are indented, so that they cannot pass for a heading or another item."""
    text = "\n  ".join(part.strip() for part in text.splitlines() if part.strip())
    return escaped(f"- {text} ({when})" if when else f"- {text}")


def _stands_alone(line: Line, quotes: Sequence[str], sure: float) -> bool:
    """Where an extractor has read a message its facts speak for it, unless it missed an instruction."""
    note, statement = line
    if statement is None or any(quote in line.text or line.text in quote for quote in quotes):
        return False
    # Among several statements, one that the extractor passed over is more likely part of something pasted.
    missed = (
        statement.role == "instruction"
        and statement.score >= sure
        and (not sure or len(note.statements) == 1)
    )
    return missed or not (note.extracted or quotes)


def _may_be_outdated(line: Line) -> bool:
    return bool(line.statement) and line.role == "profile" and not is_vital(line.text)


def _holds(line: Line, today: date, zone: tzinfo) -> bool:
    note = line.note
    if line.role != "state":
        return note.until is None or today <= note.until
    said = note.day(zone)
    named = (
        [period.last for period in dates.periods(line.text, said) if period.last > said]
        if line.statement
        else []
    )
    return today <= (
        note.until or max(named, default=said + (_SENTENCE_FADES if line.statement else _FACT_FADES))
    )


def _rank(line: Line) -> tuple[int, bool, bool, float, float]:
    """Facts come before sentences. Of sentences about the user the newest come first, since they may have changed."""
    note, statement = line
    vital = is_vital(note.key or line.text)
    weight = (note.importance or 0) if not statement else statement.score * (line.role == "instruction")
    return (
        list(_HEADINGS).index(line.role),
        not vital,
        bool(statement),
        -round(weight, 1),
        -note.time.timestamp(),
    )


def _repeats(own: frozenset[int], said: Sequence[frozenset[int]]) -> bool:
    return any(3 * len(own & other) >= 2 * len(own | other) > 0 for other in said)


def _by_time(lines: Iterable[Line]) -> list[Line]:
    return sorted(lines, key=lambda line: (line.note.time, line.note.seq, line.entry.start))
