"""Bringing a database up to the schema that this code knows."""

from pathlib import Path

from sqlalchemy import Column, MetaData, String, Table, inspect, text

from memthru.errors import BadSetting
from memthru.store.database import Connection, Database
from memthru.store.tables import metadata

_FOLDER = Path(__file__).parent
REVISIONS = sorted(path.name.partition("_")[0] for path in (_FOLDER / "versions").glob("[0-9]*.py"))
"""Each file in `versions/` begins with its revision, so a new or current database needs no import of Alembic."""
_LOCK = 0x6D656D74
_VERSION = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def revision(conn: Connection) -> str | None:
    if not inspect(conn).has_table(_VERSION.name):
        return None
    return conn.execute(_VERSION.select()).scalar()


def migrate(db: Database) -> tuple[str | None, str]:
    """Upgrade in one transaction, under a lock that other processes wait for. Returns (from, to)."""
    with db.read() as conn:
        found = _known(revision(conn))
    if found != REVISIONS[-1]:
        with db.transaction(patience=600) as conn:
            if not db.path:
                conn.execute(text("SELECT pg_advisory_xact_lock(:id)"), {"id": _LOCK})
            found = _known(revision(conn))
            if found is None:
                _create(conn)
            else:
                upgrade(conn)
    return found, REVISIONS[-1]


def upgrade(conn: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    if not conn.in_transaction():
        conn.begin()  # Else Alembic takes the transaction for its own, and commits it.
    config = Config(attributes={"connection": conn})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    command.upgrade(config, "head")


def _create(conn: Connection) -> None:
    """What all of the migrations would make, without the time and the memory that importing Alembic takes."""
    metadata.create_all(conn, checkfirst=False)
    _VERSION.create(conn, checkfirst=True)
    conn.execute(_VERSION.insert().values(version_num=REVISIONS[-1]))


def _known(found: str | None) -> str | None:
    if found is not None and found not in REVISIONS:
        raise BadSetting(
            f"the database has schema {found}, which is newer than this memthru knows ({REVISIONS[-1]}); "
            "upgrade memthru, or restore a backup from before the upgrade"
        )
    return found
