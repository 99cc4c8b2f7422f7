"""One space's sentences as columns of numbers, kept up to date in place. Text stays in the database."""

import threading
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta, tzinfo
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memthru.notes import Note, Space
from memthru.recall import traits
from memthru.recall.embedders import Floats
from memthru.recall.fragments import Fragments
from memthru.recall.graph import Graph
from memthru.recall.lineage import Lineage
from memthru.recall.meaning import HEADS, Meaning, hundredths
from memthru.recall.postings import Postings, Rows
from memthru.recall.vectors import Vectors, grown
from memthru.text.intents import CUTOFF, Intent, Intents
from memthru.text.prompts import speaker_of

_COLUMNS = {
    "start": np.int32,
    "end": np.int32,
    "cost": np.float32,
    "flags": np.uint32,
    "digest": np.uint32,
    "meant_from": np.float32,
    "meant_to": np.float32,
    "terms_from": np.int64,  # where its terms are in `_terms`
    "terms_to": np.int64,
    "first": np.int32,  # the first row of its note
    "siblings": np.int32,  # how many rows its note has
    "time": np.float64,
    "seq": np.int64,
    "sitting": np.int64,  # one day of one conversation
    "speaker": np.uint32,
    "edition": np.uint32,
    "importance": np.float32,
    "emotion": np.float32,
    "feedback": np.float32,
    "before": np.int32,  # the first rows of the neighbouring notes in its sitting, or 0
    "after": np.int32,
}
_ROW_BYTES = 16 + len(HEADS) + sum(np.dtype(dtype).itemsize for dtype in _COLUMNS.values())
_NOTE_BYTES = 260
HEARD = round(100 * CUTOFF)
"""The value of `Index.heard` from which a row has an intent."""
_EMPTY_BYTES = 8000
_NIGHT = timedelta(hours=4).total_seconds()


