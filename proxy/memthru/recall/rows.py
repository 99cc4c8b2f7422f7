"""The index's rows for a batch of notes, made with array operations from their packed sentences."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memthru.notes import Note, Source, now
from memthru.recall import traits
from memthru.store.outlines import Outline
from memthru.text.prompts import speaker_of

_NIGHT = timedelta(hours=4).total_seconds()
_QUARTER_HOUR = 900
_OF_NOTE = {
    "flags": np.uint32,
    "time": np.float64,
    "seq": np.int64,
    "sitting": np.int64,
    "speaker": np.uint32,
    "importance": np.float32,
    "emotion": np.float32,
    "feedback": np.float32,
}


class NewRows(NamedTuple):
    columns: dict[str, NDArray[Any]]
    """By the index's names. `first`, `terms_from` and `terms_to` count from the start of this batch."""
    terms: NDArray[np.uint32]
    starts: NDArray[np.intp]
    """Each note's first row."""


def rows_of(notes: Sequence[Note | Outline], packed: Sequence[bytes], zone: tzinfo) -> NewRows:
    columns, terms, siblings = traits.unpacked(packed)
    own = np.array([_of_note(note, zone) for note in notes], list(_OF_NOTE.items())).repeat(siblings)
    starts = siblings.cumsum() - siblings
    columns |= {name: own[name] for name in _OF_NOTE} | {"flags": columns["flags"] | own["flags"]}
    return NewRows(
        columns | {"first": starts.repeat(siblings), "siblings": siblings.repeat(siblings)}, terms, starts
    )


def felt(note: Note) -> tuple[float, float, float]:
    """Importance, emotion and feedback. Being recalled is no feedback: only a person's marks are."""
    return *_weight(note), max(-2.0, min(1.5, 0.75 * note.helpful + 0.75 * note.confirmed))


def _weight(note: Note | Outline) -> tuple[float, float]:
    return 0.3 if note.importance is None else note.importance, note.emotion or 0.0


def _of_note(note: Note | Outline, zone: tzinfo) -> tuple[float, ...]:
    """The values of `_OF_NOTE`."""
    speaker = speaker_of(note.speaker) if note.speaker else 0
    if isinstance(note, Outline):
        flags, sitting = (
            _plain_flags(note.source, note.sensitive),
            _sitting(note.conversation, note.time, zone),
        )
        return flags, note.time, note.seq, sitting, speaker, *_weight(note), 0.0
    time = note.time.timestamp()
    sitting = _sitting(note.conversation, time, zone) if note.kind == "message" else hash(note.id)
    return traits.flags_of(note), time, note.seq, sitting, speaker, *felt(note)


@lru_cache(16)
def _plain_flags(source: Source, sensitive: bool | None) -> int:
    return traits.flags_of(Note(kind="message", text="", time=now(), source=source, sensitive=sensitive))


def _sitting(conversation: str | None, time: float, zone: tzinfo) -> int:
    """One day of one conversation. A day ends at four in the morning."""
    return hash((conversation, (time + _offset(time // _QUARTER_HOUR, zone) - _NIGHT) // 86400))


@lru_cache(64)
def _offset(quarter: float, zone: tzinfo) -> float:
    time = datetime.fromtimestamp(0, UTC) + timedelta(seconds=quarter * _QUARTER_HOUR)
    return (zone.utcoffset(time.replace(tzinfo=None)) or timedelta()).total_seconds()
