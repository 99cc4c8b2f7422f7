"""The durable queue. A job holds ids, never text; it is claimed with a lease and visible when it fails."""

import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Double, Executable, Row, Select, bindparam, case, func, select

from memthru.notes import Space
from memthru.store.database import Connection, insert_for
from memthru.store.tables import jobs, spaces


@dataclass(frozen=True, slots=True)
class Job:
    id: int
    space: Space
    kind: str
    key: str
    payload: dict[str, Any]
    credential: str | None
    round: int
    attempts: int
    """Tries that have begun, the running one included."""
    failed: bool
    error: str | None
    run_at: float
    lease: str | None
    leased_until: float | None
    created_at: float


@dataclass(frozen=True, slots=True)
class Backlog:
    pending: int
    waiting: int
    """Jobs that need a client's key which this process does not hold."""
    failed: int
    oldest: float | None
    """When the oldest pending job was queued."""


_JOBS = select(jobs, spaces.c.tenant, spaces.c.user, spaces.c.persona).join(
    spaces, spaces.c.id == jobs.c.space
)
_BY_ID = _JOBS.where(jobs.c.id == bindparam("job"))
_OF_SPACE = _JOBS.where(jobs.c.space == bindparam("space")).order_by(jobs.c.id)
_LEASE = jobs.update().where(jobs.c.id == bindparam("job")).values(attempts=jobs.c.attempts + 1)
_HELD = (jobs.c.id == bindparam("job")) & (jobs.c.lease == bindparam("holder"))
_CHANGE = jobs.update().where(_HELD)
_FINISH = jobs.delete().where(_HELD, jobs.c.round == bindparam("ran"))
_NOW = bindparam("now", type_=Double)
_AGAIN = _CHANGE.values(created_at=_NOW, run_at=case((jobs.c.run_at < _NOW, _NOW), else_=jobs.c.run_at))
_UNLEASED = {"lease": None, "leased_until": None}


def _job(row: Row[Any]) -> Job:
    columns = row._asdict()
    values = {name: columns[name] for name in Job.__slots__}
    values.update(space=Space(row.tenant, row.user, row.persona), payload=row.payload or {})
    return Job(**values)


@cache
def _enqueue(dialect: str) -> Executable:
    insert = insert_for(dialect, jobs)
    fresh = {name: insert.excluded[name] for name in ("payload", "credential", "failed")}
    # Otherwise a space that is written to all the time would never reach the front of the queue.
    keeps_place = (insert.excluded.run_at <= insert.excluded.created_at) & (
        jobs.c.run_at < insert.excluded.run_at
    )
    run_at = case((keeps_place, jobs.c.run_at), else_=insert.excluded.run_at)
    again = fresh | {"run_at": run_at, "round": jobs.c.round + 1, "attempts": 0}
    statement: Executable = insert.on_conflict_do_update(index_elements=["space", "kind", "key"], set_=again)
    return statement


def enqueue(
    conn: Connection,
    space: Space,
    kind: str,
    key: str = "",
    *,
    payload: dict[str, Any] | None = None,
    credential: str | None = None,
    delay: float = 0,
) -> None:
    """Queue a job. One with the same kind and key is replaced; if it is running, it runs again.

    A delay puts it off. Without one, it keeps its place in the queue.
    """
    now = time.time()
    row = {"space": space.id, "kind": kind, "key": key, "payload": payload, "credential": credential}
    conn.execute(
        _enqueue(conn.dialect.name), row | {"failed": False, "run_at": now + delay, "created_at": now}
    )


def _usable(credentials: Collection[str]) -> ColumnElement[bool]:
    return jobs.c.credential.is_(None) | jobs.c.credential.in_(list(credentials))


def _free(kind: ColumnElement[bool], keyed_only: bool) -> list[ColumnElement[bool]]:
    keyed = jobs.c.credential.in_(bindparam("credentials", expanding=True))
    unleased = jobs.c.leased_until.is_(None) | (jobs.c.leased_until < bindparam("now"))
    return [kind, keyed if keyed_only else jobs.c.credential.is_(None) | keyed, unleased]


@cache
def _firsts(kinds: tuple[str, ...], keyed_only: bool) -> Executable:
    """Kind by kind, so that each reads only the start of its own part of the index."""
    free = (
        select(jobs.c.run_at).where(~jobs.c.failed, *_free(jobs.c.kind == kind, keyed_only)) for kind in kinds
    )
    return select(*(query.order_by(jobs.c.run_at).limit(1).scalar_subquery() for query in free))


