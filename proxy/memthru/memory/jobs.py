"""A space's background work."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from memthru.errors import NotFound
from memthru.jobs.worker import Worker
from memthru.notes import Space
from memthru.save.queue import SaveQueue
from memthru.store import jobs, notes, spaces
from memthru.store.database import Database

if TYPE_CHECKING:
    from memthru.memory.handle import Handle

_EXPIRED_AT_ONCE = 500


@dataclass(frozen=True)
class Jobs:
    _space: Space
    _db: Database
    _saves: SaveQueue
    _worker: Worker
    _open: "Callable[[Space], Handle]"

    async def flush(self) -> None:
        """Try the space's jobs now, and return when each has ended or failed."""
        await self._saves.settle(self._space)
        await asyncio.to_thread(erase_expired, self._db, self._open, self._space)
        await self._worker.flush(self._space)

    def retry(self) -> int:
        """Queue the space's failed jobs again, and say how many there were."""
        with self._db.write(self._space) as change:
            return jobs.retry_failed(change.conn, self._space)


def erase_expired(db: Database, open_space: "Callable[[Space], Handle]", space: Space | None = None) -> None:
    """Erase the notes whose time has passed, in one space or in all. They have read as hidden since then."""
    with db.read() as conn:
        due = [
            (spaces.by_id(conn, key), ids)
            for key, ids in notes.expired(conn, space, _EXPIRED_AT_ONCE).items()
        ]
    for state, ids in due:
        # Another replica may have been first.
        with suppress(NotFound):
            if state:
                open_space(state.space).forgets.forget(ids=ids, confirm=True)
