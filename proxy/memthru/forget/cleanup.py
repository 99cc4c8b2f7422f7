"""What follows a deletion's commit: the copies outside the database, then the bytes inside it."""

import logging
import math
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from cachetools import TTLCache

from memthru.cache import Caches
from memthru.errors import StoreError
from memthru.forget import remnants
from memthru.forget.guard import Guards
from memthru.forget.remnants import Pieces
from memthru.notes import Space
from memthru.recall.recaller import Recaller
from memthru.store import erasures, spaces
from memthru.store.database import Change, Connection, Database
from memthru.store.reclaim import (
    Reclaimed,
    drop_statements,
    empty_log,
    owe_vacuum,
    reclaim,
    vacuum_owed_since,
)

log = logging.getLogger(__name__)

_RETRY_SECONDS, _OTHERS_SECONDS, _PIECES_SECONDS = 20.0, 10.0, 300.0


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
        self._pieces: TTLCache[str, Pieces | None] = TTLCache(math.inf, _PIECES_SECONDS)
        """For each cleanup that this process owes, what to search the files for."""
        self._pieces_lock = threading.Lock()
        self._seen_at: dict[str, float] | None = None
        """When the chores first saw each cleanup that another process owes."""

    def owe(self, change: Change, pieces: Pieces | None) -> None:
        """In the deletion's transaction. Without pieces to search for, the whole database is rewritten."""
        id_ = erasures.owe_cleanup(change)
        with self._pieces_lock:
            self._pieces[id_] = pieces

    def refresh(self, space: Space) -> None:
        """Drop the cached text, and read the guard again, so that it is known even if the database then fails."""
        with self._db.read() as conn:
            state = spaces.state(conn, space)
            self._guards.of(state, conn)
            self._caches.of(state, conn).drop_outdated()

    def tell(self, space: Space) -> bool:
        """Have everything that keeps a copy of the space's notes bring it up to date. False if one could not."""
        return all([_tried(self.refresh, space), _tried(self._folders.rewrite, space)])

    def run(self, others_too: bool = False) -> tuple[str, ...]:
        """Do what is owed now, and return what could not be reached yet."""
        with self._db.read() as conn:
            mine = self._owed(conn, others_too).keys()
        if not mine:
            return ()
        with self._one_at_a_time:
            with self._db.read() as conn:
                owed = self._owed(conn, others_too)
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
        now = time.monotonic()
        with self._db.read() as conn:
            owed = erasures.owed_cleanups(conn)
        with self._pieces_lock:
            self._pieces.expire()
            foreign = owed.keys() - self._pieces.keys() - self._reclaimed
        # A command beside the server knows what to search for, so it gets a moment to finish its own.
        seen = dict.fromkeys(foreign, -math.inf) if self._seen_at is None else self._seen_at
        self._seen_at = {id_: seen.get(id_, now) for id_ in foreign}
        waits = any(now < since + _OTHERS_SECONDS for since in self._seen_at.values())
        if owed and not waits and now >= self._retry_at and not self._one_at_a_time.locked():
            self.run(others_too=True)

    def vacuum_if_owed(self, before: float) -> None:
        """For a quiet hour: do the VACUUM that forgets from before then could leave."""
        with self._db.read() as conn:
            since = vacuum_owed_since(conn)
        if since is not None and since < before:
            with self._one_at_a_time:
                reclaim(self._db)

    def _owed(self, conn: Connection, others_too: bool) -> dict[str, str]:
        """A server leaves another process's to that one, which can spare the VACUUM, or else to its own chores."""
        owed = erasures.owed_cleanups(conn)
        if others_too or self._seen_at is None:
            return owed
        with self._pieces_lock:
            return {
                id_: space for id_, space in owed.items() if id_ in self._pieces or id_ in self._reclaimed
            }

    def _outside(self, space: Space) -> bool:
        erased = _tried(self._recall.erase, space)
        return self.tell(space) and erased

    def _bytes(self, owed: set[str]) -> Reclaimed:
        with self._pieces_lock:
            pieces = [self._pieces.get(id_) for id_ in owed - self._reclaimed]
            self._pieces.update(dict.fromkeys(owed))  # They are this process's to finish, and hold no text.
        # On PostgreSQL this locks out readers, so it is left to `memthru scrub`.
        if self._db.path is None or owed <= self._reclaimed:
            return Reclaimed(True)
        try:
            outcome = self._searched(self._db.path, pieces) or reclaim(self._db)
        except StoreError as error:
            log.warning("the bytes of forgotten rows are not reclaimed yet: %s", error)
            return Reclaimed(False, (), (f"the database's old pages, for now ({error.message})",))
        if outcome.done:
            self._reclaimed |= owed
        return outcome

    def _searched(self, path: Path, pieces: list[Pieces | None]) -> Reclaimed | None:
        """Spare the VACUUM if a search of the files finds nothing of the erased text. None if it is needed."""
        if None in pieces or path.stat().st_size <= remnants.SMALL_STORE:
            return None
        outcome = empty_log(self._db)
        if outcome.done and remnants.any_left(self._db, frozenset().union(*filter(None, pieces))):
            return None
        # No search finds what is left of a vector.
        with self._db.transaction() as conn:
            owe_vacuum(conn)
        return outcome


def _tried(step: Callable[[Space], object], space: Space) -> bool:
    try:
        step(space)
    except Exception:
        log.exception("a copy of forgotten notes could not be removed; it will be tried again")
        return False
    return True