def next_due(
    conn: Connection, kinds: Collection[str], credentials: Collection[str], keyed_only: bool = False
) -> dict[str, float]:
    """When the first job of each kind that this process could claim is due. A read, so it is cheap to poll."""
    asked = {"credentials": list(credentials), "now": time.time()}
    found = conn.execute(_firsts(tuple(kinds), keyed_only), asked).one() if kinds else ()
    return {kind: first for kind, first in zip(kinds, found, strict=True) if first is not None}


@cache
def _claimable(kinds: tuple[str, ...], keyed_only: bool, by_id: bool) -> Executable:
    due = [
        ~jobs.c.failed,
        jobs.c.run_at <= bindparam("by"),
        jobs.c.space.not_in(bindparam("skip", expanding=True)),
    ]
    wanted = [jobs.c.id == bindparam("job")] if by_id else due
    first = select(jobs.c.id).where(*wanted, *_free(jobs.c.kind.in_(kinds), keyed_only))
    return first.order_by(jobs.c.run_at).limit(1).with_for_update(skip_locked=True)


def claim(
    conn: Connection,
    kinds: Collection[str],
    credentials: Collection[str],
    seconds: float,
    *,
    job_id: int | None = None,
    by: float | None = None,
    skip_spaces: Collection[str] = (),
    keyed_only: bool = False,
) -> Job | None:
    """Lease the job that has been due longest, now or `by` then; or the given one, due or not, failed or not."""
    now = time.time()
    asked = {
        "credentials": list(credentials),
        "now": now,
        "job": job_id,
        "by": by or now,
        "skip": list(skip_spaces),
    }
    found = conn.execute(_claimable(tuple(kinds), keyed_only, job_id is not None), asked).scalar()
    if found is None:
        return None
    conn.execute(_LEASE, {"job": found, "lease": secrets.token_hex(8), "leased_until": now + seconds})
    return get(conn, found)


def _change(conn: Connection, job: Job, **values: object) -> bool:
    """False if the job is gone or another process has taken it over."""
    return bool(conn.execute(_CHANGE, {"job": job.id, "holder": job.lease, **values}).rowcount)


def renew(conn: Connection, job: Job, seconds: float) -> bool:
    return _change(conn, job, leased_until=time.time() + seconds)


def finish(conn: Connection, job: Job) -> None:
    """Remove the job, unless it was queued again while it ran. It then counts as queued now."""
    held = {"job": job.id, "holder": job.lease}
    if not conn.execute(_FINISH, held | {"ran": job.round}).rowcount:
        conn.execute(_AGAIN, held | {"now": time.time(), **_UNLEASED, "error": None})


def release(conn: Connection, job: Job, delay: float = 0) -> None:
    """Put the job at the back of the queue without counting the try: it has more to do, or was stopped."""
    _change(conn, job, run_at=time.time() + delay, attempts=0, error=None, failed=False, **_UNLEASED)


def fail(conn: Connection, job: Job, error: str, retry_in: float | None) -> None:
    """Record why a try failed. With `retry_in` of None, the job waits for a person."""
    _change(
        conn, job, run_at=time.time() + (retry_in or 0), error=error, failed=retry_in is None, **_UNLEASED
    )


def retry_failed(conn: Connection, space: Space) -> int:
    failed = jobs.update().where(jobs.c.space == space.id, jobs.c.error.is_not(None))
    return conn.execute(failed.values(failed=False, attempts=0, run_at=time.time())).rowcount


def spaces_with(kind: str) -> Select[Any]:
    return select(jobs.c.space).where(jobs.c.kind == kind)


def get(conn: Connection, job_id: int) -> Job | None:
    row = conn.execute(_BY_ID, {"job": job_id}).first()
    return _job(row) if row else None


def listed(conn: Connection, space: Space) -> list[Job]:
    return [_job(row) for row in conn.execute(_OF_SPACE, {"space": space.id})]


def backlog(conn: Connection, space: Space | None, credentials: Collection[str]) -> Backlog:
    """Of one space, or of all. A job counts as failed from its first failed try until one succeeds."""
    state = case((jobs.c.error.is_not(None), "failed"), (_usable(credentials), "pending"), else_="waiting")
    rows = select(state.label("state"), jobs.c.created_at)
    inner = (rows.where(jobs.c.space == space.id) if space else rows).subquery()
    query = select(inner.c.state, func.count(), func.min(inner.c.created_at)).group_by(inner.c.state)
    found = {name: (number, oldest) for name, number, oldest in conn.execute(query)}
    pending, waiting, failed = (found.get(name, (0, None)) for name in ("pending", "waiting", "failed"))
    return Backlog(pending[0], waiting[0], failed[0], pending[1])
