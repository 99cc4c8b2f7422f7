"""Where in the database a person's words can be, and the searches that look there."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any, NamedTuple

from sqlalchemy import (
    JSON,
    Column,
    ColumnElement,
    Table,
    Text,
    bindparam,
    cast,
    func,
    literal,
    or_,
    select,
    text,
)

from memthru.notes import Note, Space
from memthru.store import meta, tables
from memthru.store.database import Change, Connection, batches
from memthru.store.notes import fetch, select_in
from memthru.store.summaries import SUMMARISE
from memthru.store.tables import notes, spaces, turns, vectors

NOTE_WORDS = (
    "text", "subject", "key", "value", "quote", "cues", "keywords", "speaker", "category", "options",
    "conversation", "metadata",
)  # fmt: skip
WORDS = {"notes": NOTE_WORDS, "reviews": ("detail",)}
"""The columns that can hold what a person wrote. Forget searches and rewrites every one."""

# Forgetting everything empties these. `chains` and `folders` stay, to refuse old chains and to empty folders.
_HISTORY = (tables.reviews, tables.traces, tables.jobs, tables.import_batches)
_NO_TIME = datetime.fromtimestamp(0, UTC)
_MOST_REPLIES = 20


class Cell(NamedTuple):
    table: str
    column: str
    space: str | None
    row: str | None
    content: Any


def _textual(table: Table) -> list[Column[Any]]:
    return [column for column in table.columns if isinstance(column.type, Text | JSON)]


def written(conn: Connection, space: Space, up_to: int | None = None) -> dict[str, str]:
    """By id, the texts that a person said or wrote: oldest first, hidden ones included, and no fact with a key."""
    own = select_in(space, notes.c.source.in_(("said", "written")), notes.c.key.is_(None))
    query = own.with_only_columns(notes.c.id, notes.c.text)
    query = query if up_to is None else query.where(notes.c.seq <= up_to)
    return dict(conn.execute(query.order_by(notes.c.time, notes.c.seq)).all())


def last_seq(conn: Connection, space: Space) -> int:
    """The `seq` of the note that was stored last."""
    return conn.execute(select(func.max(notes.c.seq)).where(notes.c.space == space.id)).scalar() or 0


def keyed_facts(conn: Connection, space: Space) -> list[Note]:
    query = select_in(space, notes.c.kind == "fact", notes.c.key.is_not(None))
    return fetch(conn, query.order_by(notes.c.time, notes.c.seq))


def last_said(conn: Connection, space: Space, limit: int) -> list[Note]:
    """The messages that were stored last, newest first."""
    query = select_in(space, notes.c.kind == "message", notes.c.hidden.is_(None))
    return fetch(conn, query.order_by(notes.c.seq.desc()).limit(limit))


def replies_to(conn: Connection, space: Space, message: Note) -> list[Note]:
    """What the assistant said next in its chat, regenerated and hidden replies included."""
    if message.conversation is None:
        return []
    query = select_in(
        space,
        notes.c.conversation == message.conversation,
        notes.c.kind == "message",
        notes.c.time >= message.time.timestamp() - 1e-5,
        notes.c.seq > message.seq,
    )
    following = fetch(conn, query.order_by(notes.c.time, notes.c.seq).limit(_MOST_REPLIES))
    return list(takewhile(lambda note: note.source == "replied", following))


def message_ids(conn: Connection, space: Space, conversation: str) -> list[str]:
    return _message_ids(conn, space, notes.c.conversation == conversation)


def said_between(conn: Connection, space: Space, start: float, end: float) -> list[str]:
    return _message_ids(conn, space, notes.c.time >= start, notes.c.time < end)


def _message_ids(conn: Connection, space: Space, *where: ColumnElement[bool]) -> list[str]:
    query = select(notes.c.id).where(notes.c.space == space.id, notes.c.kind == "message", *where)
    return list(conn.execute(query).scalars())


def outlines(conn: Connection, space: Space) -> list[Note]:
    """Every note, with only the fields that erasing or hiding it needs."""
    names = ("id", "seq", "kind", "source", "hidden", "link", "origin", "conversation")
    columns = (*(notes.c[name] for name in names), func.substr(notes.c.text, 1, 300).label("text"))
    rows = conn.execute(select_in(space).with_only_columns(*columns)).mappings()
    return [Note(time=_NO_TIME, **row) for row in rows]


def count_internal(conn: Connection, space: Space) -> int:
    return conn.execute(select(func.count()).where(notes.c.space == space.id, notes.c.internal)).scalar_one()


def older_than(conn: Connection, space: Space, before: float, limit: int) -> list[Note]:
    """The unpinned notes that were said or written before then."""
    return fetch(conn, select_in(space, notes.c.time < before, ~notes.c.pinned).limit(limit))


def replies_without_notes(conn: Connection, space: Space) -> Iterator[tuple[str, str]]:
    """The fingerprints of each such reply's question, and its own. An app resends these too."""
    query = select(turns.c.said, turns.c.reply_notes).where(turns.c.space == space.id, ~turns.c.never_store)
    for said, replies in conn.execute(query):
        yield from ((said, reply) for reply, note in (replies or {}).items() if note is None)


