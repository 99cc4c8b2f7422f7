"""What follows a deletion's commit: the copies outside the database, then the bytes inside it."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Protocol

from memthru.cache import Caches
from memthru.errors import StoreError
from memthru.forget.guard import Guards
from memthru.notes import Space
from memthru.recall.recaller import Recaller
from memthru.store import erasures, spaces
from memthru.store.database import Database
from memthru.store.reclaim import Reclaimed, drop_statements, reclaim

log = logging.getLogger(__name__)

_RETRY_SECONDS = 20.0


class SyncedCopies(Protocol):
    """The Markdown folders, which are the only copies of notes' text outside the database and the cache."""

    def rewrite(self, space: Space) -> None: ...


class Cleanup:
    """The work is owed in the database, so one pass serves every forget before it, from any process."""

    def __init__(
        self, db: Database, caches: Caches, guards: Guards, recall: Recaller, folders: SyncedCopies
    ) -> None:
        self._db, self._caches, self._guards, self._recall = db, caches, guards, recall
        self._folders = folders
        self._one_at_a_time = threading.Lock()
        self._reclaimed: set[str] = set()
        self._retry_at = 0.0

    def refresh(self, space: Space) -> None:
        """Drop the cached text, and read the guard again, so that it is known even if the database then fails."""
        with self._db.read() as conn:
            state = spaces.state(conn, space)
            self._guards.of(state, conn)
            self._caches.of(state, conn).drop_outdated()

    def tell(self, space: Space) -> bool:
        """Have everything that keeps a copy of the space's notes bring it up to date. False if one could not."""
        return all([_tried(self.refresh, space), _tried(self._folders.rewrite, space)])

    def run(self) -> tuple[str, ...]:
        """Do what is owed now, and return what could not be reached yet."""
        with self._db.read() as conn:
            mine = erasures.owed_cleanups(conn).keys()
        if not mine:
            return ()
        with self._one_at_a_time:
            with self._db.read() as conn:
                owed = erasures.owed_cleanups(conn)
                states = [spaces.by_id(conn, space_id) for space_id in set(owed.values())]
            if mine.isdisjoint(owed):
                return ()
            behind = {state.space.id for state in states if state and not self._outside(state.space)}
            drop_statements(self._db)
            bytes_ = self._bytes(set(owed))
            settled = [id_ for id_, space_id in owed.items() if bytes_.done and space_id not in behind]
            self._retry_at = time.monotonic() + _RETRY_SECONDS * (len(settled) < len(owed))
            with self._db.transaction() as conn:
                erasures.settle_cleanups(conn, settled)
            self._reclaimed -= set(settled)
            return bytes_.missed

    def resume(self) -> None:
        """For the chores: what a crash, an edit or a failed try has left."""
        if time.monotonic() >= self._retry_at and not self._one_at_a_time.locked():
            self.run()

    def _outside(self, space: Space) -> bool:
        erased = _tried(self._recall.erase, space)
        return self.tell(space) and erased

    def _bytes(self, owed: set[str]) -> Reclaimed:
        # On PostgreSQL this locks out readers, so it is left to `memthru scrub`.
        if self._db.path is None or owed <= self._reclaimed:
            return Reclaimed(True)
        try:
            outcome = reclaim(self._db)
        except StoreError as error:
            log.warning("the bytes of forgotten rows are not reclaimed yet: %s", error)
            return Reclaimed(False, (), (f"the database's old pages, for now ({error.message})",))
        if outcome.done:
            self._reclaimed |= owed
        return outcome


def _tried(step: Callable[[Space], object], space: Space) -> bool:
    try:
        step(space)
    except Exception:
        log.exception("a copy of forgotten notes could not be removed; it will be tried again")
        return False
    return True
