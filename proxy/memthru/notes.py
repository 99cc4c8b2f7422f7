"""What memthru remembers, and whose it is."""

import hashlib
import json
import re
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

Kind = Literal["message", "fact", "fragment", "summary", "journal"]
Source = Literal["said", "replied", "inferred", "written"]
# Why a stored note is out of sight: an edit or a swipe, a forget under review, a correction, a newer twin,
# or a time that has passed.
Hidden = Literal["withdrawn", "held", "retracted", "merged", "expired"]
# What a note is to the profile: how to answer, who the person is, what is going on now, or none of these.
Role = Literal["instruction", "profile", "state", "detail"]

DEFAULT = "default"
ME = "me"
"""Among the memories that a chat reads: its user's default persona."""
SHARED = "{{shared}}"
"""Stands for the user in a shared memory, whose name is its persona. No user can have this name."""
USER = "user"
"""The subject of a fact about the user."""
DELETED = ""
"""Stands for the name of a user who was deleted, in the rows that outlive them."""
WRONG = "wrong"
"""The option of a note that was marked wrong after it had been marked helpful."""
FORGOTTEN = "[forgotten]"

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(6)}"


def now() -> datetime:
    return datetime.now(UTC)


def iso(time: datetime | float | None) -> str | None:
    if isinstance(time, int | float):
        time = datetime.fromtimestamp(time, UTC)
    return None if time is None else time.astimezone(UTC).isoformat().replace("+00:00", "Z")


def utc_offset(time: datetime, zone: tzinfo) -> int:
    """How many minutes the zone is ahead of UTC at this time."""
    return (time.astimezone(zone).utcoffset() or timedelta()) // timedelta(minutes=1)


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def fact_text(subject: str | None, key: str | None, value: str | None) -> str:
    owner = "" if (subject or USER).casefold() == USER else f"{subject}'s "
    return f"{owner}{(key or '').replace('_', ' ')}: {value or ''}"


def storable(text: str) -> str:
    """Replace what JSON can carry and a database cannot: NUL and lone surrogates."""
    if text.isascii():
        return text.replace("\x00", "\ufffd")
    try:
        text.encode()  # Far quicker than the pattern.
    except UnicodeEncodeError:
        return _UNSTORABLE.sub("\ufffd", text)
    return text.replace("\x00", "\ufffd")


@dataclass(frozen=True, eq=False)
class Space:
    """One memory. Nothing is read or written without a space, and nothing crosses two."""

    tenant: str = DEFAULT
    user: str = DEFAULT
    persona: str = DEFAULT
    as_user: ClassVar[bool] = False
    """True for what `for_user` gives."""

    @cached_property
    def id(self) -> str:
        """Derived from the names, so that a request needs no write to learn it."""
        return hashlib.sha256(json.dumps([self.tenant, self.user, self.persona]).encode()).hexdigest()[:24]

    @staticmethod
    def shared(tenant: str, name: str) -> "Space":
        """A memory that a tenant keeps for its users to read, such as a handbook."""
        return Space(tenant, SHARED, name)

    def beside(self, name: str) -> "Space":
        """The space that a chat in this one reads under this name: a shared memory, or its user's own."""
        other = Space(self.tenant, self.user) if name == ME else Space.shared(self.tenant, name)
        return other.for_user() if self.as_user else other

    @property
    def is_shared(self) -> bool:
        return self.user == SHARED

    def for_user(self) -> "Space":
        """The same space as its user sees it: the store's readers leave its internal notes out."""
        return _UsersView(self.tenant, self.user, self.persona)

    def whole(self) -> "Space":
        return Space(self.tenant, self.user, self.persona) if self.as_user else self

    def shows(self, note: "Note") -> bool:
        return not (self.as_user and note.internal)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Space) and self.id == other.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __str__(self) -> str:
        return f"{self.tenant}/{'(shared)' if self.is_shared else self.user}/{self.persona}"


class _UsersView(Space):
    as_user = True


