"""Exporting the ledger, and applying one to a restored store."""

import json
import logging
import time
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, TypeAdapter, ValidationError

from memthru.errors import BadRequest
from memthru.files.folders import write_privately
from memthru.forget.replay import replay
from memthru.store import keys, ledger, spaces
from memthru.store.erasures import Extent, Tombstone
from memthru.store.ledger import LEDGER_FILE, Entry

if TYPE_CHECKING:
    from memthru.memory.parts import Memory

log = logging.getLogger(__name__)


class _Header(BaseModel):
    memthru: Literal["ledger"]
    version: Literal[1]
    secret: str


class _Entry(BaseModel):
    id: str
    time: datetime | None


class _Forget(_Entry):
    kind: Literal["forget"]
    space: str
    forget: str
    tombstones: list[Tombstone]
    marks: dict[str, Extent]
    erased: dict[str, int] = {}
    review: str | None = None


class _Lift(_Entry):
    kind: Literal["lift"]
    space: str
    forget: str | None
    tombstones: list[str]
    marks: list[str]


class _Revocation(_Entry):
    kind: Literal["revocation"]
    key: str


class _Deletion(_Entry):
    kind: Literal["deletion"]
    user: str


_ENTRY: TypeAdapter[_Entry] = TypeAdapter(_Forget | _Lift | _Revocation | _Deletion)


def export(memory: "Memory", path: Path) -> int:
    """Returns how many entries were written."""
    if path.is_dir():
        raise BadRequest(f"{path} is a folder; name a file")
    with memory.db.read() as conn:
        lines = list(ledger.lines(conn))
    write_privately(path, lines)
    return len(lines) - 1


def read(path: Path, secret_check: str) -> list[Entry]:
    """All of a ledger's entries, or an error that names the line. `secret_check` is of the store's secret."""
    try:
        text = path.read_text("utf-8-sig", "replace")
    except OSError as error:
        raise BadRequest(f"cannot read the ledger {path}: {error.strerror}") from None
    first, *lines = text.split("\n")
    try:
        header = _Header.model_validate_json(first)
    except ValidationError:
        raise BadRequest(f"{path} is not a ledger; `memthru ledger export` writes one") from None
    if header.secret != secret_check:
        raise BadRequest(f"{path} is the ledger of a store with another secret; nothing was applied")
    entries = []
    for number, line in enumerate(lines, 2):
        try:
            _ENTRY.validate_json(line)
            entries.append(json.loads(line))
        except ValidationError:
            # A crash can leave half a last line, of something that was never committed.
            if line.strip() and number <= len(lines):
                raise BadRequest(
                    f"{path}, line {number}: not a ledger's entry; nothing was applied"
                ) from None
    return entries


def apply(memory: "Memory", entries: Sequence[Entry]) -> Counter[str]:
    """Apply those of the entries that the store lacks. Counts them by kind, and the notes that they touched."""
    with memory.db.read() as conn:
        known = ledger.ids(conn)
    new = {entry["id"]: entry for entry in entries if entry["id"] not in known}.values()
    done = Counter(f"{entry['kind']}s" for entry in new)
    by_space = defaultdict(list)
    for entry in (entry for entry in new if "space" in entry):
        by_space[entry["space"]].append(entry)
    for space_id, own in by_space.items():
        done["notes"] += replay(memory.db, memory.fingerprints, space_id, own)
    for entry in (entry for entry in new if "space" not in entry):
        if entry["kind"] == "deletion":
            _delete_user(memory, entry["user"])
        with memory.db.transaction() as conn:
            key = keys.get(conn, entry["key"]) if entry["kind"] == "revocation" else None
            if key and key.revoked_at is None:
                keys.revoke(conn, replace(key, revoked_at=time.time()))
            ledger.add(conn, entry)
    memory.forgetter.finish()
    return done


def apply_file(memory: "Memory", path: Path) -> Counter[str]:
    return apply(memory, read(path, memory.fingerprints.check))


def catch_up(memory: "Memory") -> None:
    """Apply the file beside a SQLite database that is older than it, as when a backup was copied in by hand."""
    path = memory.settings.data / LEDGER_FILE
    if not memory.db.path or not path.is_file():
        return
    try:
        with path.open("rb") as file:
            header = _Header.model_validate_json(file.readline())
            last = deque((line for line in file if line.endswith(b"\n")), 1)
        if header.secret != memory.fingerprints.check:
            # Its database is gone. This one's entries would be of no use below that first line.
            path.replace(path.with_suffix(".old"))
            return
        with memory.db.read() as conn:
            if not last or ledger.has(conn, _Entry.model_validate_json(last[0]).id):
                return
        entries = read(path, header.secret)
    except (OSError, ValidationError, BadRequest):
        log.warning("%s cannot be read; `memthru ledger export` writes it anew", path)
        return
    # An entry reaches the file just before its commit, so wait for any that another process is making.
    with memory.db.transaction():
        pass
    if done := apply(memory, entries):
        log.warning("the database was older than %s, which has been applied: %s", path, dict(done))


def _delete_user(memory: "Memory", mark: str) -> None:
    with memory.db.read() as conn:
        names: set[tuple[str, str | None]] = {(key.tenant, key.user) for key in keys.listed(conn)}
        names |= {(state.space.tenant, state.space.user) for state in spaces.listed(conn)}
    for tenant, user in names:
        if user and memory.fingerprints.mark("user", tenant, user) == mark:
            memory.tenant(tenant).delete_user(user)
