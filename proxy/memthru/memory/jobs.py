"""A space's background work."""

from dataclasses import dataclass

from memthru.jobs.worker import Worker
from memthru.notes import Space
from memthru.save.queue import SaveQueue
from memthru.store import jobs
from memthru.store.database import Database


@dataclass(frozen=True)
class Jobs:
    _space: Space
    _db: Database
    _saves: SaveQueue
    _worker: Worker

    async def flush(self) -> None:
        """Try the space's jobs now, and return when each has ended or failed."""
        await self._saves.settle(self._space)
        await self._worker.flush(self._space)

    def retry(self) -> int:
        """Queue the space's failed jobs again, and say how many there were."""
        with self._db.write(self._space) as change:
            return jobs.retry_failed(change.conn, self._space)
