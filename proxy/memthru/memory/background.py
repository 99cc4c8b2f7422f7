"""All background work, in one list: the kinds of queued job, and the chores that run on a timer."""

import asyncio
import time
from functools import partial
from typing import TYPE_CHECKING

from memthru.files.importer import undo_abandoned
from memthru.jobs.worker import Later
from memthru.memory import process
from memthru.memory.jobs import erase_expired
from memthru.notes import Space, now
from memthru.save.extraction.extractor import Extractor
from memthru.save.judge import Judge
from memthru.save.nightly import schedule
from memthru.save.summaries import Summariser
from memthru.store import reclaim, traces, vectors
from memthru.store.database import Database
from memthru.store.jobs import Job

if TYPE_CHECKING:
    from memthru.memory.parts import Memory


def list_work(memory: "Memory") -> None:
    """Give the worker its jobs and chores."""
    db, settings, worker = memory.db, memory.settings, memory.worker
    judge = Judge(db, settings.zone, memory.policy_of)

    async def embed(job: Job) -> bool:
        more = await asyncio.to_thread(memory.recall.embed_pending, job.space)
        if not more and await asyncio.to_thread(memory.recall.awaits_embedder, job.space):
            raise Later(1)
        return await asyncio.to_thread(judge_next, job.space, more) or more

    def judge_next(space: Space, more_to_embed: bool) -> bool:
        """Notes are judged by their vectors. The user's own words have theirs first, so replies may still wait."""
        meaning = memory.recall.meaning_of(space)
        if more_to_embed and meaning:
            with db.read() as conn:
                if any(
                    one.note.source != "replied" or one.embedded
                    for one in vectors.pending(conn, space, meaning.label, 1)
                ):
                    return False
        return judge.judge_pending(space, meaning)

    async def consolidate(job: Job) -> None:
        await memory.space(job.space).nightly.run()

    def queue_nightly_passes() -> None:
        rules = {name: memory.policies.named(name).nightly for name in memory.policies.names}
        schedule.queue_due(db, memory.policies.default.nightly, rules, now(), settings.zone)

    def vacuum_at_night() -> None:
        if not worker.live.requests:
            night = schedule.last_due(memory.policies.default.nightly.at, now(), settings.zone)
            memory.forgetter.vacuum_if_owed(night.timestamp())

    worker.handle("embed", embed, at_once=2)
    worker.handle(
        "extract",
        Extractor(
            db, settings, memory.models, memory.guards, memory.forget_requests, memory.recall.meaning_for
        ),
    )
    worker.handle("summarise", Summariser(db, settings, memory.models, memory.guards))
    worker.handle(schedule.JOB, consolidate, at_once=1)

    worker.every(2, partial(sweep_caches, memory))
    worker.every(2, memory.recall.repack)
    worker.every(2, memory.forgetter.chores)
    worker.every(10, process.give_back_memory)
    if memory.metrics.shared:
        worker.every(2, memory.health.measure_process)
    if settings.role == "requests":
        return
    worker.every(2, partial(erase_expired, db, memory.space))
    worker.every(60, partial(undo_abandoned, db))
    worker.every(60, partial(_expire_traces, db, settings.trace_days))
    worker.every(schedule.CHECK_SECONDS, queue_nightly_passes)
    worker.every(schedule.CHECK_SECONDS, vacuum_at_night)
    worker.every(3600, judge.queue_backlog)
    worker.every(3600, partial(memory.forgetter.expire, memory.policy_of))


def sweep_caches(memory: "Memory") -> None:
    """Let go of what any process has edited or forgotten, in spaces that get no request.

    The guard is read again at once, so that this process knows of the forget even if the database then fails.
    """
    changed = memory.caches.changed()
    for state in changed:
        memory.guards.of(state)
        memory.caches.of(state).drop_outdated()
    memory.recall.let_go(changed)
    if any(state.forgets for state in changed):
        reclaim.drop_statements(memory.db)


def _expire_traces(db: Database, days: float) -> None:
    before = time.time() - days * 86400
    with db.read() as conn:
        expired = traces.any_before(conn, before)
    while expired:
        with db.transaction() as conn:
            expired = traces.expire(conn, before) > 0
