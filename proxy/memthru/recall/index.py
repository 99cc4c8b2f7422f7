"""One space's sentences as columns of numbers, kept up to date in place. Text stays in the database."""

import threading
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import tzinfo
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memthru.notes import Note, Space
from memthru.recall import traits
from memthru.recall.embedders import Floats
from memthru.recall.fragments import FragmentMatcher
from memthru.recall.graph import Graph
from memthru.recall.lineage import Lineage
from memthru.recall.meaning import HEADS, Meaning, hundredths
from memthru.recall.postings import Postings, Rows
from memthru.recall.rows import NewRows, felt, rows_of
from memthru.recall.vectors import Vectors, grown
from memthru.store.outlines import Outline
from memthru.text.intents import CUTOFF, Intent, Intents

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
_SURELY = 90
_EMPTY_BYTES = 8000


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
        self._in_use = dict(self._columns)
        self._heads: NDArray[np.int8] = np.zeros((1, len(HEADS)), np.int8)
        self._terms: NDArray[np.uint32] = np.zeros(0, np.uint32)
        self._terms_used = 0
        self.ids: list[str] = [""]
        self.fingerprints: list[str | None] = [None]
        self._first: dict[str, int] = {}
        self._hidden: set[str] = set()
        self._unlinked: set[int] = set()
        self.pins: set[str] = set()
        self.repack: set[str] = set()
        """The notes whose stored sentences were of no use, as after a change of time zone."""
        self.speakers: Counter[int] = Counter()
        self.postings = Postings()
        self.vectors: Vectors | None = None
        self.fragments, self.graph, self.lineage = FragmentMatcher(), Graph(), Lineage()

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._in_use[column]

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
        prompt = self.note_rows(self["before"][row]) if self["flags"][row] & traits.REPLY else ()
        return any(map(self._is_sensitive, (row, *prompt)))

    def _is_sensitive(self, row: int) -> bool:
        """Facts have each been judged, so a message that has some is as sensitive as they are, unless it surely is."""
        flags, heard = self["flags"], self.heard("sensitive")[row]
        if flags[row] & traits.KINDS["fact"]:
            return bool(flags[row] & (traits.SENSITIVE | traits.CONTACT))
        if self.lineage.twins(note_id := self.ids[row]):
            return bool(
                flags[row] & traits.CONTACT or self.lineage.gave_a_sensitive_fact(note_id) or heard >= _SURELY
            )
        marked = flags[row] & (traits.SENSITIVE | traits.CONTACT)
        return bool(marked or heard >= max(HEARD, self.heard("preference")[row]))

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
        self,
        changed: Sequence[Note | Outline],
        removed: Sequence[str] = (),
        stored: Mapping[str, bytes] | None = None,
    ) -> list[str]:
        """Take in a batch, and return the ids of notes that came back and may have vectors from before.

        One thread at a time may call this. Reading the text takes the most time and needs no lock. A note that
        `stored` has from `traits.packed` is not read at all, and gets its intents with its vectors. The same goes
        for an outline, which must be of a note that is new to the index.
        """
        whole = [note for note in changed if isinstance(note, Note)]
        shown = [note for note in whole if not note.hidden and note.kind in traits.KINDS]
        staying = {note.id for note in shown if self.holds(note)}
        packs, heads = self._read([note for note in shown if note.id not in staying], stored or {})
        reworded = [note_id for note_id in packs if note_id in self._first]
        returned = reworded + [note_id for note_id in packs if note_id in self._hidden]
        packs |= {note.id: note.sentences for note in changed if isinstance(note, Outline) and note.sentences}
        new = [note for note in changed if note.id in packs]
        made = rows_of(new, [packs[note.id] for note in new], self._zone) if new else None
        with self.lock:
            self.erasures += bool(removed or reworded)
            self._remove([*removed, *(note.id for note in whole if note.id not in staying)])
            if made:
                self._append(new, made)
            for note_id, heard in heads.items():
                self._heads[self._first[note_id] :][: len(heard)] = heard
            for note in shown:
                if note.id in staying:
                    self._revise(note)
            for ids in (self._hidden, self.pins):
                ids.difference_update(removed, (note.id for note in whole))
            self._hidden.update(note.id for note in whole if note.hidden)
            self.pins.update(note.id for note in whole if note.pinned)
            for part in (self.fragments, self.graph, self.lineage):
                part.apply(whole, removed)
            for one in changed:
                if isinstance(one, Outline) and one.stored_statements:
                    self.lineage.add_updates(one.id, one.time, one.statements, one.extracted)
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
        firsts = np.array([self._first.get(note_id, 0) for note_id in stored], np.int32)
        counts = np.fromiter(map(len, stored.values()), np.int32, len(stored)) // stride
        places = (firsts - counts.cumsum() + counts).repeat(counts) + np.arange(counts.sum())
        made = np.frombuffer(b"".join(stored.values()), np.int8).reshape(len(places), stride)
        # More vectors than rows: the note is hidden, or was edited just now and the next catch-up brings both.
        if not (fit := counts <= self["siblings"][firsts]).all():
            places, made = places[fit.repeat(counts)], made[fit.repeat(counts)]
        if len(places):
            with self.lock:
                self.vectors.put(places.astype(np.int32), made, self["flags"][places] & traits.REPLY == 0)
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
    ) -> tuple[dict[str, bytes], dict[str, NDArray[np.int8]]]:
        """By note, its packed sentences; and for those that had to be read, the intents that their words show."""
        known: dict[str, tuple[int, ...]] = {}
        packs, texts = {}, {}
        for note in notes:
            packs[note.id] = stored.get(note.id, b"")
            if not traits.is_packed_from(packs[note.id], note, self._zone):
                sentences = traits.sentences_of(note, self._zone, known)
                if packs[note.id]:
                    self.repack.add(note.id)
                packs[note.id] = traits.packed(note, sentences, self._zone)
                if note.source != "replied":
                    texts[note.id] = [
                        note.text[one.start : one.end] for one in sentences[: traits.READ_IN_FULL]
                    ]
        if not texts:
            return packs, {}
        heads = hundredths(Intents().scores(list(chain(*texts.values()))))
        ends = list(accumulate(map(len, texts.values())))
        return packs, dict(zip(texts, np.split(heads, ends), strict=False))

    def _append(self, new: Sequence[Note | Outline], made: NewRows) -> None:
        columns, starts = made.columns, made.starts
        size, used = self.size + len(columns["first"]), self._terms_used + len(made.terms)
        shifts = {"first": self.size, "terms_from": self._terms_used, "terms_to": self._terms_used}
        for name, old in self._columns.items():
            column = self._columns[name] = grown(old, size)
            if name in columns:
                column[self.size : size] = columns[name] + shifts[name] if name in shifts else columns[name]
        self._heads, self._terms = grown(self._heads, size), grown(self._terms, used)
        self._terms[self._terms_used : used] = made.terms
        self.postings.add(self.size, made.terms, columns["terms_to"] - columns["terms_from"])

        ids, fingerprints = [note.id for note in new], [note.fingerprint for note in new]
        owners = np.arange(len(new)).repeat(columns["siblings"][starts]).tolist()
        self._first.update(zip(ids, (starts + self.size).tolist(), strict=True))
        self.ids += map(ids.__getitem__, owners)
        self.fingerprints += map(fingerprints.__getitem__, owners)
        self.speakers.update(columns["speaker"][starts].tolist())
        self._unlinked.update(columns["sitting"][columns["flags"] & traits.KINDS["message"] > 0].tolist())
        self.size, self._terms_used = size, used
        self._in_use = {name: column[:size] for name, column in self._columns.items()}
        if self.vectors is not None:
            self.vectors.reserve(size)

    def _revise(self, note: Note) -> None:
        own = self.rows_of(note.id)
        rows = slice(own.start, own.stop)
        self["flags"][rows] = self["flags"][rows] & traits.OF_WORDS | traits.flags_of(note)
        self["importance"][rows], self["emotion"][rows], self["feedback"][rows] = felt(note)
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
