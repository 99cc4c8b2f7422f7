"""Single values that belong to the whole database."""

from sqlalchemy import select

from memthru.store.database import Connection, upsert
from memthru.store.tables import meta

SECRET_CHECK = "secret-check"
"""Names a keyed hash of nothing, by which a changed secret is noticed."""


def get(conn: Connection, name: str) -> str | None:
    return conn.execute(select(meta.c.value).where(meta.c.name == name)).scalar()


def put(conn: Connection, name: str, value: str) -> None:
    row = upsert(conn, meta).values(name=name, value=value)
    conn.execute(row.on_conflict_do_update(index_elements=["name"], set_={"value": value}))


def first(conn: Connection, name: str, value: str) -> str:
    """Set the value unless it has one, and return what it then holds."""
    conn.execute(upsert(conn, meta).values(name=name, value=value).on_conflict_do_nothing())
    return get(conn, name) or value


def remove(conn: Connection, name: str) -> None:
    conn.execute(meta.delete().where(meta.c.name == name))
