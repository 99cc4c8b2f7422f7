"""Running the queued jobs and the periodic chores."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, TypeVar

from memthru.errors import MemthruError, StoreError
from memthru.notes import Space
from memthru.store import jobs
from memthru.store.database import Connection, Database
from memthru.store.jobs import Job

log = logging.getLogger(__name__)

T = TypeVar("T")
Handler = Callable[[Job], Awaitable[bool | None]]
"""Does a job, or a part of it: True means that there is more, and sends the job to the back of the queue."""
Outcome = Literal["done", "more", "later", "failed"]

LEASE = 20.0
BACKOFF = (2.0, 8.0, 30.0, 120.0, 600.0, 1800.0)
"""Seconds before each retry. After the last, the job waits for a person or the next turn."""
_POLL = 1.0
_BREATH = 0.05
# Jobs wait for this long a gap between requests, but only until they are this late. Under steady load they so
# run in few rounds, each of which serves many turns and is in the way of few requests.
_GAP, _LATE = 0.25, 2.0
# A job can queue another, as an extraction queues an embedding. A flush follows that, but not for ever.
_FLUSH_PASSES = 4


class Later(Exception):
    """Raised by a handler whose job cannot be done yet, which is no failure."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class Live:
    """Held while a request is being prepared. Jobs let it go first."""

    def __init__(self) -> None:
        self.requests = 0
        self._ended = 0.0

    def __enter__(self) -> None:
        self.requests += 1

    def __exit__(self, *_: object) -> None:
        self.requests -= 1
        self._ended = time.monotonic()

    @property
    def quiet(self) -> bool:
        return not self.requests and time.monotonic() > self._ended + _GAP

    async def lull(self, seconds: float) -> None:
        """Wait for a gap between requests, or for `seconds`."""
        deadline = time.monotonic() + seconds
        while not self.quiet and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(_BREATH)


@dataclass
class _Lane:
    """One kind of job. Kinds do not wait for each other, and a space takes one place in a lane at most."""

    handler: Handler
    width: int
    running: dict[int, str] = field(default_factory=dict)


