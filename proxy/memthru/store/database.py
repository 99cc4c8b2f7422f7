"""Connections and transactions, on SQLite or PostgreSQL."""

import json
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import orjson
from sqlalchemy import URL, Connection, Engine, Table, bindparam, create_engine, event, exc, make_url
from sqlalchemy.dialects import sqlite

from memthru.errors import BadSetting, StoreError
from memthru.notes import DELETED, Space
from memthru.store.tables import spaces, suit_postgres
from memthru.threads import Signal

__all__ = [
    "PATIENCE",
    "READ_PATIENCE_MS",
    "SQLITE_FILE",
    "Change",
    "Connection",
    "Database",
    "batches",
    "insert_for",
    "upsert",
]

T = TypeVar("T")
SQLITE_FILE = "memthru.db"
READ_PATIENCE_MS = 2000
PATIENCE = 30.0
"""Seconds that a write waits for another."""

_POOL_SIZE = 8
_ENGINE: dict[str, Any] = {
    # Transactions are begun by hand, so that a read costs one round trip and holds nothing afterwards.
    "isolation_level": "AUTOCOMMIT",
    "hide_parameters": True,
    "json_serializer": partial(json.dumps, ensure_ascii=False, separators=(",", ":")),
    "json_deserializer": orjson.loads,
    "pool_use_lifo": True,
}


def batches(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    """Slices that are short enough for one `IN (...)`."""
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def upsert(conn: Connection, table: Table) -> sqlite.Insert:
    return insert_for(conn.dialect.name, table)


def insert_for(dialect: str, table: Table) -> sqlite.Insert:
    """An INSERT that takes ON CONFLICT. The two dialects have the same methods, under different classes."""
    if dialect == "sqlite":
        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)  # type: ignore[return-value]


@dataclass
class Change:
    """One transaction on one space. Changes to a space are committed in the order of their versions."""

    conn: Connection
    space: Space
    version: int
    epoch: int
    forgets: int
    forgot_at: float
    rewrote: bool = False
    """Set when something is edited, hidden or removed. It moves the epoch, which empties caches."""
    forgot: bool = False
    """Set when tombstones or erasures change. It moves `forgets` and the epoch."""
    grew: int = 0
    """Bytes of notes added, less those removed."""
    was_deleted: bool = False

    @property
    def nameless(self) -> bool:
        """Work that was under way when a user was deleted must not bring their name back. Only a new note does."""
        return self.was_deleted and self.grew <= 0


_MOVE = (
    spaces.update()
    .where(spaces.c.id == bindparam("space"), spaces.c.user != DELETED)
    .values(version=spaces.c.version + 1)
    .returning(spaces.c.version, spaces.c.epoch, spaces.c.forgets, spaces.c.forgot_at)
)
_SETTLE = (
    spaces.update().where(spaces.c.id == bindparam("space")).values(bytes=spaces.c.bytes + bindparam("grew"))
)


