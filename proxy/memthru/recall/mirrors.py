"""Copies of large spaces' vectors in Chroma, built in the background. Exact search serves until one is ready."""

import logging
import shutil
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray

from memthru import threads
from memthru.errors import StoreError
from memthru.recall import traits
from memthru.recall.chroma import Chroma, is_gone
from memthru.recall.embedders import Floats
from memthru.recall.index import Index
from memthru.recall.search import Nearest
from memthru.recall.vectors import grown
from memthru.settings import Settings

log = logging.getLogger(__name__)

CROSSOVER = 500_000
"""Passages from which a turn costs less with Chroma than with exact search; see `benchmarks/recall/crossover.py`."""
SHARED_CROSSOVER = 60_000
"""Passages from which Chroma searches faster. That is enough for a shared memory, which no turn writes to."""
NEAREST = 128
# Chroma's `add` holds the interpreter's lock, so batches are small and a pause follows each.
_BATCH, _PAUSE = 32, 0.005
# Vectors that Chroma has not got yet are compared exactly, as long as they are this few.
_MOST_BEHIND = 2000
_RETRY = 30.0


@dataclass
class _Mirror:
    index: Index
    erasures: tuple[int, int]
    chroma: Chroma | None = None
    copied: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(1, np.bool_))
    version: int = -1
    """The index's version when copying last began."""
    busy: bool = False
    dropped: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)
    """Held for each change to Chroma, so that nothing is written after an erasure."""

    def behind(self) -> NDArray[np.int32]:
        """The rows whose vectors Chroma lacks. Call it holding the index's lock."""
        vectors, size = self.index.vectors, self.index.size
        if vectors is None:
            return np.empty(0, np.int32)
        self.copied = grown(self.copied, size)
        return np.flatnonzero((vectors.scale[:size] > 0) & ~self.copied[:size]).astype(np.int32)

    def key(self, row: int) -> str:
        note_id = self.index.ids[row]
        return f"{note_id}:{row - self.index.rows_of(note_id).start}:{self.index['edition'][row]}"

    def rows(self, keys: Sequence[str]) -> NDArray[np.int32]:
        """0 for a note that has been hidden, removed or reworded."""
        index, size = self.index, self.index.size
        rows, editions = [], []
        for note_id, passage, edition in (key.rsplit(":", 2) for key in keys):
            row = index.rows_of(note_id).start + int(passage)
            rows.append(row if row < size and index.ids[row] == note_id else 0)
            editions.append(int(edition))
        found = np.array(rows, np.int32)
        found[index["edition"][found] != editions] = 0
        return found


