"""The parts of one installation, put together."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Collection, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from typing import TypeVar

from memthru import threads, tokens
from memthru.cache import Caches
from memthru.errors import BadSetting, StoreError
from memthru.files.folders import Folders
from memthru.fingerprints import Fingerprints
from memthru.forget.cleanup import Cleanup
from memthru.forget.forgetter import Forgetter
from memthru.forget.guard import Guards
from memthru.forget.requests import ForgetRequests
from memthru.jobs.worker import Worker
from memthru.memory import ledger, process
from memthru.memory.background import list_work
from memthru.memory.data_folder import fingerprints_for, make_private
from memthru.memory.forgets import Storage
from memthru.memory.handle import Handle
from memthru.memory.health import Health
from memthru.memory.keys import Keys
from memthru.memory.provider_data import ProviderData
from memthru.memory.sessions import Sessions
from memthru.memory.spaces import Spaces
from memthru.memory.tenants import Tenant
from memthru.notes import Space
from memthru.observe.metrics import Metrics
from memthru.observe.spans import Spans
from memthru.policy import Policies, Policy
from memthru.recall.recaller import Recaller
from memthru.save.models import Models
from memthru.save.queue import SaveQueue
from memthru.save.record import Recorder
from memthru.settings import Settings
from memthru.store import spaces
from memthru.store.database import Database
from memthru.store.migrations import migrate
from memthru.upstream import Upstreams

T = TypeVar("T")


class Memory:
    def __init__(
        self, settings: Settings, policies: Policies, db: Database, fingerprints: Fingerprints, serving: bool
    ) -> None:
        self.settings, self.policies, self.db, self.fingerprints = settings, policies, db, fingerprints
        self.upstreams = Upstreams(settings)
        self.caches = Caches(db, settings.index_mb * 2**20)
        self.recall = Recaller(db, self.caches, settings, self.upstreams, serving)
        self.guards = Guards(db, self.caches, fingerprints)
        self.folders = Folders(db, settings, fingerprints, self.guards)
        cleanup = Cleanup(db, self.caches, self.guards, self.recall, self.folders)
        self.forgetter = Forgetter(db, settings, fingerprints, self.guards, cleanup)
        self.forget_requests = ForgetRequests(db, settings.zone, fingerprints, self.recall, self.forgetter)
        self.saves = SaveQueue()
        self.models = Models(settings, self.upstreams, fingerprints, db)
        self.recorder = Recorder(db, self.caches, self.guards, self.models)
        self.worker = Worker(db, self.models.keyring, keyed_only=settings.role == "requests")
        self.metrics, self.spans = Metrics(), Spans()

        # What entrances use, beside `settings` and `space`.
        self.keys = Keys(db, settings, fingerprints)
        self.keyring = self.models.keyring
        self.sessions = Sessions(db, fingerprints, self.keys)
        self.spaces = Spaces(db, settings)
        self.provider = ProviderData(db, self.upstreams)
        self.storage = Storage(db, settings, fingerprints, self.forgetter)
        self.health = Health(
            db,
            settings,
            self.policy_of,
            self.keys,
            self.recall,
            self.saves,
            self.models,
            self.upstreams,
            self.metrics,
        )

        list_work(self)

    def space(self, space: Space, grants: Collection[str] = ()) -> Handle:
        """For a user's view, `grants` names the memories beside it whose notes they may see in a reply."""
        return Handle(self, space, grants)

    def tenant(self, name: str | None) -> Tenant:
        """With None, the lists cover every tenant."""
        return Tenant(
            name,
            self.db,
            self.settings,
            self.policies,
            self.keys,
            self.storage,
            self.space,
            self.fingerprints,
        )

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
        asyncio.get_running_loop().set_default_executor(threads.pool("work"))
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


@contextmanager
def open_memory(settings: Settings, serving: bool = False) -> Iterator[Memory]:
    """`serving` is for a process that answers chats; commands open the same memory beside it."""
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
        ledger.catch_up(memory)
        yield memory
