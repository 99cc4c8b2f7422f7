"""What an import looks up, and the record of what it has written, by which it can be taken back."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from filelock import FileLock, Timeout
from sqlalchemy import ColumnElement, func, select, tuple_

from memthru.notes import Note, Space
from memthru.store import facts, summaries, turns
from memthru.store import notes as stored
from memthru.store.database import Change, Connection, Database, batches
from memthru.store.tables import import_batches, notes

# The number of the row that marks an import as finished.
_DONE = -1
_UNDO_SECONDS = 86_400


class Recorded(NamedTuple):
    """A message that came through the proxy."""

    id: str
    link: str
    time: float
    approximate: bool


class Finished(NamedTuple):
    id: str
    time: float
    note_count: int


def ids_by_origin(conn: Connection, space: Space, origins: Iterable[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for batch in batches(origins):
        query = select(notes.c.origin, notes.c.id).where(notes.c.space == space.id, notes.c.origin.in_(batch))
        found.update(conn.execute(query).all())
    return found


def taken_ids(conn: Connection, space: Space, ids: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for batch in batches(ids):
        query = select(notes.c.id).where(notes.c.space == space.id, notes.c.id.in_(batch))
        found.update(conn.execute(query).scalars())
    return found


def recorded(conn: Connection, space: Space, fingerprints: Iterable[str]) -> list[Recorded]:
    query = select(notes.c.id, notes.c.link, notes.c.time, notes.c.approximate).where(
        notes.c.space == space.id, notes.c.origin.is_(None)
    )
    return [
        Recorded(*row)
        for batch in batches(set(fingerprints))
        for row in conn.execute(query.where(notes.c.fingerprint.in_(batch)))
    ]


def in_time_order(conn: Connection, space: Space, after: Note | None, size: int = 500) -> list[Note]:
    """The next page of all the space's notes, hidden and past ones included."""
    query = stored.select_in(space).order_by(notes.c.time, notes.c.seq).limit(size)
    if after is not None:
        query = query.where(tuple_(notes.c.time, notes.c.seq) > (after.time.timestamp(), after.seq))
    return stored.fetch(conn, query)


def _of(space: Space, import_id: str) -> ColumnElement[bool]:
    return (import_batches.c.space == space.id) & (import_batches.c.import_id == import_id)


def log_batch(change: Change, import_id: str, batch: int, note_ids: Sequence[str]) -> None:
    row = {"space": change.space.id, "import_id": import_id, "batch": batch, "note_ids": list(note_ids)}
    change.conn.execute(import_batches.insert().values(written_at=time.time(), **row))


def goes_on(change: Change, import_id: str) -> bool:
    """Batch 0 stands for the import itself. It is gone if the space was erased, or an undo has begun."""
    first = select(import_batches.c.batch).where(_of(change.space, import_id), import_batches.c.batch == 0)
    return change.conn.execute(first).first() is not None


def finish(change: Change, import_id: str, undoable: bool) -> None:
    """The record of an undoable import is kept until another ends, a day or more later."""
    here = import_batches.c.space == change.space.id
    old = select(import_batches.c.import_id).where(
        here, import_batches.c.batch == _DONE, import_batches.c.written_at < time.time() - _UNDO_SECONDS
    )
    dropped = [*change.conn.execute(old).scalars(), *([] if undoable else [import_id])]
    change.conn.execute(import_batches.delete().where(here, import_batches.c.import_id.in_(dropped)))
    if undoable:
        log_batch(change, import_id, _DONE, ())


def written_by(conn: Connection, space: Space, import_id: str) -> set[str]:
    """The ids of the notes that an import added. None are known once it can no longer be undone."""
    query = select(import_batches.c.note_ids).where(_of(space, import_id))
    return {id_ for ids in conn.execute(query).scalars() for id_ in ids or ()}


def reopen(change: Change, import_id: str) -> None:
    """Make a finished import an unfinished one, which is then taken back like any other."""
    change.conn.execute(
        import_batches.delete().where(_of(change.space, import_id), import_batches.c.batch == _DONE)
    )


def is_by_product(note: Note) -> bool:
    """A fact or a summary that a model made, and that no person has taken up since."""
    kept = note.pinned or note.confirmed or note.source == "written"
    return note.kind == "summary" or (note.kind == "fact" and not kept)


def undoable(conn: Connection, space: Space) -> list[Finished]:
    """The imports that can still be taken back, newest first."""
    rows = import_batches.c
    query = select(rows.import_id, rows.batch, rows.written_at, rows.note_ids).where(rows.space == space.id)
    ended, counts = {}, Counter[str]()
    for import_id, batch, written_at, ids in conn.execute(query):
        counts[import_id] += len(ids or ())
        if batch == _DONE and written_at > time.time() - _UNDO_SECONDS:
            ended[import_id] = written_at
    return [
        Finished(id_, ended[id_], counts[id_]) for id_ in sorted(ended, key=ended.__getitem__, reverse=True)
    ]


def undo_batch(change: Change, import_id: str) -> bool:
    """Remove the notes of the earliest batch that is left, which first of all stops the import.

    A note that a chat has resent meanwhile is that chat's history now, and stays. A fact that one of the
    notes had replaced is current again.
    """
    mine = _of(change.space, import_id)
    query = select(import_batches.c.batch, import_batches.c.note_ids).where(mine)
    row = change.conn.execute(query.order_by(import_batches.c.batch).limit(1)).first()
    if row is not None:
        written = stored.get(change.conn, change.space, row.note_ids).values()
        resent = turns.with_words(
            change.conn, change.space, [n.fingerprint for n in written if n.fingerprint]
        )
        staying = {id_ for turn in resent for id_ in turn.notes}
        gone = [note for note in written if note.id not in staying]
        gone += filter(is_by_product, stored.derived_from(change.conn, change.space, [n.id for n in gone]))
        stored.remove(change, (note.id for note in gone))
        facts.settle(change, [note for note in gone if note.kind == "fact"])
        summaries.requeue(change, gone)
        change.conn.execute(import_batches.delete().where(mine, import_batches.c.batch == row.batch))
    return row is not None


def unfinished(conn: Connection) -> list[tuple[str, str]]:
    """The space and id of each import that is running or has died."""
    which = (import_batches.c.space, import_batches.c.import_id)
    query = select(*which).group_by(*which).having(func.min(import_batches.c.batch) > _DONE)
    return [(space, import_id) for space, import_id in conn.execute(query)]


@contextmanager
def turn(db: Database, space: Space) -> Iterator[bool]:
    """Try for the space's import lock. It dies with its process, so whoever gets it knows that none is running."""
    if db.path:
        lock = FileLock(db.path.parent / "locks" / f"import-{space.id}")
        with suppress(Timeout):
            lock.acquire(timeout=0)
        try:
            yield lock.is_locked
        finally:
            lock.release()
        return
    key = int(space.id[:15], 16)
    with db.read() as conn:
        mine = conn.execute(select(func.pg_try_advisory_lock(key))).scalar_one()
        try:
            yield mine
        finally:
            if mine:
                conn.execute(select(func.pg_advisory_unlock(key)))
