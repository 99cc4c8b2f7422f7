"""The index's rows for a batch of notes, made with array operations from their packed sentences."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache, lru_cache, partial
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
    own = np.array(list(_of_notes(notes, zone)), list(_OF_NOTE.items())).repeat(siblings)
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


def _of_notes(notes: Sequence[Note | Outline], zone: tzinfo) -> Iterator[tuple[float, ...]]:
    """Each one's values of `_OF_NOTE`."""
    sitting_of, speakers = cache(partial(_sitting, zone)), cache(speaker_of)
    for note in notes:
        if isinstance(note, Outline):
            flags, sitting = (
                _plain_flags(note.source, note.sensitive),
                sitting_of(note.conversation, note.time // _QUARTER_HOUR),
            )
            yield flags, note.time, note.seq, sitting, speakers(note.speaker), *_weight(note), 0.0
        else:
            time = note.time.timestamp()
            sitting = (
                sitting_of(note.conversation, time // _QUARTER_HOUR)
                if note.kind == "message"
                else hash(note.id)
            )
            yield traits.flags_of(note), time, note.seq, sitting, speakers(note.speaker), *felt(note)


@lru_cache(16)
def _plain_flags(source: Source, sensitive: bool | None) -> int:
    return traits.flags_of(
        Note(kind="message", text="", time=now(), source=source, sensitive=bool(sensitive))
    )


def _sitting(zone: tzinfo, conversation: str | None, quarter: float) -> int:
    """One day of one conversation. A day ends at four in the morning, and so on a quarter of an hour in any zone."""
    seconds = quarter * _QUARTER_HOUR
    time = datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)
    offset = zone.utcoffset(time.replace(tzinfo=None)) or timedelta()
    return hash((conversation, (seconds + offset.total_seconds() - _NIGHT) // 86400))
