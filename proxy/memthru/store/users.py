"""A tenant's users and shared memories: listing them, weighing them, and removing a user's name."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, case, func, select, true, tuple_

from memthru.notes import DELETED, SHARED, Space
from memthru.store import usage
from memthru.store.database import Connection
from memthru.store.notes import CURRENT
from memthru.store.tables import folders, keys, notes, panel_passes, spaces


class Holding(NamedTuple):
    """What one space holds."""

    space: Space
    notes: int
    bytes: int
    active_at: float


def _of(tenant: str | None) -> ColumnElement[bool]:
    return true() if tenant is None else spaces.c.tenant == tenant


def _holdings(conn: Connection, *wanted: ColumnElement[bool]) -> list[Holding]:
    names = (spaces.c.tenant, spaces.c.user, spaces.c.persona)
    count = select(func.count()).where(notes.c.space == spaces.c.id, CURRENT).scalar_subquery()
    query = select(*names, count, spaces.c.bytes, func.coalesce(spaces.c.active_at, spaces.c.created_at))
    return [Holding(Space(*row[:3]), *row[3:]) for row in conn.execute(query.where(*wanted).order_by(*names))]


def listed(
    conn: Connection, tenant: str | None, containing: str, after: tuple[str, ...] | None, limit: int
) -> list[Holding]:
    """Every space of up to `limit` users, in the order of (tenant, user) from `after` on."""
    names = (spaces.c.tenant, spaces.c.user)
    page = select(*names).where(_of(tenant), spaces.c.user.not_in((DELETED, SHARED)))
    if containing:
        page = page.where(spaces.c.user.icontains(containing, autoescape=True))
    if after:
        page = page.where(tuple_(*names) > after)
    return _holdings(conn, tuple_(*names).in_(page.distinct().order_by(*names).limit(limit).correlate(None)))


def shared(conn: Connection, tenant: str | None) -> list[Holding]:
    return _holdings(conn, _of(tenant), spaces.c.user == SHARED)


def holding_at_least(conn: Connection, tenant: str | None, size: int) -> list[tuple[str, int]]:
    """The tenant and the bytes of each user, and each shared memory, that holds this much."""
    owner = case((spaces.c.user == SHARED, spaces.c.id), else_=spaces.c.user).label("owner")
    rows = select(spaces.c.tenant, owner, spaces.c.bytes).where(_of(tenant)).subquery()
    query = select(rows.c.tenant, func.sum(rows.c.bytes)).group_by(rows.c.tenant, rows.c.owner)
    return [(name, int(held)) for name, held in conn.execute(query.having(func.sum(rows.c.bytes) >= size))]


def is_deleted(conn: Connection, space: Space) -> bool:
    return conn.execute(select(spaces.c.user).filter_by(id=space.id)).scalar() == DELETED


def drop_spaces(conn: Connection, emptied: list[Space]) -> None:
    """Their rows stay, without names, so that the counters and the marks of what was erased go on holding."""
    ids = [space.id for space in emptied]
    conn.execute(folders.delete().where(folders.c.space.in_(ids)))
    nameless = {"user": DELETED, "persona": DELETED, "chosen": None, "active_at": None}
    conn.execute(spaces.update().where(spaces.c.id.in_(ids)).values(nameless))


def drop_name(conn: Connection, tenant: str, user: str) -> None:
    """Revoked keys stay as nameless rows, since a store with no key at all is open to anyone."""
    conn.execute(
        keys.update().filter_by(tenant=tenant, user=user).values(user=DELETED, name=None, grants=None)
    )
    conn.execute(panel_passes.delete().filter_by(tenant=tenant, user=user))
    usage.drop_name(conn, tenant, user)