class Mirrors:
    def __init__(self, settings: Settings, serving: bool) -> None:
        self._folder, self._url = settings.data / "chroma", settings.chroma_url
        # Two processes on one folder silently disagree, so replicas and workers can use only a server.
        reachable = bool(self._url) or not (settings.database_url or settings.workers > 1)
        usable = serving and settings.index != "exact" and reachable
        self._from = None if not usable else 1 if settings.index == "chroma" else CROSSOVER
        self._mirrors: dict[str, _Mirror] = {}
        self._lock = threading.Lock()
        self._copier = threads.pool("chroma")
        self._retry_at = 0.0
        self.problem: str | None = None
        if settings.index == "chroma" and not reachable:
            self.problem = (
                "MEMTHRU_INDEX=chroma needs MEMTHRU_CHROMA_URL with PostgreSQL or workers; search is exact"
            )

    def follow(self, index: Index) -> Nearest | None:
        """Keep the space's copy in step with its index, and return its search if it has one."""
        space_id, erasures = index.space.id, (index.erasures, index.forgets)
        mirror = self._mirrors.get(space_id)
        if mirror is not None and mirror.index is index and mirror.erasures != erasures:
            # On a server, another replica may have rebuilt it already. Its stamp will tell.
            (self._close if self._url else self.erase)(space_id)
        if (
            self._from is None
            or index.vectors is None
            or index.size - index.dead
            <= (min(self._from, SHARED_CROSSOVER) if index.space.is_shared else self._from)
        ):
            return None
        if time.monotonic() < self._retry_at:
            return None
        if mirror is not None and mirror.index is not index:
            self._close(space_id)
        with self._lock:
            mirror = self._mirrors.setdefault(space_id, _Mirror(index, erasures))
            if not mirror.busy and mirror.version != index.version:
                mirror.busy, mirror.version = True, index.version
                self._copier.submit(self._copy, mirror)
        return partial(self._nearest, mirror) if mirror.chroma and mirror.index is index else None

    def serves(self, space_id: str) -> bool:
        """Whether Chroma holds all of this space's vectors."""
        mirror = self._mirrors.get(space_id)
        if mirror is None or mirror.chroma is None:
            return False
        with mirror.index.lock:
            return not len(mirror.behind())

    def erase(self, space_id: str) -> None:
        """Remove a space's copy. Chroma's own delete leaves the bytes, so the folder goes whole."""
        self._close(space_id)
        shutil.rmtree(self._folder / space_id, ignore_errors=True)
        if self._url:
            try:
                server = Chroma(space_id, self._folder, self._url)
                server.delete()
                server.close()
            except Exception as error:
                raise StoreError(
                    f"the Chroma server did not delete its copy ({type(error).__name__})"
                ) from None

    def release(self, in_memory: Callable[[str], bool]) -> None:
        """Close the copies of spaces that have left memory. They stay on disk for the next time."""
        for space_id in [key for key in list(self._mirrors) if not in_memory(key)]:
            self._close(space_id)

    def close(self) -> None:
        self._from = None
        self.release(lambda space_id: False)
        self._copier.shutdown(wait=False, cancel_futures=True)

    def _close(self, space_id: str) -> None:
        if mirror := self._mirrors.pop(space_id, None):
            mirror.dropped = True
            with mirror.lock:
                chroma, mirror.chroma = mirror.chroma, None
                if chroma is not None:
                    chroma.close()

    def _nearest(self, mirror: _Mirror, probe: Floats, replies: bool) -> Floats | None:
        index, chroma, behind = mirror.index, mirror.chroma, mirror.behind()
        if chroma is None or index.vectors is None or len(behind) > _MOST_BEHIND:
            return None
        try:
            keys = chroma.nearest(probe, replies, NEAREST)
        except Exception as error:
            if not mirror.dropped:
                self._fail(error)
                mirror.dropped = True
                self._copier.submit(self._close, index.space.id)
            return None
        rows = np.concatenate((mirror.rows(keys), behind))
        products = np.full(index.size, probe @ index.vectors.usual, np.float32)
        products[rows] = index.vectors.dot(rows, (probe,))[0]
        return products

    def _copy(self, mirror: _Mirror) -> None:
        index = mirror.index
        try:
            if mirror.chroma is None:
                self._open(mirror)
            with index.lock:
                behind = mirror.behind()
            for start in range(0, len(behind), _BATCH):
                if not self._add(mirror, behind[start : start + _BATCH]):
                    return
                time.sleep(_PAUSE)
            if time.monotonic() >= self._retry_at:
                self.problem = None
        except Exception as error:
            self._fail(error)
            self._close(index.space.id)
        finally:
            mirror.busy = False

    def _open(self, mirror: _Mirror) -> None:
        """Take over the copy from an earlier run, unless it is another embedder's or older than a forget."""
        index, folder = mirror.index, self._folder / mirror.index.space.id
        stamp = f"{index.vectors.meaning.label if index.vectors else ''}/{index.forgets}"
        with mirror.lock:
            if mirror.dropped:
                return
            chroma = Chroma(index.space.id, folder, self._url)
            try:
                keys = list(chroma.ids()) if (same := chroma.open(stamp)) else []
            except Exception:
                same = False
            if not same:
                if self._url:
                    chroma.delete()
                chroma.close()
                shutil.rmtree(folder, ignore_errors=True)
                chroma, keys = Chroma(index.space.id, folder, self._url), []
                chroma.open(stamp)
            mirror.chroma = chroma
        with index.lock:
            mirror.behind()
            mirror.copied[mirror.rows(keys)] = True

    def _add(self, mirror: _Mirror, rows: NDArray[np.int32]) -> bool:
        index = mirror.index
        with index.lock:
            if index.vectors is None:
                return False
            rows = rows[index.vectors.scale[rows] > 0]
            replies = index["flags"][rows] & traits.REPLY > 0
            parts = [(kind, some) for kind in (False, True) if len(some := rows[replies == kind])]
            batches = [
                (kind, [*map(mirror.key, some.tolist())], index.vectors.units(some)) for kind, some in parts
            ]
        with mirror.lock:
            if mirror.chroma is None:
                return False
            for batch in batches:
                mirror.chroma.add(*batch)
        with index.lock:
            mirror.copied[rows] = True
        return True

    def _fail(self, error: Exception) -> None:
        if is_gone(error):  # another process has erased the copy, and the next request starts a new one
            return
        self._retry_at = time.monotonic() + _RETRY
        self.problem = f"Chroma failed ({type(error).__name__}), so search is exact until it works again"
        log.warning("%s", self.problem)
