"""Loading a space's index into its cache, and catching it up from the rows that have changed."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from itertools import pairwise

from memthru import threads
from memthru.cache import Caches, Part, SpaceCache
from memthru.errors import StoreError
from memthru.notes import Note, Space
from memthru.recall import traits
from memthru.recall.index import Index
from memthru.recall.meaning import Meaning
from memthru.store import notes, outlines, vectors
from memthru.store.database import Connection, Database
from memthru.store.outlines import Outline
from memthru.store.spaces import SpaceState

log = logging.getLogger(__name__)

_BATCH, _OUTLINES = 250, 2500
# An index is built anew once removed rows outnumber the others, and are more than this.
_MOST_DEAD = 1000


@dataclass
class _Entry:
    index: Index
    updating: threading.Lock = field(default_factory=threading.Lock)
    label: str | None = None
    """The embedder whose vectors it holds in full."""

    @property
    def nbytes(self) -> int:
        return self.index.nbytes

    def has(self, state: SpaceState, meaning: Meaning | None) -> bool:
        return self.index.version >= state.version and (meaning is None or meaning.label == self.label)


_INDEX = Part[_Entry](None)


class Indexes:
    def __init__(self, db: Database, caches: Caches, zone: tzinfo) -> None:
        self._db, self._caches, self._zone = db, caches, zone
        self._closed = False

    def held(self) -> list[Index]:
        return [entry.index for cache in self._caches.held() if (entry := cache.peek(_INDEX))]

    def peek(self, space: Space) -> Index | None:
        entry = cache.peek(_INDEX) if (cache := self._caches.peek(space)) else None
        return entry.index if entry else None

    def current(
        self, state: SpaceState, meaning: Meaning | None, patience: float | None
    ) -> tuple[Index, bool]:
        """The space's index, and whether it is whole. Past `patience` seconds, it is finished in the background."""
        cache = self._caches.of(state)
        if (entry := cache.peek(_INDEX)) and entry.index.dead > max(_MOST_DEAD, entry.index.size // 2):
            cache.drop(_INDEX)
        entry = cache.get(_INDEX, lambda: _Entry(Index(state.space, self._zone)))
        if entry.has(state, meaning):
            return entry.index, True
        deadline = time.monotonic() + (patience or 0)
        if not entry.updating.acquire(timeout=-1 if patience is None else patience):
            return entry.index, False
        steps = self._catch_up(cache, entry, state, meaning)
        for _ in steps:
            if patience is not None and time.monotonic() > deadline:
                threads.start("index", _finish, steps)
                return entry.index, False
        return entry.index, entry.has(state, meaning)

    def drop(self, space: Space) -> None:
        if cache := self._caches.peek(space):
            cache.drop(_INDEX)
            self._caches.measure(cache)

    def close(self) -> None:
        self._closed = True

    def _catch_up(
        self, cache: SpaceCache, entry: _Entry, state: SpaceState, meaning: Meaning | None
    ) -> Iterator[None]:
        """Yields between batches, and releases `entry.updating` when it ends."""
        index = entry.index
        cache.loading += 1
        try:
            if not entry.has(state, meaning):
                for _ in self._read(entry, state, meaning):
                    if self._closed or cache.peek(_INDEX) is not entry:
                        return
                    yield
                with index.lock:
                    index.link()
                if state.version > index.version:
                    index.version, index.epoch, index.forgets = state.version, state.epoch, state.forgets
        finally:
            cache.loading -= 1
            entry.updating.release()
            self._caches.measure(cache)

    def _read(self, entry: _Entry, state: SpaceState, meaning: Meaning | None) -> Iterator[None]:
        index, space = entry.index, state.space
        meaning = meaning or (index.vectors.meaning if index.vectors else None)
        with self._db.read() as conn:
            if state.epoch != index.epoch and (index.version or index.size > 1):
                index.apply((), notes.removed_since(conn, space, index.version))
            returned: list[str] = []
            start = index.version if meaning and meaning.label == entry.label else 0
            if index.version or index.size > 1:
                for changed in notes.changed_since(conn, space, index.version, _BATCH):
                    returned += _take_in(conn, index, changed, meaning)
                    yield
            else:
                yield from self._load(conn, index, state, meaning)
                start = state.version
            if meaning is None:
                return
            index.use(meaning)
            for stored in vectors.since(conn, space, meaning.label, start):
                index.put_vectors(stored)
                yield
            if returned:
                index.put_vectors(vectors.of(conn, space, meaning.label, returned))
            entry.label = meaning.label

    def _load(
        self, conn: Connection, index: Index, state: SpaceState, meaning: Meaning | None
    ) -> Iterator[None]:
        """Fill an empty index with notes and their vectors, from outlines wherever those will do."""
        if meaning:
            index.use(meaning)
        stamp, label = traits.stamp(self._zone), meaning.label if meaning else ""
        for page in outlines.of_space(conn, state.space, label, state.version, _OUTLINES):
            wanted = [at for at, one in enumerate(page) if not (one.sentences or b"").startswith(stamp)]
            # A batch ends after so many whole notes, since those may be slow to read.
            ends = [*wanted[_BATCH::_BATCH], len(page)]
            for number, (start, end) in enumerate(pairwise([0, *ends])):
                ids = {page[at].id for at in wanted[number * _BATCH :][:_BATCH]}
                whole = notes.get(conn, state.space, ids)
                gone = ids - whole.keys()
                batch = [whole.get(one.id, one) for one in page[start:end] if one.id not in gone]
                _take_in(conn, index, batch, meaning)
                made = {one.id: one.vectors for one in batch if isinstance(one, Outline) and one.vectors}
                index.put_vectors(made | vectors.of(conn, state.space, label, whole if meaning else ()))
                yield


def _take_in(
    conn: Connection, index: Index, batch: Sequence[Note | Outline], meaning: Meaning | None
) -> list[str]:
    unread = [one.id for one in batch if meaning and isinstance(one, Note) and not index.holds(one)]
    return index.apply(batch, (), vectors.sentences_of(conn, index.space, unread))


def _finish(steps: Iterator[None]) -> None:
    try:
        for _ in steps:
            pass
    except StoreError as error:
        log.warning("a space's index could not be loaded: %s", error)
