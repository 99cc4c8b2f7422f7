"""What every reader is given, and what it reports back."""

import json
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from functools import cache
from typing import Any

from memthru.errors import BadRequest
from memthru.files.times import DateOrder, Times
from memthru.notes import Note, Space, now
from memthru.protocols import CHAT
from memthru.protocols.apps import KnownApps, Sighting

MAX_WARNINGS = 50
METADATA_BYTES = 4096
_DEEPEST = 64
NEW_CHAT = "import-"
"""As a message's conversation: it begins one that the file does not name. Later ones in it have None."""


@dataclass(frozen=True)
class ImportOptions:
    """What a file cannot say for itself."""

    space: Space = field(default_factory=Space)
    zone: tzinfo = UTC
    """For times that have no offset."""
    dates: DateOrder | None = None
    encoding: str | None = None
    from_user: str | None = None
    """Whose memories to take from a file that holds several people's."""
    each_user: bool = False
    """Put each of those people's memories into their own space."""
    personas: bool = True
    """Whether an agent's memories may go to the persona of its name."""
    max_bytes: int = 2 * 2**30
    max_record_bytes: int = 128 * 2**20
    max_id_length: int = 256
    max_note_bytes: int = 64 * 2**10
    time: datetime = field(default_factory=now)
    """The date of whatever has none."""


@dataclass
class Report:
    formats: list[str] = field(default_factory=list)
    kinds: Counter[str] = field(default_factory=Counter)
    """How many notes of each kind were added."""
    skipped: Counter[str] = field(default_factory=Counter)
    first_places: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    dry_run: bool = False
    spaces: Counter[str] = field(default_factory=Counter)
    """How many of the notes went to each space other than the one that was named."""
    examples: list[str] = field(default_factory=list)
    """The beginnings of the first few notes, by which a person can tell that the file was read rightly."""
    id: str | None = None
    """Set if the import can be undone."""

    @property
    def added(self) -> int:
        return self.kinds.total()

    def skip(self, reason: str, place: str = "", count: int = 1) -> None:
        if count > 0:
            self.skipped[reason] += count
            self.first_places.setdefault(reason, place)

    def warn(self, warning: str) -> None:
        if warning not in self.warnings and len(self.warnings) < MAX_WARNINGS:
            self.warnings.append(warning)

    def public(self) -> dict[str, Any]:
        return {
            "format": ", ".join(self.formats),
            "added": self.added,
            "kinds": dict(self.kinds),
            "skipped": [
                {"reason": reason, "count": count, "first": self.first_places[reason] or None}
                for reason, count in self.skipped.items()
            ],
            "warnings": self.warnings,
            "dry_run": self.dry_run,
            "spaces": dict(self.spaces),
            "id": self.id,
        }


@dataclass
class Reading:
    """One pass over one file. It knows the line being read, so that every complaint names its place."""

    name: str
    options: ImportOptions
    report: Report
    times: Times
    line: int = 0
    item: int = 0
    """The position in a JSON array, which is often one long line."""
    elsewhere: dict[Space, list[Note]] = field(default_factory=dict)
    """The notes that the file gives to other spaces."""

    @property
    def place(self) -> str:
        parts = (self.name, self.line and f"line {self.line}", self.item and f"item {self.item}")
        return ", ".join(part for part in parts if part)

    def broken(self, cause: str) -> BadRequest:
        return BadRequest(f"{self.place}: {cause}", code="bad_file")

    def skip(self, reason: str, count: int = 1) -> None:
        self.report.skip(reason, self.place, count)

    def warn(self, warning: str) -> None:
        self.report.warn(f"{self.name}: {warning}")

    def time(self, value: object) -> datetime | None:
        """A time that must be right if it is there."""
        try:
            return self.times.read(value, self.place)
        except ValueError as error:
            raise self.broken(str(error)) from None

    def app_time(self, value: object) -> datetime | None:
        """A time written by an app. One bad value is not worth refusing a whole export for."""
        try:
            return self.times.read(value or None, self.place)
        except ValueError:
            self.warn("some times could not be read; those notes take the time of what comes before them")
            return None

    def label(self, value: object) -> str:
        """An app's id of a conversation, or its name for a speaker."""
        return as_text(value).strip()[: self.options.max_id_length]

    def message(
        self,
        role: str,
        text: str,
        time: datetime | None,
        conversation: str | None,
        speaker: str | None = None,
    ) -> Note:
        return Note(
            kind="message",
            text=text,
            time=time or self.options.time,
            approximate=time is None,
            source="said" if role == "user" else "replied",
            conversation=conversation or None,
            speaker=speaker or None,
        )


def typed_words(app: str, parts: list[str]) -> str:
    """What a person typed, of the parts of a user's message in this app. It is what a chat would store."""
    raw = {"role": "user", "content": [{"type": "text", "text": part} for part in parts if part]}
    [message] = _known_apps().read(CHAT, [raw], Sighting(app))
    return "" if message.example else message.words.strip()


_known_apps = cache(KnownApps)


def quoted(value: object) -> str:
    """A value from a file, short and on one line, for a message."""
    text = repr(value[:40] if isinstance(value, str) else value)
    return text if len(text) <= 60 else text[:57] + "..."


def is_small_json(value: object, most_bytes: int) -> bool:
    try:
        text = json.dumps(value, allow_nan=False, ensure_ascii=False)
    except (ValueError, RecursionError):
        return False
    return _depth(value, _DEEPEST) <= _DEEPEST and len(text.encode(errors="replace")) <= most_bytes


def is_metadata(value: object) -> bool:
    """Whether a note can have this as its metadata."""
    return isinstance(value, dict) and is_small_json(value, METADATA_BYTES)


def _depth(value: object, limit: int) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + max((_depth(item, limit - 1) for item in inner if limit > 0), default=0)


# Exports change without notice and hold null in any field, so readers take fields through these.


def as_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else ""


def as_word(value: object) -> str:
    """A role or a type, in whatever case it was written."""
    return as_text(value).strip().lower()


def as_flag(value: object, default: bool = False) -> bool:
    if value is None or value == "":
        return default
    return value.strip().lower() in ("true", "yes", "1") if isinstance(value, str) else bool(value)


def as_integer(value: object) -> int | None:
    try:
        return int(float(as_text(value)))
    except (ValueError, OverflowError):
        return None


def text_of(content: object) -> str:
    """A message's content, which is a string or a list of parts; parts that are not words are left out."""
    if not isinstance(content, list):
        return as_text(content)
    spoken = ("text", "input_text", "output_text", "audio_transcription")
    texts = (
        as_text(part.get("text")) if isinstance(part, dict) else as_text(part)
        for part in content
        if not isinstance(part, dict) or as_word(part.get("type", part.get("content_type", "text"))) in spoken
    )
    return "\n".join(text for text in texts if text.strip())
