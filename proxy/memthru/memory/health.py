"""How memory is doing: the embedder, the jobs, and whatever needs a person's attention."""

import time
from dataclasses import dataclass, field
from typing import Literal

from memthru.errors import StoreError
from memthru.memory import pooled_users
from memthru.memory.choices import PolicyOf
from memthru.memory.keys import Keys
from memthru.memory.notes import Pins
from memthru.notes import Space
from memthru.observe.metrics import Metrics
from memthru.recall.recaller import Recaller
from memthru.save import limits
from memthru.save.models import Models
from memthru.save.queue import SaveQueue
from memthru.settings import Settings
from memthru.store import health, jobs, notes, spaces, traces, usage
from memthru.store.database import Connection, Database
from memthru.upstream import Upstreams
from memthru.upstream.routing import unknown_window

_REPLIES = 10
_AT_CAP = {
    "storage": "users whose memory is full (MEMTHRU_MAX_USER_MB)",
    "tokens": "users whose allowance for today is spent (MEMTHRU_EXTRACT_TOKENS_PER_DAY)",
}


@dataclass(frozen=True)
class JobCounts:
    """`waiting` jobs need the key of a client's next request. `failed` ones failed on their last try."""

    pending: int
    waiting: int
    failed: int


@dataclass(frozen=True)
class Tokens:
    """`saved` by trimming, and `spent` on memthru's own model calls."""

    saved: int
    spent: int


@dataclass(frozen=True)
class Cap:
    """A `limit` of 0 is none."""

    used: int
    limit: int


@dataclass(frozen=True)
class Status:
    embedder: Literal["ready", "loading", "missing", "none"]
    jobs: JobCounts
    failures: list[health.Failure]
    tokens: Tokens
    warnings: list[str]
    """What is broken comes before advice, since a banner has room for only the first few."""
    caps: dict[str, Cap] = field(default_factory=dict)
    """Of one user: `bytes` in all their personas, and `extract_tokens` today."""
    unembedded: int = 0
    """Notes that wait for the embedder, and are found by keyword alone meanwhile."""


@dataclass(frozen=True)
class Health:
    _db: Database
    _settings: Settings
    _policy_of: PolicyOf
    _keys: Keys
    _recall: Recaller
    _saves: SaveQueue
    _models: Models
    _upstreams: Upstreams
    _metrics: Metrics

    @property
    def embedder(self) -> str:
        """ready, loading, missing or none."""
        return self._recall.embedder_state

    def load_embedder(self) -> str | None:
        """Load every embedder that the settings may need, and say what went wrong if anything did."""
        self._recall.load_embedder(multilingual="yes")
        return self._recall.embedder_problem

    def status(self, tenant: str | None = None, space: Space | None = None) -> Status:
        """Of a space, or summed over a tenant's or all. It answers with the database down too."""
        embedder = self._recall.embedder_state
        warnings = self._recall.warnings
        warnings += self._saves.warnings(space) if space else []
        whose = health.owned(tenant, space)
        caps: dict[str, Cap] = {}
        unembedded = 0
        try:
            with self._db.read() as conn:
                counts = health.job_counts(conn, whose, list(self._models.keyring))
                failed, tokens = health.failures(conn, whose), health.tokens(conn, whose)
                caps, reached = self._caps(conn, space) if space else ({}, self._at_caps(conn, tenant))
                state = spaces.state(conn, space) if space else None
            unembedded = self._recall.unembedded(tenant, space)
            if self._recall.is_behind(state) if state else unembedded >= spaces.MANY_UNEMBEDDED:
                warnings.append(
                    f"{unembedded:,} notes wait to be embedded, and are found by keyword alone until then"
                )
            warnings += reached
            warnings += dict.fromkeys(f"the {job.kind} job failed: {job.error}" for job in failed)
            if space and (shared := pooled_users.sign(self._db, space, self._policy_of(space))):
                warnings.append(f"{shared}; {pooled_users.FIX}")
            warnings += self._unknown_windows(tenant, space)
        except StoreError as error:
            warnings.insert(
                0, f"{error.message}; nothing is being remembered, and the counts here are unknown"
            )
            counts, failed, tokens = {"pending": 0, "waiting": 0, "failed": 0}, [], {"saved": 0, "spent": 0}
        return Status(embedder, JobCounts(**counts), failed, Tokens(**tokens), warnings, caps, unembedded)

    def store_answers(self) -> bool:
        try:
            with self._db.read() as conn:
                health.ping(conn)
        except StoreError:
            return False
        return True

    def metrics(self) -> bytes:
        """Prometheus's text. With the database down, the queue shows as it was last seen."""
        try:
            with self._db.read() as conn:
                backlog = jobs.backlog(conn, None, self._models.keyring)
                self._metrics.caps(limits.reached(conn, self._settings, None))
            unembedded = self._recall.unembedded()
        except StoreError:
            reachable = False
        else:
            reachable = True
            age = max(time.time() - backlog.oldest, 0) if backlog.oldest else 0
            self._metrics.queue(backlog.pending, backlog.waiting, backlog.failed, age, unembedded)
        self._metrics.database(reachable)
        self.measure_process()
        return self._metrics.text()

    def measure_process(self) -> None:
        held = self._recall.indexes.held()
        self._metrics.process(
            len(held), sum(index.nbytes for index in held), self.embedder in ("ready", "none")
        )

    def record_sharing(self, space: Space) -> None:
        """Note that several of an app's users have reached one space."""
        pooled_users.record(self._db, space)

    def _caps(self, conn: Connection, space: Space) -> tuple[dict[str, Cap], list[str]]:
        state = spaces.state(conn, space)
        most = limits.Limits.of(self._settings, state.tenant)
        spent = sum(tokens for _, tokens in usage.charged_today(conn, space.tenant, space.user, 0))
        warnings = [limits.no_room(most.bytes)] * most.full(state.user_bytes)
        warnings += [limits.no_tokens(most.tokens)] * (0 < most.tokens <= spent)
        warnings += Pins.of(notes.pins(conn, space), self._policy_of(space)).warnings
        return {
            "bytes": Cap(state.user_bytes, most.bytes),
            "extract_tokens": Cap(spent, most.tokens),
        }, warnings

    def _at_caps(self, conn: Connection, tenant: str | None) -> list[str]:
        reached = limits.reached(conn, self._settings, tenant)
        return [f"{_AT_CAP[cap]}: {users:,}" for cap, users in reached.items() if users]

    def _unknown_windows(self, tenant: str | None, space: Space | None) -> list[str]:
        """A model's name is its caller's own words, so with keys a space hears only of those that it asked for."""
        if (tenant is None and space is None) or not self._keys.required():
            return self._upstreams.warnings
        with self._db.read() as conn:
            asked = {trace.model for trace in traces.latest(conn, space, 0, _REPLIES)} if space else set()
        routes = (self._upstreams.route(model) for model in asked)
        return sorted(
            {unknown_window(to.model) for to in routes if to.model and not (to.window or to.is_echo)}
        )
