"""What each user has used, by day: chat requests, and memthru's own model calls."""

from datetime import UTC, date, datetime
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Executable, func, select, true, tuple_

from memthru.notes import DELETED, Space, storable
from memthru.store.database import Connection, insert_for
from memthru.store.tables import usage

_NAMES = ("tenant", "day", "user", "model")
_COUNTS = ("requests", "sent", "saved", "calls", "tokens_in", "tokens_out", "charged")
_MODEL_LENGTH = 200


class Counts(NamedTuple):
    """One row. That with no model counts the chat requests, and what was charged to the day's allowance."""

    day: str
    tenant: str
    user: str
    model: str
    requests: int
    sent: int
    saved: int
    calls: int
    tokens_in: int
    tokens_out: int
    charged: int


def today() -> str:
    return datetime.now(UTC).date().isoformat()


@cache
def _adding(dialect: str) -> Executable:
    insert = insert_for(dialect, usage)
    sums = {name: usage.c[name] + insert.excluded[name] for name in _COUNTS}
    return insert.on_conflict_do_update(index_elements=_NAMES, set_=sums).returning(usage.c.charged)


def add(conn: Connection, space: Space, model: str = "", day: str | None = None, **counts: int) -> int:
    """Add to a row, which stays locked until the transaction ends. Returns its `charged`."""
    names = {"tenant": space.tenant, "day": day or today(), "user": space.user}
    row = names | {"model": storable(model[:_MODEL_LENGTH])} | dict.fromkeys(_COUNTS, 0) | counts
    return int(conn.execute(_adding(conn.dialect.name), row).scalar_one())


def _whose(tenant: str | None, user: str | None = None) -> ColumnElement[bool]:
    of_tenant = true() if tenant is None else usage.c.tenant == tenant
    return of_tenant if user is None else of_tenant & (usage.c.user == user)


def _between(since: date, until: date) -> ColumnElement[bool]:
    return usage.c.day.between(since.isoformat(), until.isoformat())


def listed(
    conn: Connection,
    tenant: str | None,
    user: str | None,
    since: date,
    until: date,
    after: tuple[str, ...] | None,
    limit: int,
) -> list[Counts]:
    """All the rows of up to `limit` days of users, in the order of (day, tenant, user) from `after` on."""
    names = (usage.c.day, usage.c.tenant, usage.c.user)
    wanted = [_whose(tenant, user), _between(since, until), *([tuple_(*names) > after] if after else [])]
    page = select(*names).where(*wanted).distinct().order_by(*names).limit(limit)
    query = select(*(usage.c[name] for name in Counts._fields)).where(*wanted, tuple_(*names).in_(page))
    return [Counts(*row) for row in conn.execute(query.order_by(*names, usage.c.model))]


def by_day(conn: Connection, tenant: str, since: date, until: date) -> list[dict[str, Any]]:
    """The sums over a tenant's users, newest day first."""
    sums = (func.sum(usage.c[name]).label(name) for name in _COUNTS)
    query = select(usage.c.day, func.count(usage.c.user.distinct()).label("users"), *sums)
    query = query.where(_whose(tenant), _between(since, until)).group_by(usage.c.day)
    return [dict(row) for row in conn.execute(query.order_by(usage.c.day.desc())).mappings()]


def charged_today(
    conn: Connection, tenant: str | None, user: str | None, least: int
) -> list[tuple[str, int]]:
    """The tenant and the tokens of each user who has been charged at least this much."""
    wanted = (_whose(tenant, user), usage.c.day == today(), usage.c.user != DELETED, usage.c.model == "")
    query = select(usage.c.tenant, usage.c.charged).where(*wanted, usage.c.charged >= least)
    return [(row.tenant, row.charged) for row in conn.execute(query)]


def drop_name(conn: Connection, tenant: str, user: str) -> None:
    """The tenant's sums stay true: the user's counts join those of all who were deleted."""
    for row in conn.execute(usage.delete().where(_whose(tenant, user)).returning(usage)).mappings().all():
        add(conn, Space(tenant, DELETED), row["model"], row["day"], **{name: row[name] for name in _COUNTS})
