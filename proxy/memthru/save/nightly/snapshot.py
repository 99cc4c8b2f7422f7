"""One reading of a space, which every step of the pass works from."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from typing import NamedTuple

from memthru.notes import Note, Space
from memthru.store import nightly, notes
from memthru.store.database import Connection
from memthru.text.gist import Gist, gist, own_sentences

NEWEST_MESSAGES = 5000
_MOST_SENTENCES = 20


class Said(NamedTuple):
    """One sentence of a user's message."""

    text: str
    message: Note
    gist: Gist


@dataclass(frozen=True)
class Snapshot:
    now: datetime
    zone: tzinfo
    facts: list[Note]
    """Every saying, hidden and past ones included. Like the other lists, oldest first."""
    journal: list[Note]
    fragments: list[Note]
    pins: list[Note]
    sentences: list[Said]

    def day(self, note: Note) -> date:
        return note.day(self.zone)

    def occasions(self, sayings: Iterable[Note]) -> int:
        """How many separate times a thing was said: repeats within one chat on one day count once."""
        return len({(note.conversation, self.day(note)) for note in sayings})

    @property
    def statements(self) -> list[Note]:
        """Current notes in free words, which no key keeps up to date."""
        return [note for note in (*self.facts, *self.journal) if in_sight(note) and not is_keyed(note)]


def in_sight(note: Note) -> bool:
    return note.hidden is None and not note.past


def is_keyed(note: Note) -> bool:
    return note.kind == "fact" and bool(note.key)


def slot_of(fact: Note) -> str:
    """What the sayings of one subject and key share."""
    return notes.slot(fact.subject, fact.key) or ""


def read_snapshot(conn: Connection, space: Space, now: datetime, zone: tzinfo) -> Snapshot:
    facts, journal, fragments = (
        list(nightly.of_kind(conn, space, kind)) for kind in ("fact", "journal", "fragment")
    )
    messages = notes.page(conn, space, kind="message", source="said", limit=NEWEST_MESSAGES)
    sentences = [
        Said(sentence, message, gist(sentence))
        for message in reversed(messages)
        for sentence in own_sentences(message.text)[:_MOST_SENTENCES]
    ]
    return Snapshot(now, zone, facts, journal, fragments, notes.pins(conn, space), sentences)
