"""The job worker, on both databases."""

import asyncio
import time
from contextlib import asynccontextmanager, suppress

from memthru.errors import UpstreamError
from memthru.jobs import worker as worker_module
from memthru.jobs.worker import Later, Worker
from memthru.notes import Space
from memthru.store import jobs

ADA, BO = Space(user="ada"), Space(user="bo")


def queue(memory, space, kind="slow", key="", **more):
    with memory.db.write(space) as change:
        jobs.enqueue(change.conn, space, kind, key, **more)


def queued(memory, space):
    with memory.db.read() as conn:
        return jobs.listed(conn, space)


async def until(check):
    async with asyncio.timeout(60):
        while not check():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


@asynccontextmanager
async def running(worker):
    task = asyncio.create_task(worker.run())
    try:
        yield
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


def worker_with(memory, keyring=(), lease=20, **handlers):
    worker = Worker(memory.db, keyring, lease)
    for kind, handler in handlers.items():
        worker.handle(kind, handler)
    return worker


def test_a_stalled_job_holds_up_neither_another_kind_nor_another_space_and_returns_at_a_stop(memory):
    done = []

    async def work(job):
        if (job.space, job.kind) == (ADA, "slow"):
            await asyncio.Event().wait()
        done.append((job.space, job.kind))

    async def story():
        async with running(worker_with(memory, slow=work, quick=work)):
            await until(lambda: len(done) == 2 and not queued(memory, BO) and len(queued(memory, ADA)) == 20)

    for key in range(20):
        queue(memory, ADA, key=str(key))
    queue(memory, ADA, "quick")
    queue(memory, BO)
    asyncio.run(story())
    assert set(done) == {(ADA, "quick"), (BO, "slow")}
    assert {(job.lease, job.error) for job in queued(memory, ADA)} == {(None, None)}


def test_a_failing_job_is_retried_with_backoff_and_then_waits_visibly(memory, monkeypatch):
    monkeypatch.setattr(worker_module, "BACKOFF", (0.01, 0.01))

    async def fail(job):
        raise ValueError("my locker code is 739154")

    async def story():
        async with running(worker_with(memory, slow=fail)):
            await until(lambda: queued(memory, ADA)[0].failed)

    queue(memory, ADA)
    asyncio.run(story())
    [job] = queued(memory, ADA)
    assert (job.attempts, job.error) == (3, "an unexpected ValueError; see the log")


def test_flush_tries_each_job_once_and_leaves_those_that_wait(memory):
    calls = []

    async def work(job):
        calls.append(job.key)
        if job.key == "fails":
            raise UpstreamError("the upstream is down")
        if job.key == "later":
            raise Later(60)
        return calls.count("long") < 3 and job.key == "long"

    for key in ("fails", "later", "long"):
        queue(memory, ADA, key=key, delay=3600)
    queue(memory, ADA, key="mine", credential="held")
    queue(memory, ADA, key="theirs", credential="not held")
    asyncio.run(worker_with(memory, {"held"}, slow=work).flush(ADA))
    assert calls == ["fails", "later", "long", "long", "long", "mine"]
    left = {job.key: job.error for job in queued(memory, ADA)}
    assert left == {"fails": "the upstream is down", "later": None, "theirs": None}


def test_a_dead_replicas_job_is_taken_over(memory):
    done = []

    async def work(job):
        done.append(time.time())

    async def story():
        async with running(worker_with(memory, slow=work)):
            await until(lambda: done)

    queue(memory, ADA)
    with memory.db.transaction() as conn:
        abandoned = jobs.claim(conn, ["slow"], (), 0.3)
    asyncio.run(story())
    assert done[0] >= abandoned.leased_until
    assert worker_module.LEASE < 60


def test_a_living_replica_keeps_its_job_past_the_lease_and_flush_waits_for_it(memory):
    runs = []

    async def work(job):
        runs.append(job.id)
        await until(lambda: queued(memory, ADA)[0].leased_until > job.leased_until)

    async def story():
        async with running(worker_with(memory, lease=4, slow=work)):
            await until(lambda: runs)
            await worker_with(memory, slow=work).flush(ADA)
            assert queued(memory, ADA) == []

    queue(memory, ADA)
    asyncio.run(story())
    assert len(runs) == 1


def test_a_failing_chore_runs_again(memory):
    runs = []

    def chore():
        runs.append(1)
        raise OSError

    async def story():
        worker = worker_with(memory)
        worker.every(0.01, chore)
        async with running(worker):
            await until(lambda: len(runs) >= 3)

    asyncio.run(story())
    assert len(runs) >= 3


def test_jobs_wait_for_a_gap_between_requests_but_not_for_ever(memory, monkeypatch):
    done = []

    async def note(job):
        done.append(job.key)

    async def story():
        worker = worker_with(memory, slow=note)
        queue(memory, ADA, key="first")
        monkeypatch.setattr(worker_module, "_LATE", 1000)
        async with running(worker):
            await until(lambda: done == ["first"])
            await until(lambda: not queued(memory, ADA))
            with worker.live:
                await asyncio.sleep(0.1)
                queue(memory, ADA, key="second")
                memory.db.written.set()
                await asyncio.sleep(0.3)
                assert done == ["first"]
            monkeypatch.setattr(worker_module, "_LATE", 0.2)
            await until(lambda: done == ["first", "second"])
            with worker.live:
                for number in range(20):
                    queue(memory, ADA, key=str(number))
                await until(lambda: len(done) == 22)

    asyncio.run(story())