class Index:
    """A row is a sentence, or a passage of a reply. Hold `lock` to read.

    Row 0 is empty, so that it can stand for a missing neighbour.
    """

    def __init__(self, space: Space, zone: tzinfo) -> None:
        self.space, self._zone = space, zone
        self.lock = threading.Lock()
        self.version = self.epoch = self.forgets = 0
        self.erasures = 0
        """Moves when a note is removed or reworded, after which no copy of the old vectors may stay."""
        self.size, self.dead = 1, 0
        self._columns: dict[str, NDArray[Any]] = {name: np.zeros(1, kind) for name, kind in _COLUMNS.items()}
        self._heads: NDArray[np.int8] = np.zeros((1, len(HEADS)), np.int8)
        self._terms: NDArray[np.uint32] = np.zeros(0, np.uint32)
        self._terms_used = 0
        self.ids: list[str] = [""]
        self.fingerprints: list[str | None] = [None]
        self._first: dict[str, int] = {}
        self._hidden: set[str] = set()
        self._unlinked: set[int] = set()
        self.pins: set[str] = set()
        self.speakers: Counter[int] = Counter()
        self.postings = Postings()
        self.vectors: Vectors | None = None
        self.fragments, self.graph, self.lineage = Fragments(), Graph(), Lineage()

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column][: self.size]

    @property
    def nbytes(self) -> int:
        parts = (self.postings, self.vectors, self.fragments, self.graph, self.lineage)
        own = len(self._columns["flags"]) * _ROW_BYTES + (len(self._first) + len(self._hidden)) * _NOTE_BYTES
        return (
            _EMPTY_BYTES + own + self._terms.nbytes + sum(part.nbytes for part in parts if part is not None)
        )

    @property
    def rows_per_note(self) -> float:
        return (self.size - self.dead) / (len(self._first) + 1)

    def rows_of(self, note_id: str) -> range:
        first = self._first.get(note_id, 0)
        return range(first, first + int(self._columns["siblings"][first]))

    def note_rows(self, row: int) -> range:
        """All rows of the note that this row is part of."""
        return self.rows_of(self.ids[row])

    def terms_of(self, row: int) -> set[int]:
        return set(self._terms[self._columns["terms_from"][row] : self._columns["terms_to"][row]].tolist())

    def term_counts(self, rows: Rows) -> NDArray[np.int64]:
        counts: NDArray[np.int64] = self["terms_to"].take(rows) - self["terms_from"].take(rows)
        return counts

    def is_sensitive(self, row: int) -> bool:
        """A reply is as sensitive as what it replied to. A constraint that protects the person is not sensitive."""
        flags, heard, constraint = self["flags"], self.heard("sensitive"), self.heard("preference")
        prompt = self.note_rows(self["before"][row]) if flags[row] & traits.REPLY else ()
        return any(
            flags[one] & (traits.SENSITIVE | traits.CONTACT) or heard[one] >= max(HEARD, constraint[one])
            for one in (row, *prompt)
        )

    def heard(self, head: Intent) -> NDArray[np.int8]:
        """How surely each row has this intent, in hundredths."""
        return self._heads[: self.size, HEADS.index(head)]

    def heads_of(self, rows: Rows) -> dict[Intent, Floats]:
        return dict(zip(HEADS, self._heads.take(rows, axis=0).T * np.float32(0.01), strict=True))

    def holds(self, note: Note) -> bool:
        """Whether the rows of this note were made from these very words."""
        first = self._first.get(note.id)
        return first is not None and self._columns["edition"][first] == traits.edition_of(note)

    def apply(
        self, changed: Sequence[Note], removed: Sequence[str] = (), stored: Mapping[str, bytes] | None = None
    ) -> list[str]:
        """Take in a batch, and return the ids of notes that came back and may have vectors from before.

        One thread at a time may call this. Reading the text takes the most time and needs no lock. A note that
        `stored` has from `traits.packed` is not read at all, and gets its intents with its vectors.
        """
        shown = [note for note in changed if not note.hidden and note.kind in traits.KINDS]
        new, heads = self._read([note for note in shown if not self.holds(note)], stored or {})
        staying = {note.id for note in shown if self.holds(note)}
        reworded = [note.id for note, _ in new if note.id in self._first]
        returned = reworded + [note.id for note, _ in new if note.id in self._hidden]
        with self.lock:
            self.erasures += bool(removed or reworded)
            self._remove([*removed, *(note.id for note in changed if note.id not in staying)])
            self._append(new, heads)
            for note in shown:
                if note.id in staying:
                    self._revise(note)
            for ids in (self._hidden, self.pins):
                ids.difference_update(removed, (note.id for note in changed))
            self._hidden.update(note.id for note in changed if note.hidden)
            self.pins.update(note.id for note in changed if note.pinned)
            for part in (self.fragments, self.graph, self.lineage):
                part.apply(changed, removed)
        return returned

    def use(self, meaning: Meaning) -> None:
        """Hold this embedder's vectors from now on, and no other's."""
        if self.vectors is not None and self.vectors.meaning.label == meaning.label:
            return
        with self.lock:
            self.erasures += self.vectors is not None
            self.vectors = Vectors(meaning)
            self.vectors.reserve(self.size)

    def put_vectors(self, stored: Mapping[str, bytes]) -> None:
        if self.vectors is None:
            return
        stride = self.vectors.meaning.stride
        rows: list[int] = []
        data: list[bytes] = []
        for note_id, values in stored.items():
            own = self.rows_of(note_id)
            # More vectors than rows: the note was edited just now, and the next catch-up brings both.
            if len(values) <= len(own) * stride:
                rows += own[: len(values) // stride]
                data.append(values)
        if rows:
            places: Rows = np.array(rows, np.int32)
            made = np.frombuffer(b"".join(data), np.int8).reshape(len(rows), stride)
            with self.lock:
                self.vectors.put(places, made, self["flags"][places] & traits.REPLY == 0)
                self._heads[places] = made[:, -len(HEADS) :]

    def link(self) -> None:
        """Join the notes of each sitting that has changed to their neighbours. Call it holding `lock`."""
        if not self._unlinked:
            return
        sitting, first = self["sitting"], self["first"]
        rows = np.flatnonzero(np.isin(sitting, list(self._unlinked)))
        heads = rows[first[rows] == rows]
        heads = heads[np.lexsort((self["seq"][heads], self["time"][heads], sitting[heads]))]
        joined = sitting[heads[1:]] == sitting[heads[:-1]]
        for column, own, other in (
            (self["before"], heads[1:], heads[:-1]),
            (self["after"], heads[:-1], heads[1:]),
        ):
            column[heads] = 0
            column[own[joined]] = other[joined]
            column[rows] = column[first[rows]]
        self._unlinked.clear()

    def _read(
        self, notes: Sequence[Note], stored: Mapping[str, bytes]
    ) -> tuple[list[tuple[Note, list[traits.Sentence]]], NDArray[np.int8]]:
        """Each note's sentences, and the intents that their words alone show."""
        known: dict[str, tuple[int, ...]] = {}
        new, texts, size = [], {}, 0
        for note in notes:
            if (sentences := traits.unpacked(stored.get(note.id), note, self._zone)) is None:
                sentences = traits.sentences_of(note, self._zone, known)
                if note.source != "replied":
                    texts |= {row: note.text[one.start : one.end] for row, one in enumerate(sentences, size)}
            new.append((note, sentences))
            size += len(sentences)
        heads = np.zeros((size, len(HEADS)), np.int8)
        heads[list(texts)] = hundredths(Intents().scores(list(texts.values())))
        return new, heads

    def _append(self, new: Sequence[tuple[Note, list[traits.Sentence]]], heads: NDArray[np.int8]) -> None:
        rows: list[tuple[float, ...]] = []
        terms: list[int] = []
        for note, sentences in new:
            first = self._first[note.id] = self.size + len(rows)
            self.ids += [note.id] * len(sentences)
            self.fingerprints += [note.fingerprint] * len(sentences)
            flags, speaker, sitting = traits.flags_of(note), speaker_of(note.speaker), self._sitting(note)
            self.speakers[speaker] += 1
            if note.kind == "message":
                self._unlinked.add(sitting)
            said = (note.time.timestamp(), note.seq, sitting, speaker, traits.edition_of(note))
            shared = (first, len(sentences), *said, *_felt(note), 0, 0)
            for one in sentences:
                at = self._terms_used + len(terms)
                terms += one.terms
                rows.append((*one[:3], one.flags | flags, *one[4:7], at, at + len(one.terms), *shared))
        if not rows:
            return
        size, used = self.size + len(rows), self._terms_used + len(terms)
        for name, values in zip(_COLUMNS, zip(*rows, strict=True), strict=True):
            column = self._columns[name] = grown(self._columns[name], size)
            column[self.size : size] = values
        self._heads, self._terms = grown(self._heads, size), grown(self._terms, used)
        self._heads[self.size : size], self._terms[self._terms_used : used] = heads, terms
        self.postings.add(self.size, [one.terms for _, sentences in new for one in sentences])
        self.size, self._terms_used = size, used
        if self.vectors is not None:
            self.vectors.reserve(size)

    def _revise(self, note: Note) -> None:
        own = self.rows_of(note.id)
        rows = slice(own.start, own.stop)
        self["flags"][rows] = self["flags"][rows] & traits.OF_WORDS | traits.flags_of(note)
        self["importance"][rows], self["emotion"][rows], self["feedback"][rows] = _felt(note)
        self.fingerprints[rows] = [note.fingerprint] * len(own)

    def _remove(self, ids: Iterable[str]) -> None:
        rows: list[int] = []
        for note_id in ids:
            if own := self.rows_of(note_id):
                rows += own
                del self._first[note_id]
                self._unlinked.add(int(self["sitting"][own.start]))
                self.speakers -= Counter([int(self["speaker"][own.start])])
        if not rows:
            return
        for row in rows:
            self.ids[row], self.fingerprints[row] = "", None
            self._terms[self["terms_from"][row] : self["terms_to"][row]] = 0
        for column in (*self._columns.values(), self._heads):
            column[rows] = 0
        self.postings.remove(rows)
        if self.vectors is not None:
            self.vectors.remove(rows)
        self.dead += len(rows)

    def _sitting(self, note: Note) -> int:
        if note.kind != "message":
            return hash(note.id)
        offset = self._zone.utcoffset(note.time.replace(tzinfo=None)) or timedelta()
        return hash((note.conversation, (note.time.timestamp() + offset.total_seconds() - _NIGHT) // 86400))


def _felt(note: Note) -> tuple[float, float, float]:
    """Importance, emotion and feedback. Being recalled is no feedback: only a person's marks are."""
    feedback = max(-2.0, min(1.5, 0.75 * note.helpful + 0.75 * note.confirmed))
    return 0.3 if note.importance is None else note.importance, note.emotion or 0.0, feedback
