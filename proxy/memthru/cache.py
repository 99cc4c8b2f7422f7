"""All that a process keeps in memory about a space, and the one check that keeps it true.

A space has four cached parts: its search index, the guard against forgotten text, its trees of stored turns, and
the rendered notes that its chats carry. Each is made from the database, and is tied to one of the space's counters.
When that counter differs, the part is made again. When any counter has gone backwards, a backup was restored, and the
whole cache is dropped.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Literal, Protocol, TypeVar

from memthru.notes import Space
from memthru.store import spaces
from memthru.store.database import Change, Connection, Database
from memthru.store.spaces import SpaceState

_EMPTY_BYTES = 1000


class _Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


P = TypeVar("P", bound=_Sized)


@dataclass(frozen=True, eq=False)
class Part(Generic[P]):
    """Names one part of the cache."""

    counter: Literal["epoch", "forgets"] | None
    """The counter that it is valid for. None for a part that catches up from the rows which have changed."""


class SpaceCache:
    def __init__(self, state: SpaceState) -> None:
        self.state = state
        self.loading = 0
        """How many threads are filling a part. The cache is not evicted meanwhile."""
        self._parts: dict[Part[Any], tuple[int, Any]] = {}

    def get(self, part: Part[P], make: Callable[[], P]) -> P:
        """The part as of `state`. Get it before reading the rows that are to be kept in it."""
        counter = self._counter(part)
        kept = self._parts.get(part)
        if kept is None:
            kept = self._parts.setdefault(part, (counter, make()))
        if kept[0] != counter:
            kept = self._parts[part] = (counter, make())
        value: P = kept[1]
        return value

    def peek(self, part: Part[P]) -> P | None:
        """The part as it was last made, which may be out of date."""
        kept = self._parts.get(part)
        return kept[1] if kept else None

    def drop(self, part: Part[Any]) -> None:
        self._parts.pop(part, None)

    def drop_outdated(self) -> None:
        for part, (counter, _) in list(self._parts.items()):
            if counter != self._counter(part):
                self.drop(part)

    @property
    def nbytes(self) -> int:
        return _EMPTY_BYTES + sum(value.nbytes for _, value in list(self._parts.values()))

    def _counter(self, part: Part[Any]) -> int:
        return getattr(self.state, part.counter) if part.counter else 0


class Caches:
    """The spaces that were used last, within a cap on their bytes. The latest is kept even if it passes the cap."""

    def __init__(self, db: Database, cap: int) -> None:
        self._db, self._cap = db, cap
        self._held: OrderedDict[str, SpaceCache] = OrderedDict()
        self._sizes: dict[str, int] = {}
        self._total = 0
        self._swept: dict[str, tuple[int, int]] = {}
        self._lock = threading.Lock()

    def of(self, state: SpaceState, conn: Connection | None = None) -> SpaceCache:
        """The space's cache, as of this state or a later one."""
        cache = self.peek(state.space)
        if cache is None or not _behind(state, seen := cache.state):
            return self._advance(state)
        if conn is None:
            with self._db.read() as own:
                return self.of(state, own)
        # Either a write has overtaken the caller, or the database has gone back. Only a second look tells which.
        state = spaces.state(conn, state.space)
        if _behind(state, seen):
            self._forget(state.space.id)
        return self._advance(state)

    def within(self, change: Change) -> SpaceCache:
        """The space's cache as of the last commit before this transaction."""
        state = spaces.state_before(change)
        if (cache := self.peek(change.space)) and _behind(state, cache.state):
            self._forget(change.space.id)
        return self._advance(state)

    def peek(self, space: Space) -> SpaceCache | None:
        return self._held.get(space.id)

    def held(self) -> list[SpaceCache]:
        with self._lock:
            return list(self._held.values())

    def changed(self) -> list[SpaceState]:
        """The held spaces in which any process has edited or forgotten something since the last call."""
        held = {cache.state.space.id: cache.state.space for cache in self.held()}
        with self._db.read() as conn:
            found = spaces.counters(conn, held)
            counters = {id_: found.get(id_, (0, 0)) for id_ in held}
            moved = [id_ for id_, now in counters.items() if now != self._swept.get(id_, now)]
            states = [spaces.state(conn, held[id_]) for id_ in moved]
        with self._lock:
            self._swept |= {id_: counters[id_] for id_ in moved if id_ in self._held}
        return states

    def measure(self, cache: SpaceCache) -> None:
        """Count a cache that has grown, and evict the least recently used ones to make room."""
        id_, size = cache.state.space.id, cache.nbytes
        with self._lock:
            if self._held.get(id_) is not cache:
                return
            self._total += size - self._sizes.get(id_, 0)
            self._sizes[id_] = size
            idle = (key for key, other in self._held.items() if other is not cache and not other.loading)
            evicted, over = [], self._total - self._cap
            while over > 0 and (key := next(idle, None)):
                evicted.append(key)
                over -= self._sizes.get(key, 0)
        for key in evicted:
            self._forget(key)

    def _advance(self, state: SpaceState) -> SpaceCache:
        id_ = state.space.id
        with self._lock:
            if new := id_ not in self._held:
                self._held[id_], self._swept[id_] = SpaceCache(state), (state.epoch, state.forgets)
            cache = self._held[id_]
            self._held.move_to_end(id_)
            if not _behind(state, cache.state):
                cache.state = state
        if new:
            self.measure(cache)
        return cache

    def _forget(self, space_id: str) -> None:
        with self._lock:
            self._held.pop(space_id, None)
            self._swept.pop(space_id, None)
            self._total -= self._sizes.pop(space_id, 0)


def _behind(state: SpaceState, other: SpaceState) -> bool:
    return state.version < other.version or state.epoch < other.epoch or state.forgets < other.forgets