class Database:
    def __init__(self, folder: Path, url: str | None = None) -> None:
        self.path = None if url else folder / SQLITE_FILE
        """The SQLite file; None on PostgreSQL."""
        self.engine = _sqlite(self.path) if self.path else _postgres(url or "")
        # SQLite's own wait polls with long sleeps, so writers in this process queue here instead.
        self._writer = threading.Lock()
        # Taking one from the pool costs as much as a query. PostgreSQL's stay there, since they must be checked.
        self._idle: list[Connection] = []
        self.written = Signal()
        """Set after each change to a space, which may have queued a job."""

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection outside any transaction."""
        try:
            conn = self._connect()
            try:
                yield conn
            except BaseException:
                conn.close()
                raise
            if self.path and len(self._idle) < _POOL_SIZE:
                self._idle.append(conn)
            else:
                conn.close()
        except (exc.DBAPIError, exc.TimeoutError, sqlite3.Error) as error:
            raise StoreError(f"the database failed: {_cause(error)}") from None

    def _connect(self) -> Connection:
        try:
            return self._idle.pop()
        except IndexError:
            return self.engine.connect()

    @contextmanager
    def transaction(self, patience: float = PATIENCE) -> Iterator[Connection]:
        """A write that changes no space's notes: jobs, traces, keys."""
        deadline = time.monotonic() + patience
        with self.alone(patience) as conn:
            if self.path:
                self._begin(conn, deadline)
            else:
                conn.exec_driver_sql("BEGIN")
                conn.exec_driver_sql(f"SET LOCAL lock_timeout = {max(1, int(patience * 1000))}")
            try:
                yield conn
                self._command(conn, "COMMIT")
            except BaseException:
                if not conn.invalidated and (raw := conn.connection.dbapi_connection):
                    raw.rollback()
                raise

    @contextmanager
    def alone(self, patience: float = PATIENCE) -> Iterator[Connection]:
        """A connection with no transaction; on SQLite, this process's other writers wait for it."""
        if not self.path:
            with self.read() as conn:
                yield conn
            return
        deadline = time.monotonic() + patience
        if not self._writer.acquire(timeout=patience):
            raise StoreError("the database failed: it is locked by another write")
        try:
            with self.read() as conn:
                self._command(
                    conn, f"PRAGMA busy_timeout = {max(1, round(deadline - time.monotonic()) * 1000)}"
                )
                yield conn
        finally:
            self._writer.release()

    @contextmanager
    def write(self, space: Space, patience: float = PATIENCE) -> Iterator[Change]:
        """A transaction that holds the space, making it if it is new. Never open one inside another."""
        with self.transaction(patience) as conn:
            moved = conn.execute(_MOVE, {"space": space.id}).first()
            unnamed = moved is None
            if moved is None:
                names = {"tenant": space.tenant, "user": space.user, "persona": space.persona}
                made = upsert(conn, spaces).values(id=space.id, created_at=time.time(), **names)
                # The row of a deleted user has no names, and keeps its counters for the caches' sake.
                conn.execute(made.on_conflict_do_update(index_elements=["id"], set_=names))
                moved = conn.execute(_MOVE, {"space": space.id}).one()
            change = Change(conn, space, *moved)
            change.was_deleted = unnamed and change.version > 1
            yield change
            if change.nameless:
                conn.execute(spaces.update().filter_by(id=space.id).values(user=DELETED, persona=DELETED))
            if change.rewrote or change.forgot or change.grew:
                epoch = _next(change.epoch) if change.rewrote or change.forgot else change.epoch
                forgets = _next(change.forgets) if change.forgot else change.forgets
                conn.execute(
                    _SETTLE, {"space": space.id, "epoch": epoch, "forgets": forgets, "grew": change.grew}
                )
        self.written.set()

    def _begin(self, conn: Connection, deadline: float) -> None:
        """SQLite's own wait tries only ten times a second, and would seldom find a gap in another worker's writes."""
        self._command(conn, "PRAGMA busy_timeout = 3")
        try:
            while True:
                try:
                    self._command(conn, "BEGIN IMMEDIATE")
                    return
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise
        finally:
            self._command(conn, f"PRAGMA busy_timeout = {READ_PATIENCE_MS}")

    def _command(self, conn: Connection, command: str) -> None:
        """On SQLite, SQLAlchemy would take ten times as long as the command does."""
        driver = conn.connection.driver_connection
        if isinstance(driver, sqlite3.Connection):
            driver.execute(command).close()
        else:
            conn.exec_driver_sql(command)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
        self.engine.dispose()


def _next(counter: int) -> int:
    """The time in microseconds, so that a restored database does not reach a value that it has had before."""
    return max(counter + 1, time.time_ns() // 1000)


def _sqlite(path: Path) -> Engine:
    if sqlite3.sqlite_version_info < (3, 35):  # The first with RETURNING.
        found = ".".join(map(str, sqlite3.sqlite_version_info))
        raise BadSetting(
            f"memthru needs SQLite 3.35 or later, and this Python has {found}; "
            "use a newer Python, such as one from `uv python install`, or set MEMTHRU_DATABASE_URL to PostgreSQL"
        )
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": 2},
        pool_size=_POOL_SIZE,
        max_overflow=-1,
        **_ENGINE,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        _use_wal(connection)
        # A commit survives the process's death. A power cut can lose the last ones, never the file.
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA journal_size_limit = 67108864")

    return engine


def _use_wal(connection: sqlite3.Connection) -> None:
    """Of several processes that switch a new file together, SQLite refuses some at once instead of waiting."""
    deadline = time.monotonic() + READ_PATIENCE_MS / 1000
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def _postgres(url: str) -> Engine:
    try:
        address = make_url(url).set(drivername="postgresql+psycopg")
        limits = {"connect_timeout": "2", "tcp_user_timeout": "10000", "keepalives_idle": "30"}
        engine = create_engine(
            address.set(query={**limits, **address.query}),
            pool_size=_POOL_SIZE,
            max_overflow=12,
            pool_timeout=5,
            pool_pre_ping=True,
            **_ENGINE,
        )
        from memthru.store.postgres import give_up_on_silence

        give_up_on_silence(engine)
        suit_postgres()
    except ImportError:
        raise BadSetting('PostgreSQL needs the postgres extra: pip install ".[postgres]"') from None
    except (exc.ArgumentError, ValueError):
        raise BadSetting(
            "MEMTHRU_DATABASE_URL: must look like postgresql://user:password@host/name"
        ) from None

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        # A table that a migration or VACUUM FULL has locked degrades a chat instead of hanging it.
        connection.execute(f"SET lock_timeout = {READ_PATIENCE_MS}")

    return engine


def _cause(error: Exception) -> str:
    """The driver's words where they describe the database; its class where they could quote a row."""
    if isinstance(error, exc.TimeoutError):
        return "every connection is busy"
    original = getattr(error, "orig", None) or error
    if isinstance(original, sqlite3.Error) or isinstance(error, exc.OperationalError):
        return str(original).strip().partition("\n")[0].partition(" with text ")[0]
    return type(original).__name__