def set_hidden(change: Change, ids: Sequence[str], hidden: str | None) -> None:
    for batch in batches(ids):
        chosen = notes.update().where(notes.c.space == change.space.id, notes.c.id.in_(batch))
        change.conn.execute(chosen.values(hidden=hidden, version=change.version))
        change.rewrote = True


def count_vectors(conn: Connection, space: Space, ids: Sequence[str]) -> int:
    counted = select(func.count()).where(vectors.c.space == space.id)
    return sum(
        conn.execute(counted.where(vectors.c.note_id.in_(batch))).scalar_one() for batch in batches(ids)
    )


def _history(space: Space) -> dict[Table, ColumnElement[bool]]:
    # A turn sent with memory off stays known as such, or it would be stored when it is resent.
    return {table: table.c.space == space.id for table in _HISTORY} | {
        turns: (turns.c.space == space.id) & ~turns.c.never_store
    }


def count_history(conn: Connection, space: Space) -> dict[str, int]:
    """The rows that tell of a space's past without holding its notes, by table."""
    return {
        table.name: conn.execute(select(func.count()).where(rows)).scalar_one()
        for table, rows in _history(space).items()
        if table is not tables.import_batches
    }


def remove_history(change: Change) -> None:
    for table, rows in _history(change.space).items():
        change.conn.execute(table.delete().where(rows))
    meta.remove(change.conn, f"{SUMMARISE}:{change.space.id}")


def other_cells(conn: Connection, space: Space | None) -> Iterator[Cell]:
    """Every text that is not in `WORDS`, of one space or of the whole database."""
    for table in tables.metadata.sorted_tables:
        owner = spaces.c.id if table is spaces else table.c.get("space")
        columns = [column for column in _textual(table) if column.name not in WORDS.get(table.name, ())]
        if space is not None and owner is None:
            continue
        query = select(*columns).where(owner == space.id) if space else select(*columns)  # type: ignore[arg-type]
        for row in conn.execute(query).mappings():
            whose = None if owner is None else row[owner.name]
            for column in columns:
                if row[column.name] and column is not owner:
                    yield Cell(table.name, column.name, whose, row.get("id"), row[column.name])


def in_any_row(conn: Connection, needle: str) -> bool:
    """Whether a live row of any space, or the schema, has this run of characters, in any ASCII case."""
    part = re.sub("[/%_]", r"/\g<0>", needle)
    for table in sorted(tables.metadata.sorted_tables, key=lambda table: table is not notes):
        holds = or_(
            *(cast(column, Text).icontains(bindparam("part"), escape="/") for column in _textual(table))
        )
        if conn.execute(select(literal(1)).select_from(table).where(holds).limit(1), {"part": part}).first():
            return True
    schema = text(
        "SELECT 1 FROM sqlite_master WHERE instr(lower(type || name || tbl_name || sql), lower(:needle))"
    )
    return conn.dialect.name == "sqlite" and conn.execute(schema, {"needle": needle}).first() is not None
