"""The parts of one installation, put together, and its background work, listed by hand."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from functools import partial
from typing import TypeVar

from memthru import tokens
from memthru.errors import BadSetting, StoreError
from memthru.files.folders import Folders
from memthru.files.importing import undo_abandoned
from memthru.fingerprints import Fingerprints
from memthru.forget.forgetter import Forgetter
from memthru.forget.guard import Guards
from memthru.jobs.worker import Later, Worker
from memthru.memory import nightly, process
from memthru.memory.additions import Additions
from memthru.memory.data_folder import fingerprints_for, make_private
from memthru.memory.forgets import Storage
from memthru.memory.handle import Handle
from memthru.memory.health import Health
from memthru.memory.keys import Keys
from memthru.memory.sessions import Sessions
from memthru.memory.spaces import Spaces
from memthru.notes import Space
from memthru.observe.metrics import Metrics
from memthru.observe.spans import Spans
from memthru.policy import Policies, Policy
from memthru.recall.recaller import Recaller
from memthru.save.extraction import Extractor
from memthru.save.models import Models
from memthru.save.queue import PendingSaves
from memthru.save.record import Recorder
from memthru.save.summaries import Summariser
from memthru.settings import Settings
from memthru.store import spaces, traces
from memthru.store.database import Database
from memthru.store.jobs import Job
from memthru.store.migrations import migrate
from memthru.upstream import Upstreams

T = TypeVar("T")


class Memory:
    def __init__(
        self, settings: Settings, policies: Policies, db: Database, fingerprints: Fingerprints, serving: bool
    ) -> None:
        self.settings, self.policies, self.db, self.fingerprints = settings, policies, db, fingerprints
        self.upstreams = Upstreams(settings)
        self.recall = Recaller(db, settings, self.upstreams, serving)
        self.additions = Additions(db)
        self.guards = Guards(db, fingerprints)
        self.forgetter = Forgetter(db, settings, fingerprints, self.recall, self.guards)
        self.recorder = Recorder(db, fingerprints, self.guards)
        self.saves = PendingSaves(threads=2 if db.path else 8)
        self.models = Models(settings, self.upstreams, fingerprints, db)
        self.worker = Worker(db, self.models.keyring)
        self.folders = Folders(db, settings, fingerprints, self.guards)
        self.metrics, self.spans = Metrics(), Spans()

        # What entrances use, beside `settings` and `space`.
        self.keys = Keys(db, settings, fingerprints)
        self.sessions = Sessions(db, fingerprints, self.keys)
        self.spaces = Spaces(db, settings)
        self.storage = Storage(db, settings, fingerprints, self.forgetter)
        self.health = Health(
            db, self.policy_of, self.keys, self.recall, self.saves, self.models, self.upstreams, self.metrics
        )

        self.forgetter.on_erase(self.additions.drop)
        self.forgetter.on_erase(self.recorder.erased)
        self.forgetter.on_erase(self.folders.rewrite)
        self.worker.handle("embed", self._embed, at_once=2)
        self.worker.handle("extract", Extractor(db, settings, self.models, self.guards))
        self.worker.handle("summarise", Summariser(db, settings, self.models, self.guards))
        self.worker.every(2, self.recall.sweep)
        self.worker.every(2, self.additions.sweep)
        self.worker.every(2, self.forgetter.chores)
        self.worker.every(3600, partial(self.forgetter.expire, self.policy_of))
        self.worker.every(60, partial(undo_abandoned, db))
        self.worker.every(60, self._expire_traces)
        self.worker.every(10, process.give_back_memory)
        nightly.install(self)

    def space(self, space: Space) -> Handle:
        return Handle(self, space)

    def complete(self, work: Awaitable[T]) -> T:
        """For a command, which has no event loop: run an operation that calls a model, and hang up."""

        async def closing() -> T:
            try:
                return await work
            finally:
                await self.upstreams.aclose()

        return asyncio.run(closing())

    def policy_of(self, space: Space) -> Policy:
        with self.db.read() as conn:
            return self.policies.for_space(spaces.state(conn, space).chosen)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Load the embedder and work on the queue for as long as this is open."""
        loop = asyncio.get_running_loop()
        # Threads mostly wait here, on a lock or a VACUUM, so there are more of them than cores.
        loop.set_default_executor(ThreadPoolExecutor(64, thread_name_prefix="work"))
        self.recall.start()
        tasks = [asyncio.create_task(self.worker.run()), asyncio.create_task(asyncio.to_thread(self._warm))]
        try:
            yield
        finally:
            await self.saves.aclose()
            for task in tasks:
                task.cancel()
                with suppress(asyncio.CancelledError):
                    await task
            await self.upstreams.aclose()

    def _warm(self) -> None:
        tokens.load()
        self.upstreams.warm()
        self.recall.await_embedder()
        process.give_back_memory()

    async def _embed(self, job: Job) -> bool:
        if self.recall.embedder_state == "loading":
            raise Later(1)
        return await asyncio.to_thread(self.recall.embed_pending, job.space)

    def _expire_traces(self) -> None:
        before = time.time() - self.settings.trace_days * 86400
        with self.db.read() as conn:
            expired = traces.any_before(conn, before)
        while expired:
            with self.db.transaction() as conn:
                expired = traces.expire(conn, before) > 0


@contextmanager
def open_memory(settings: Settings, serving: bool = False) -> Iterator[Memory]:
    """`serving` is for the one process that answers chats; commands open the same memory beside it."""
    policies = Policies(settings.policy, settings.policy_dir)
    for name, alias in settings.aliases.items():
        if alias.policy and alias.policy not in policies.names:
            raise BadSetting(f"aliases.{name}.policy: use one of {', '.join(policies.names)}")
    url = settings.database_url.get_secret_value() if settings.database_url else None
    if url and not settings.secret:
        raise BadSetting(
            "MEMTHRU_SECRET is required with PostgreSQL; give every replica the same long random string"
        )
    if not url:
        make_private(settings.data)
    with ExitStack() as stack:
        db = Database(settings.data, url)
        stack.callback(db.close)
        try:
            migrate(db)
            fingerprints = fingerprints_for(settings, db)
        except StoreError as error:
            fix = "check MEMTHRU_DATABASE_URL" if url else f"check {db.path}, or restore a backup"
            raise StoreError(f"{error.message}; {fix}") from None
        memory = Memory(settings, policies, db, fingerprints, serving)
        stack.callback(memory.spans.close)
        stack.callback(memory.upstreams.close)
        stack.callback(memory.recall.close)
        yield memory
