"""A whole store at a time: backing it up, restoring it, and moving it to PostgreSQL.

A backup is itself a data folder, with the database and its secret. Indexes are rebuilt from those.
"""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from pydantic import SecretStr

from memthru.errors import BadRequest, BadSetting
from memthru.fingerprints import Fingerprints
from memthru.memory import ledger
from memthru.memory.data_folder import SECRET_FILE, fingerprints_for, make_private
from memthru.memory.parts import open_memory
from memthru.settings import Settings
from memthru.store import backup, move
from memthru.store.database import SQLITE_FILE, Database
from memthru.store.ledger import LEDGER_FILE
from memthru.store.migrations import migrate

_DRAFT = ".unfinished"


class Copied(NamedTuple):
    folder: Path
    bytes: int
    applied: Counter[str] | None = None
    """What a restore applied from a ledger, if it had one."""


def back_up(settings: Settings, folder: Path) -> Copied:
    """Safe beside a running server. It does not migrate, so a new memthru can back up an old store."""
    if settings.database_url:
        raise BadRequest("backup is for SQLite; back PostgreSQL up with pg_dump, and keep MEMTHRU_SECRET")
    if folder.resolve().is_relative_to(settings.data.resolve()):
        raise BadRequest(f"{folder} is inside the data folder; choose a folder elsewhere")
    with _sqlite(settings.data) as db:
        secret = _checked_secret(settings, db)
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise BadRequest(f"{folder} already holds something; name a new or empty folder")
        with _new_store(folder, secret) as draft:
            backup.snapshot(db, draft / SQLITE_FILE)
    return Copied(folder, (folder / SQLITE_FILE).stat().st_size)


def restore(settings: Settings, folder: Path, given: Path | None = None) -> Copied:
    """Never over a store. The `given` ledger, and one that the data folder still has, are applied before it opens."""
    if settings.database_url:
        raise BadRequest(
            "restore is for SQLite; to load a backup into PostgreSQL, run memthru move --data BACKUP"
        )
    if not (folder / SQLITE_FILE).is_file():
        raise BadRequest(f"{folder} holds no {SQLITE_FILE}; name a folder that memthru backup made")
    if any(settings.data.glob(f"{SQLITE_FILE}*")):
        raise BadRequest(
            f"{settings.data} already holds a store; move its {SQLITE_FILE} files away and leave its {LEDGER_FILE},"
            " or choose another folder with --data"
        )
    secret = _secret(settings.model_copy(update={"data": folder}))
    paths = [*filter(Path.is_file, [settings.data / LEDGER_FILE]), *filter(None, [given])]
    entries = [entry for path in paths for entry in ledger.read(path, Fingerprints(secret).check)]
    applied = None
    with _new_store(settings.data, secret) as draft:
        backup.copy_checked(folder / SQLITE_FILE, draft / SQLITE_FILE)
        with _sqlite(draft) as db:
            migrate(db)
            _checked_secret(settings.model_copy(update={"data": folder}), db)
        if paths:
            alone = {"data": draft, "secret": SecretStr(secret), "embedder": "none", "index": "exact"}
            with open_memory(settings.model_copy(update=alone)) as memory:
                applied = ledger.apply(memory, entries)
    return Copied(settings.data, (settings.data / SQLITE_FILE).stat().st_size, applied)


def move_to_postgres(settings: Settings, report: Callable[[int, int], None]) -> dict[str, int]:
    """Copy the data folder's store into the empty database that the settings name. Returns rows by table."""
    if not settings.database_url:
        raise BadSetting("set MEMTHRU_DATABASE_URL to the empty PostgreSQL database to move into")
    url = settings.database_url.get_secret_value()
    with _sqlite(settings.data) as source, closing(Database(settings.data, url)) as target:
        migrate(source)
        secret = _checked_secret(settings, source)
        migrate(target)
        try:
            fingerprints_for(settings.model_copy(update={"secret": SecretStr(secret)}), target)
        except BadSetting:
            raise BadSetting("that database was started with another secret; move into a new one") from None
        return move.copy_store(source, target, report)


def upgrade(settings: Settings) -> tuple[str | None, str]:
    """Migrate the store without opening it. Returns its schema before and after."""
    url = settings.database_url.get_secret_value() if settings.database_url else None
    if not url:
        make_private(settings.data)
    with closing(Database(settings.data, url)) as db:
        return migrate(db)


def require_store(folder: Path) -> None:
    """Opening a store makes one, which would turn a mistyped folder into an empty copy or a clean audit."""
    if not (folder / SQLITE_FILE).is_file():
        raise BadRequest(f"{folder} holds no {SQLITE_FILE}; name the data folder with --data")


def _sqlite(folder: Path) -> closing[Database]:
    require_store(folder)
    return closing(Database(folder))


def _secret(settings: Settings) -> str:
    if settings.secret:
        return settings.secret.get_secret_value()
    if not (settings.data / SECRET_FILE).is_file():
        raise BadSetting(
            f"{settings.data / SECRET_FILE} is missing; set MEMTHRU_SECRET to the store's secret"
        )
    return (settings.data / SECRET_FILE).read_text("utf-8", "replace").strip()


def _checked_secret(settings: Settings, db: Database) -> str:
    fingerprints_for(settings, db)
    return _secret(settings)


@contextmanager
def _new_store(folder: Path, secret: str) -> Iterator[Path]:
    """Gives a folder to write the database in. It reaches `folder` last, and only once it is on the disk."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = folder / _DRAFT
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    try:
        yield draft
        (draft / SECRET_FILE).touch(0o600)
        (draft / SECRET_FILE).write_text(secret, "utf-8")
        for name in filter(lambda name: (draft / name).exists(), (SECRET_FILE, LEDGER_FILE, SQLITE_FILE)):
            with (draft / name).open("r+b") as file:
                os.fsync(file.fileno())
            (draft / name).replace(folder / name)
    finally:
        shutil.rmtree(draft)
