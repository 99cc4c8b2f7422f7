"""What the nightly pass reads, and its turn-taking among replicas."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from sqlalchemy import func, select, tuple_

from memthru.notes import DELETED, Note, Space
from memthru.store.database import Change, Connection
from memthru.store.notes import fetch, select_in
from memthru.store.tables import notes, spaces, tenants

_LAST_PASS = func.coalesce(spaces.c.consolidated_at, spaces.c.created_at)
_TENANTS_POLICY = select(tenants.c.defaults["policy"].as_string()).where(tenants.c.name == spaces.c.tenant)
_POLICY = func.coalesce(spaces.c.chosen["policy"].as_string(), _TENANTS_POLICY.scalar_subquery(), "")


class Night(NamedTuple):
    """When the spaces under some policies are due. Times are seconds since the epoch."""

    policies: Collection[str]
    others: bool
    """True for the spaces that have chosen none of these policies, and so are under the default."""
    due: float
    quiet_since: float
    unchanged_due: float
    """A space that has not changed since its last pass is due only if that was before this."""


def waiting(conn: Connection, night: Night, limit: int) -> list[Space]:
    """The idle spaces whose pass is due, those that have waited longest first."""
    chosen = _POLICY.in_(list(night.policies))
    query = select(spaces.c.tenant, spaces.c.user, spaces.c.persona).where(
        spaces.c.user != DELETED,
        night.due > _LAST_PASS,
        func.coalesce(spaces.c.active_at, 0) < night.quiet_since,
        (spaces.c.version > spaces.c.consolidated_version) | (night.unchanged_due > _LAST_PASS),
        ~chosen if night.others else chosen,
    )
    return [Space(*row) for row in conn.execute(query.order_by(_LAST_PASS).limit(limit))]


def finish(change: Change, now: float) -> None:
    done = {"consolidated_at": now, "consolidated_version": change.version}
    change.conn.execute(spaces.update().where(spaces.c.id == change.space.id).values(done))


def take_turn(conn: Connection, space: Space, due: float, now: float) -> bool:
    """True for the one process that finds the pass of `due` not yet begun."""
    late = spaces.update().where(spaces.c.id == space.id, due > _LAST_PASS)
    return bool(conn.execute(late.values(consolidated_at=now)).rowcount)


def of_kind(conn: Connection, space: Space, kind: str, size: int = 1000) -> Iterator[Note]:
    """Oldest first, hidden ones included, in short reads that keep no checkpoint waiting."""
    query = select_in(space, notes.c.kind == kind).order_by(notes.c.time, notes.c.seq).limit(size)
    rest = query
    while batch := fetch(conn, rest):
        yield from batch
        last = select(notes.c.time).where(notes.c.seq == batch[-1].seq).scalar_subquery()
        time = func.coalesce(last, batch[-1].time.timestamp())
        rest = query.where(tuple_(notes.c.time, notes.c.seq) > tuple_(time, batch[-1].seq))