class Statement(NamedTuple):
    """A sentence of a message in which the user gives an instruction, speaks of themselves or tells of a change."""

    start: int
    end: int
    role: Role
    score: float
    """How sure that reading is, from 0 to 1."""
    sensitive: bool = False
    updates: tuple[tuple[str, int], ...] = ()
    """The earlier statements on the same matter that it overtakes, each as its note's id and its start."""
    matter: str = ""
    """Which of a life's matters it is about, such as `of_home`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Note:
    id: str = field(default_factory=lambda: new_id("n"))
    kind: Kind
    text: str
    time: datetime
    source: Source
    derived_from: tuple[str, ...] = ()
    pinned: bool = False
    pinned_by_user: bool = False
    """The pin is the user's own, so it is shown in their voice and never in the system message."""
    confirmed: bool = False
    importance: float | None = None
    """0 to 1. Left at None, it is estimated when the note is kept."""
    emotion: float | None = None
    """-1 (painful) to 1 (comforting). Left at None, it is estimated when the note is kept."""
    helpful: int = 0
    """Marks of "helpful" less marks of "wrong"."""
    hidden: Hidden | None = None
    cues: tuple[str, ...] = ()
    """Other words that the note should be found by."""
    role: Role | None = None
    """Left at None, it is judged in the background. A message has the foremost role of its statements."""
    sensitive: bool | None = None
    """It is shown only when the turn is about it. Left at None, it is judged in the background."""
    until: date | None = None
    """The last day of a state."""

    conversation: str | None = None
    speaker: str | None = None
    approximate: bool = False
    """The note was said on or before `time`: it arrived as history, without a date."""
    utc_offset: int | None = None
    """Minutes ahead of UTC where it was said, if that is known."""
    fingerprint: str | None = None
    link: str | None = None
    """The fingerprint of this message taken with the one before it."""
    origin: str | None = None
    """A keyed mark of where an imported note came from, so that a second import adds nothing."""
    statements: tuple[Statement, ...] = ()
    extracted: bool = False
    """An extractor has read this message."""

    subject: str | None = None
    key: str | None = None
    value: str | None = None
    many: bool = False
    quote: str | None = None
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    """When a fact stopped being true. For a summary, these two bound the messages that it covers."""

    keywords: tuple[str, ...] = ()
    category: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """A fragment's firing rules, or the flags of another kind of note."""

    metadata: dict[str, Any] = field(default_factory=dict)
    """The app's own data, to filter by. No model sees it."""
    expires_at: datetime | None = None
    """From this time the note reads as hidden, until it is erased."""
    internal: bool = False
    """The operator's note about the user: the model may see it, and the user may not."""

    edited_at: float | None = None
    """When its text last changed."""
    seq: int = 0
    """The order in which notes were stored; the store sets it."""

    @property
    def wrong(self) -> bool:
        """A person has marked it wrong, so it is not shown, however often it has helped."""
        return self.helpful < 0 or WRONG in self.options

    @property
    def past(self) -> bool:
        """A fact that has been replaced or has ended."""
        return self.kind == "fact" and self.valid_until is not None

    def day(self, zone: tzinfo) -> date:
        """The speaker's date when it was said, from which "tomorrow" counts. `zone` serves if theirs is unknown."""
        own = zone if self.utc_offset is None else timezone(timedelta(minutes=self.utc_offset))
        try:
            return self.time.astimezone(own).date()
        except OverflowError:  # the first or last day of the calendar
            return self.time.date()

    def public(self) -> dict[str, Any]:
        """The note as the API and `--json` give it."""
        shown: dict[str, Any] = {
            "id": self.id,
            "kind": self.kind,
            "text": self.text,
            "time": iso(self.time),
            "source": self.source,
            "derived_from": list(self.derived_from),
            "pinned": self.pinned,
            "confirmed": self.confirmed,
            "importance": self.importance,
            "emotion": self.emotion,
            "helpful": self.helpful,
            "wrong": self.wrong,
            "metadata": self.metadata,
            "expires_at": iso(self.expires_at),
            "internal": self.internal,
            "sensitive": bool(self.sensitive),
        }
        if self.kind in ("fact", "journal"):
            shown |= {"role": self.role, "until": self.until and self.until.isoformat()}
        if self.kind == "message":
            shown |= {"conversation": self.conversation, "speaker": self.speaker}
            shown |= {"approximate": self.approximate}
        elif self.kind == "fact":
            shown |= {"subject": self.subject, "key": self.key, "value": self.value, "many": self.many}
            shown |= {"valid_from": iso(self.valid_from), "valid_until": iso(self.valid_until)}
            shown |= {"quote": self.quote}
        elif self.kind == "fragment":
            shown |= {"keywords": list(self.keywords), "category": self.category, "options": self.options}
        return shown


def has_metadata(metadata: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    """Each wanted field is equal, or is among the values of a list."""
    return all(
        name in metadata
        and (metadata[name] == value or (isinstance(metadata[name], list) and value in metadata[name]))
        for name, value in wanted.items()
    )


def by_time(notes: Iterable[Note]) -> list[Note]:
    """Oldest first."""
    return sorted(notes, key=lambda note: (note.time, note.seq))


@dataclass(frozen=True, slots=True, kw_only=True)
class ForeignNote(Note):
    """A note of another space, as a chat that reads that space sees it."""

    memory: str
    """The name that the chat reads it under: a shared memory's, or `me`."""

    def public(self) -> dict[str, Any]:
        return Note.public(self) | {"memory": self.memory}


def read_from(note: Note, memory: str) -> Note:
    """The note as it is read under this name. The chat's own memory has an empty one."""
    if not memory:
        return note
    return ForeignNote(memory=memory, **{one.name: getattr(note, one.name) for one in fields(Note)})


def origins_of(notes: Iterable[Note]) -> dict[str, str]:
    """The memory of each foreign note, by the note's id."""
    return {note.id: note.memory for note in notes if isinstance(note, ForeignNote)}
