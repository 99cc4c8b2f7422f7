"""What status and doctor ask of the database."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import ColumnElement, case, func, select, true

from memthru.notes import Space
from memthru.store.database import Connection, Database
from memthru.store.tables import jobs, notes, spaces


class SaidText(NamedTuple):
    conversation: str | None
    speaker: str | None
    opening: str


@dataclass(frozen=True)
class Failure:
    kind: str
    error: str
    attempts: int
    retrying: bool
    """False once the job waits for a person."""


def ping(conn: Connection) -> None:
    conn.execute(select(spaces.c.id).limit(1)).all()


def damage(db: Database) -> str | None:
    """The first thing that SQLite finds wrong with its file. PostgreSQL watches its own."""
    if db.path is None:
        return None
    with db.read() as conn:
        found = str(conn.exec_driver_sql("PRAGMA quick_check(1)").scalar())
    return None if found == "ok" else " ".join(found.split())


def owned(tenant: str | None, space: Space | None = None) -> ColumnElement[bool]:
    """One space, or a tenant's, or all."""
    if space is not None:
        return spaces.c.id == space.id
    return true() if tenant is None else spaces.c.tenant == tenant


def job_counts(conn: Connection, whose: ColumnElement[bool], credentials: Collection[str]) -> dict[str, int]:
    usable = jobs.c.credential.is_(None) | jobs.c.credential.in_(list(credentials))
    state = case((jobs.c.error.is_not(None), "failed"), (usable, "pending"), else_="waiting").label("state")
    rows = select(state).select_from(jobs.join(spaces, spaces.c.id == jobs.c.space)).where(whose).subquery()
    found = dict(conn.execute(select(rows.c.state, func.count()).group_by(rows.c.state)).all())
    return {name: found.get(name, 0) for name in ("pending", "waiting", "failed")}


def failures(conn: Connection, whose: ColumnElement[bool], limit: int = 20) -> list[Failure]:
    query = (
        select(jobs.c.kind, jobs.c.error, jobs.c.attempts, ~jobs.c.failed)
        .join(spaces, spaces.c.id == jobs.c.space)
        .where(whose, jobs.c.error.is_not(None))
    )
    return [Failure(*row) for row in conn.execute(query.order_by(jobs.c.id.desc()).limit(limit))]


def tokens(conn: Connection, whose: ColumnElement[bool]) -> dict[str, int]:
    sums = select(func.sum(spaces.c.tokens_saved), func.sum(spaces.c.tokens_spent)).where(whose)
    saved, spent = conn.execute(sums).one()
    return {"saved": int(saved or 0), "spent": int(spent or 0)}


def lately_said(conn: Connection, space: Space, limit: int) -> list[SaidText]:
    """How the user's newest chat messages begin. Imported ones are left out: a group chat is no mistake."""
    query = select(notes.c.conversation, notes.c.speaker, func.substr(notes.c.text, 1, 200)).where(
        notes.c.space == space.id,
        notes.c.kind == "message",
        notes.c.source == "said",
        notes.c.hidden.is_(None),
        notes.c.origin.is_(None),
    )
    return [SaidText(*row) for row in conn.execute(query.order_by(notes.c.time.desc()).limit(limit))]
