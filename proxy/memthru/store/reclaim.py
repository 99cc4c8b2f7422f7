"""Gets the bytes of deleted rows out of the database's files."""

import time
from dataclasses import dataclass

from sqlalchemy import Text, exc

from memthru.errors import StoreError
from memthru.store import meta
from memthru.store.copies import WORDS
from memthru.store.database import READ_PATIENCE_MS, Connection, Database
from memthru.store.tables import metadata

_CHECKPOINT_TRIES = 4
_VACUUM_OWED = "vacuum-owed"
_SNAPSHOT_PATIENCE = 10.0

POSTGRES_LIMITS = (
    "PostgreSQL's write-ahead log, its archive, its standbys and its backups",
    "the disk blocks that PostgreSQL has given back to the file system",
)


@dataclass(frozen=True)
class Reclaimed:
    done: bool
    """False if something kept a step from its end, so that trying again later would reach more."""
    reached: tuple[str, ...] = ()
    missed: tuple[str, ...] = ()


def reclaim(db: Database) -> Reclaimed:
    """On SQLite, writers wait meanwhile. On PostgreSQL readers wait too, for one table at a time."""
    return _sqlite(db) if db.path else _postgres(db)


def drop_statements(db: Database) -> None:
    """SQLAlchemy keeps each statement that it has compiled, with the values that it first ran with."""
    db.engine.clear_compiled_cache()


def _sqlite(db: Database) -> Reclaimed:
    # `secure_delete` misses the copies that are left behind when rows move between pages.
    with db.alone() as conn:
        conn.exec_driver_sql("VACUUM")
        meta.remove(conn, _VACUUM_OWED)
    return empty_log(db)


def owe_vacuum(conn: Connection) -> None:
    meta.first(conn, _VACUUM_OWED, str(int(time.time())))


def vacuum_owed_since(conn: Connection) -> int | None:
    """When a forget first left its VACUUM for a quiet hour."""
    return int(owed) if (owed := meta.get(conn, _VACUUM_OWED)) else None


def empty_log(db: Database) -> Reclaimed:
    """Move SQLite's write-ahead log into the database, over the pages that held what was deleted."""
    for _ in range(_CHECKPOINT_TRIES):
        with db.alone() as conn:
            conn.exec_driver_sql("PRAGMA busy_timeout = 500")
            # A reader of an old snapshot makes this answer "busy"; it does not raise.
            if not conn.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                return Reclaimed(True, ("the database's free pages", "its write-ahead log"))
        time.sleep(0.1)
    return Reclaimed(False, (), ("the database's old pages, until a reader that holds them has finished",))


def _postgres(db: Database) -> Reclaimed:
    reached, missed = [], []
    with db.alone() as conn:
        quiet = _older_snapshots_end(conn)
        conn.exec_driver_sql("SET lock_timeout = '30s'")
        try:
            rewritten = all([_rewrite(conn, name) for name in metadata.tables])  # noqa: C419
            statistics = _rewritten(conn, "pg_catalog.pg_statistic")
            try:
                conn.exec_driver_sql("CHECKPOINT")
            except exc.ProgrammingError:
                missed.append("the tables' old files, until PostgreSQL's next checkpoint")
        finally:
            if not conn.invalidated:
                conn.exec_driver_sql(f"SET lock_timeout = {READ_PATIENCE_MS}")
    if not rewritten:
        raise StoreError("the database's role does not own memthru's tables; run scrub as their owner")
    if quiet:
        reached.append("dead rows and their index entries")
    else:
        missed.append(
            "dead rows that an open transaction or a replication slot still holds; scrub again later"
        )
    if statistics:
        reached.append("the planner's statistics")
    else:
        missed.append(
            "old rows of the planner's statistics; run VACUUM FULL pg_statistic as the database's owner"
        )
    return Reclaimed(quiet, tuple(reached), (*missed, *POSTGRES_LIMITS))


def _older_snapshots_end(conn: Connection) -> bool:
    """VACUUM FULL copies every dead row that some transaction could still see."""
    now = conn.exec_driver_sql("SELECT xid(pg_current_xact_id())::text").scalar_one()
    older = (
        f"SELECT 1 FROM pg_stat_activity WHERE pid <> pg_backend_pid()"
        # The type of another role's backend is hidden, and autovacuum has no role.
        f" AND coalesce(backend_type <> 'autovacuum worker', usesysid IS NOT NULL)"
        f" AND (datname = current_database() OR datname IS NULL)"
        f" AND greatest(age(backend_xmin), age(backend_xid)) > age('{now}'::xid)"
        f" UNION ALL SELECT 1 FROM pg_replication_slots WHERE age(xmin) > age('{now}'::xid)"
    )
    deadline = time.monotonic() + _SNAPSHOT_PATIENCE
    while conn.exec_driver_sql(older).first():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


def _rewrite(conn: Connection, name: str) -> bool:
    table = metadata.tables[name]
    if not _rewritten(conn, name):
        return False
    # ANALYZE keeps an emptied column's old sample. Restating the type drops it, and no query needs a new one.
    for column in WORDS.get(name, ()):
        if isinstance(table.c[column].type, Text):
            alter = f'ALTER TABLE {name} ALTER COLUMN "{column}"'
            conn.exec_driver_sql(f"{alter} TYPE text")
            conn.exec_driver_sql(f"{alter} SET STATISTICS 0")
    conn.exec_driver_sql(f"ANALYZE {name}")
    return True


def _rewritten(conn: Connection, name: str) -> bool:
    """Without the right to it, VACUUM only warns. A table that was rewritten has a new file."""
    file = f"SELECT pg_relation_filenode('{name}')"
    before = conn.exec_driver_sql(file).scalar()
    conn.exec_driver_sql(f"VACUUM FULL {name}")
    return bool(conn.exec_driver_sql(file).scalar() != before)
