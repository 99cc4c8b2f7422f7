"""What every reader is given, and what it reports back."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from typing import Any

from memthru.errors import BadRequest
from memthru.files.times import DateOrder, Times
from memthru.notes import Note, Space, now

MAX_WARNINGS = 50


@dataclass(frozen=True)
class Choices:
    """What a file cannot say for itself."""

    space: Space = field(default_factory=Space)
    zone: tzinfo = UTC
    """For times that have no offset."""
    dates: DateOrder | None = None
    encoding: str | None = None
    from_user: str | None = None
    """Whose memories to take from a file that holds several people's."""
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
        }


@dataclass
class Reading:
    """One pass over one file. It knows the line being read, so that every complaint names its place."""

    name: str
    choices: Choices
    report: Report
    times: Times
    line: int = 0
    item: int = 0
    """The position in a JSON array, which is often one long line."""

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
            time=time or self.choices.time,
            approximate=time is None,
            source="said" if role == "user" else "replied",
            conversation=conversation or None,
            speaker=speaker or None,
        )


def quoted(value: object) -> str:
    """A value from a file, short and on one line, for a message."""
    text = repr(value[:40] if isinstance(value, str) else value)
    return text if len(text) <= 60 else text[:57] + "..."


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
