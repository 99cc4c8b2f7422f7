"""The data folder, and the secret that keys every fingerprint."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from memthru.errors import BadSetting
from memthru.fingerprints import Fingerprints
from memthru.settings import Settings
from memthru.store import meta
from memthru.store.database import SQLITE_FILE, Database

SECRET_FILE = "secret"


def make_private(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (folder / SQLITE_FILE).exists():
            (folder / SQLITE_FILE).touch(mode=0o600)
    except OSError as error:
        raise BadSetting(
            f"cannot use {folder} as the data folder ({error.strerror}); choose another with --data"
        ) from None
    # A volume may belong to another user, who then decides.
    with suppress(OSError):
        folder.chmod(folder.stat().st_mode & ~0o077)


def fingerprints_for(settings: Settings, db: Database) -> Fingerprints:
    """With another secret no stored turn would match and no tombstone would hold, so that stops start-up."""
    with db.read() as conn:
        stored = meta.get(conn, meta.SECRET_CHECK)
    path = settings.data / SECRET_FILE
    secret = settings.secret.get_secret_value() if settings.secret else _kept(path, may_make=stored is None)
    fingerprints = Fingerprints(secret)
    if stored is None:
        with db.transaction() as conn:
            stored = meta.first(conn, meta.SECRET_CHECK, fingerprints.check)
    if stored != fingerprints.check:
        source = "MEMTHRU_SECRET" if settings.secret else str(path)
        raise BadSetting(
            f"{source} is not the secret that this database was made with; put the original back"
        )
    return fingerprints


def _kept(path: Path, may_make: bool) -> str:
    try:
        if may_make and not path.exists():
            # Linked into place, so that a command which starts beside the server never reads half of it.
            draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}")
            with open(draft, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(secrets.token_hex(32))
                file.flush()
                os.fsync(file.fileno())
            with suppress(FileExistsError):
                os.link(draft, path)
            draft.unlink()
        return path.read_text("utf-8").strip()
    except FileNotFoundError:
        raise BadSetting(f"{path} is missing; put it back, or set MEMTHRU_SECRET to what it held") from None
    except OSError as error:
        raise BadSetting(f"cannot use {path} ({error.strerror}); fix that, or set MEMTHRU_SECRET") from None
