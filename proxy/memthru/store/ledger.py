"""The ledger: every forget, lift and key revocation as ids and keyed hashes, to apply again to a restored backup.

On SQLite it is also a file beside the database, which outlives a damaged one.
"""

import json
import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from sqlalchemy import select

from memthru.notes import new_id, now
from memthru.store import meta
from memthru.store.database import Connection
from memthru.store.tables import erasures, keys, ledger, tombstones

log = logging.getLogger(__name__)

LEDGER_FILE = "ledger.jsonl"
Kind = Literal["forget", "lift", "revocation", "deletion"]
Entry = Mapping[str, Any]

_TAIL = 65_536


def entry(kind: Kind, **detail: Any) -> Entry:
    return {"id": new_id("l"), "kind": kind, "time": now().isoformat(timespec="milliseconds"), **detail}


def revocation(key_id: str) -> Entry:
    return entry("revocation", key=key_id, id=f"l_{key_id}")


def add(conn: Connection, entry: Entry) -> None:
    """Call it in the transaction of what it tells of, so that SQLite's write lock guards the file.

    The file gets it before the commit, so that no crash leaves it out.
    """
    conn.execute(ledger.insert(), {"id": entry["id"], "entry": dict(entry)})
    if conn.dialect.name == "sqlite":
        try:
            _append(conn, Path(conn.engine.url.database or "").with_name(LEDGER_FILE), entry)
        except OSError as error:
            log.error("%s lacks an entry (%s); `memthru ledger export` has all", LEDGER_FILE, error.strerror)


def ids(conn: Connection) -> set[str]:
    return set(conn.execute(select(ledger.c.id)).scalars())


def has(conn: Connection, entry_id: str) -> bool:
    return conn.execute(select(ledger.c.id).where(ledger.c.id == entry_id)).first() is not None


def lines(conn: Connection) -> Iterator[bytes]:
    """The ledger as JSON Lines, oldest first. The first line tells which secret keyed its hashes."""
    yield _line({"memthru": "ledger", "version": 1, "secret": meta.get(conn, meta.SECRET_CHECK)})
    known = ids(conn)
    yield from (_line(entry) for entry in _from_before(conn) if entry["id"] not in known)
    yield from map(_line, conn.execute(select(ledger.c.entry).order_by(ledger.c.seq)).scalars())


def _line(entry: Entry) -> bytes:
    return json.dumps(entry, separators=(",", ":")).encode() + b"\n"


def _append(conn: Connection, path: Path, entry: Entry) -> None:
    with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        end = file.seek(0, os.SEEK_END)
        # A crash can leave half a line, of something that was then never committed.
        while end:
            start = file.seek(max(0, end - _TAIL))
            whole = file.read(end - start).rfind(b"\n") + 1
            end = file.truncate(start + whole)
            if whole:
                break
        file.writelines([_line(entry)] if end else lines(conn))
        file.flush()
        os.fsync(file.fileno())


def _from_before(conn: Connection) -> Iterator[Entry]:
    """What a release without a ledger left: each space's tombstones and marks as one forget, and revoked keys."""
    left: dict[str, dict[str, Any]] = defaultdict(lambda: {"tombstones": [], "marks": {}})
    stones = select(*(tombstones.c[name] for name in ("space", "id", "mark", "digits", "length")))
    for space, *stone in conn.execute(stones.where(tombstones.c.forget.is_(None))):
        left[space]["tombstones"].append(stone)
    marks = select(erasures.c.space, erasures.c.mark, erasures.c.how)
    for space, mark, how in conn.execute(marks.where(erasures.c.forget == "")):
        left[space]["marks"][mark] = how
    for space, detail in left.items():
        yield {"id": f"l_{space}", "kind": "forget", "time": None, "space": space, "forget": "", **detail}
    for key in conn.execute(select(keys.c.id).where(keys.c.revoked_at.is_not(None))).scalars():
        yield {**revocation(key), "time": None}