class Worker:
    def __init__(
        self, db: Database, keyring: Collection[str], lease: float = LEASE, keyed_only: bool = False
    ) -> None:
        """`keyed_only` leaves to other processes all jobs but those that need a key from the keyring."""
        self.live, self._keyed_only = Live(), keyed_only
        self._db, self._keyring, self._lease = db, keyring, lease
        self._lanes: dict[str, _Lane] = {}
        self._chores: list[tuple[float, Callable[[], object]]] = []
        self._woken = asyncio.Event()
        self._round, self._behind = 0.0, False
        """When the round began, and whether any of its jobs may be left."""

    def handle(self, kind: str, handler: Handler, at_once: int = 8) -> None:
        self._lanes[kind] = _Lane(handler, at_once)

    def every(self, seconds: float, chore: Callable[[], object]) -> None:
        """Run `chore` in a thread when the worker starts, and again `seconds` after each run."""
        self._chores.append((seconds, chore))

    async def run(self) -> None:
        """Work until cancelled. Jobs that are running then go back to the queue."""
        self._woken = self._db.written.listen()
        async with asyncio.TaskGroup() as tasks:
            for seconds, chore in self._chores:
                tasks.create_task(_repeat(seconds, chore))
            await self._dispatch(tasks)

    async def flush(self, space: Space) -> None:
        """Try each of the space's jobs now, and return when each has ended or failed."""
        given_up: set[tuple[int, int]] = set()
        for _ in range(_FLUSH_PASSES):
            due = [
                job
                for job in await self._read(partial(jobs.listed, space=space))
                if job.kind in self._lanes and self._usable(job) and (job.id, job.round) not in given_up
            ]
            if not due:
                return
            for job in due:
                if await self._see_through(job) != "done":
                    given_up.add((job.id, job.round))

    async def _dispatch(self, tasks: asyncio.TaskGroup) -> None:
        """In rounds: wait for a gap between requests, then do all that was due by then."""
        broken = False
        while True:
            if not self._behind:
                await self.live.lull(self._round + _LATE - time.time())
            if not self._behind or self.live.quiet or time.time() > self._round + _LATE:
                self._round = time.time()
            self._woken.clear()
            self._behind = False
            busy = {kind: list(lane.running.values()) for kind, lane in self._lanes.items()}
            try:
                claimed, first = await asyncio.to_thread(self._claim_due, busy, self._round)
            except Exception as error:
                if not broken:
                    log.warning("the job queue cannot be read: %s", error)
                claimed, first, broken = [], math.inf, True
            else:
                broken = False
            for job in claimed:
                self._lanes[job.kind].running[job.id] = job.space.id
                tasks.create_task(self._work(job))
            self._behind |= first <= self._round
            wait = _POLL if self._behind else min(_POLL, first - time.time())
            # A burst of turns wakes the queue once.
            await asyncio.sleep(_BREATH if not claimed else 0)
            with suppress(TimeoutError):
                async with asyncio.timeout(wait):
                    await self._woken.wait()

    def _claim_due(self, busy: dict[str, list[str]], by: float) -> tuple[list[Job], float]:
        """The jobs to start, and when the first job that a lane has room for was or will be due."""
        keys, claimed = list(self._keyring), []
        free = [kind for kind, spaces in busy.items() if len(spaces) < self._lanes[kind].width]
        with self._db.read() as conn:
            firsts = jobs.next_due(conn, free, keys, self._keyed_only)
        if (first := min(firsts.values(), default=math.inf)) > by:
            return [], first
        with self._db.transaction() as conn:
            for kind in (kind for kind, due in firsts.items() if due <= by):
                spaces = busy[kind]
                while len(spaces) < self._lanes[kind].width and (
                    job := jobs.claim(
                        conn,
                        [kind],
                        keys,
                        self._lease,
                        by=by,
                        skip_spaces=spaces,
                        keyed_only=self._keyed_only,
                    )
                ):
                    spaces.append(job.space.id)
                    claimed.append(job)
        return claimed, first

    async def _see_through(self, job: Job) -> Outcome:
        """Run a job to its end, or wait for whoever is running it."""
        waited = False
        while True:
            found = await self._read(partial(jobs.get, job_id=job.id))
            if found is None or not self._usable(found):
                return "done"
            if (found.leased_until or 0) > time.time():
                waited = True
                await asyncio.sleep(_BREATH)
            elif waited and found.error and found.attempts and not found.lease:
                return "failed"
            elif claimed := await self._write(self._claim(found)):
                if (outcome := await self._work(claimed)) != "more":
                    return outcome
            else:
                await asyncio.sleep(_BREATH)

    def _claim(self, job: Job) -> Callable[[Connection], Job | None]:
        return lambda conn: jobs.claim(conn, [job.kind], list(self._keyring), self._lease, job_id=job.id)

    async def _work(self, job: Job) -> Outcome:
        lane = self._lanes[job.kind]
        lane.running[job.id] = job.space.id
        renewal = asyncio.create_task(self._renew(job))
        try:
            more = await lane.handler(job)
        except asyncio.CancelledError:
            await self._record(lambda conn: jobs.release(conn, job), patience=1)
            raise
        except Later as later:
            delay = later.seconds
            await self._record(lambda conn: jobs.release(conn, job, delay))
            return "later"
        except Exception as error:
            await self._fail(job, error)
            return "failed"
        else:
            await self._record(lambda conn: jobs.release(conn, job) if more else jobs.finish(conn, job))
            if more:
                self._round = time.time()
            return "more" if more else "done"
        finally:
            renewal.cancel()
            lane.running.pop(job.id, None)
            self._behind = True
            self._db.written.set()

    async def _fail(self, job: Job, error: Exception) -> None:
        if isinstance(error, MemthruError):
            reason = error.message
            log.warning("the %s job failed on try %d: %s", job.kind, job.attempts, error)
        else:
            # Another library's message may quote what it was given.
            reason = f"an unexpected {type(error).__name__}; see the log"
            log.error("the %s job failed on try %d", job.kind, job.attempts, exc_info=error)
        retry_in = BACKOFF[job.attempts - 1] if job.attempts <= len(BACKOFF) else None
        await self._record(lambda conn: jobs.fail(conn, job, reason, retry_in))

    async def _renew(self, job: Job) -> None:
        while True:
            await asyncio.sleep(self._lease / 4)
            await self._record(lambda conn: jobs.renew(conn, job, self._lease))

    async def _record(self, write: Callable[[Connection], object], patience: float = LEASE / 2) -> None:
        """If the database is down, the lease runs out and the job is done again."""
        try:
            await self._write(write, patience)
        except StoreError as error:
            log.warning("a job's state was not recorded: %s", error)

    async def _write(self, write: Callable[[Connection], T], patience: float = LEASE / 2) -> T:
        def transact() -> T:
            with self._db.transaction(patience) as conn:
                return write(conn)

        return await asyncio.to_thread(transact)

    async def _read(self, read: Callable[[Connection], T]) -> T:
        def look() -> T:
            with self._db.read() as conn:
                return read(conn)

        return await asyncio.to_thread(look)

    def _usable(self, job: Job) -> bool:
        return job.credential is None or job.credential in self._keyring


async def _repeat(seconds: float, chore: Callable[[], object]) -> None:
    failing = False
    while True:
        try:
            await asyncio.to_thread(chore)
        except Exception:
            if not failing:
                log.exception("the chore %s failed", getattr(chore, "__name__", type(chore).__name__))
            failing = True
        else:
            failing = False
        await asyncio.sleep(seconds)
