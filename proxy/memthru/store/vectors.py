"""Notes' vectors, each labelled with the embedder that made it, and a space's move to the multilingual one."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import pairwise
from operator import add
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, bindparam, case, func, select, text, true, tuple_

from memthru.notes import Note, Space
from memthru.store import jobs
from memthru.store import notes as stored
from memthru.store.database import Change, Connection, batches
from memthru.store.health import owned
from memthru.store.tables import notes, spaces, vectors

MOVING, MOVED = "moving", "multilingual"
"""The values of `spaces.embedder`."""

_PAGE = 500
_IN_SPACE = notes.c.space == bindparam("space")
# Two ranges, because neither database reads `!=` from an index.
_OTHER = (notes.c.embedded < bindparam("model")) | (notes.c.embedded > bindparam("model"))
_NOTES = select(*stored.COLUMNS, notes.c.version, notes.c.embedded).where(_IN_SPACE)
# SQLite uses a partial index only where the query repeats its condition word for word.
_USERS = (
    _NOTES.where(text("embedded IS NULL AND source <> 'replied'"))
    .order_by(notes.c.time.desc(), notes.c.seq.desc())
    .limit(bindparam("size"))
)
_REPLIES = (
    _NOTES.where(notes.c.embedded.is_(None), notes.c.source == "replied")
    .order_by(notes.c.seq.desc())
    .limit(bindparam("size"))
)
_STALE = _NOTES.where(_OTHER).limit(bindparam("size"))
_BY_IDS = _NOTES.where(notes.c.id.in_(bindparam("ids", expanding=True)))
_AMONG = _BY_IDS.where(notes.c.embedded.is_(None) | _OTHER)
_UNCHANGED = (
    notes.c.space == bindparam("owner"),
    notes.c.id == bindparam("note"),
    notes.c.version == bindparam("read_at"),
)
_MARK = notes.update().where(*_UNCHANGED).values(embedded=bindparam("model"), judged=None)
_ITS = vectors.update().where(vectors.c.space == bindparam("owner"), vectors.c.note_id == bindparam("note"))
_REPACK = _ITS.where(select(notes.c.seq).where(*_UNCHANGED).exists()).values(sentences=bindparam("packed"))
_BESIDE = (
    _ITS.where(vectors.c.model != bindparam("label"))
    .values(former_model=vectors.c.model, former_data=vectors.c.data)
    .values(model=bindparam("label"), data=bindparam("rows"), version=bindparam("now"))
)
_CURRENT = vectors.c.model == bindparam("model")
_FORMER = vectors.c.former_model == bindparam("model")
OF_MODEL = case((_CURRENT, vectors.c.data), (_FORMER, vectors.c.former_data)).label("data")
_MADE = select(vectors.c.note_id, OF_MODEL, vectors.c.version).where(
    vectors.c.space == bindparam("space"), _CURRENT | _FORMER
)
_SINCE = (
    _MADE.where(
        vectors.c.version >= bindparam("version"),
        tuple_(vectors.c.version, vectors.c.note_id) > tuple_(bindparam("version"), bindparam("after")),
    )
    .order_by(vectors.c.version, vectors.c.note_id)
    .limit(_PAGE)
)
_OF = _MADE.where(vectors.c.note_id.in_(bindparam("ids", expanding=True)))
_SENTENCES = select(vectors.c.note_id, vectors.c.sentences).where(
    vectors.c.space == bindparam("space"), vectors.c.note_id.in_(bindparam("ids", expanding=True))
)


class Pending(NamedTuple):
    """A note that lacks a model's vectors."""

    note: Note
    version: int
    """The version at which it was read."""
    embedded: str | None
    """The model whose vectors it has."""


def pending(conn: Connection, space: Space, model: str, size: int, only_new: bool = False) -> list[Pending]:
    """Notes that this model has not embedded: the user's words, newest first; replies; those of another model."""
    rows: list[Row[Any]] = []
    for query in (_USERS, _REPLIES) if only_new else (_USERS, _REPLIES, _STALE):
        if len(rows) < size:
            rows += conn.execute(query, {"space": space.id, "model": model, "size": size - len(rows)})
    return [Pending(stored.from_row(row), row.version, row.embedded) for row in rows]


def pending_among(conn: Connection, space: Space, model: str, ids: Sequence[str]) -> list[Pending]:
    rows = conn.execute(_AMONG, {"space": space.id, "model": model, "ids": list(ids)})
    return [Pending(stored.from_row(row), row.version, row.embedded) for row in rows]


def waiting(conn: Connection, labels: Collection[str], tenant: str | None, space: Space | None) -> int:
    """How many notes have no vectors by any of these models: in one space, or in those that have a job for it."""
    whose = owned(tenant, space) & (true() if space else spaces.c.id.in_(jobs.spaces_with("embed")))
    lacking: list[ColumnElement[bool]] = [notes.c.embedded.is_(None)]
    for low, high in pairwise(["", *sorted(labels), ""]) if labels else ():
        lacking.append((notes.c.embedded > low) & (notes.c.embedded < high if high else true()))
    counts = (
        select(func.count()).where(notes.c.space == spaces.c.id, one).scalar_subquery() for one in lacking
    )
    return int(
        conn.execute(select(func.sum(reduce(add, counts))).select_from(spaces).where(whose)).scalar() or 0
    )


def versioned(conn: Connection, space: Space, ids: Sequence[str]) -> list[Pending]:
    rows = conn.execute(_BY_IDS, {"space": space.id, "ids": list(ids)})
    return [Pending(stored.from_row(row), row.version, row.embedded) for row in rows]


def put_sentences(
    conn: Connection, space: Space, note_id: str, version: int, sentences: bytes | None
) -> None:
    """Replace what is beside a note's vectors, unless the note has changed since this version."""
    conn.execute(_REPACK, {"owner": space.id, "note": note_id, "read_at": version, "packed": sentences})


def put(
    change: Change,
    model: str,
    made: Mapping[str, tuple[int, bytes]],
    sentences: Mapping[str, bytes] | None = None,
) -> None:
    """Store each note's vectors, unless it was edited or forgotten after the version that was embedded."""
    space, rows = change.space.id, []
    for note_id, (version, data) in made.items():
        marked = {"owner": space, "note": note_id, "read_at": version, "model": model}
        if change.conn.execute(_MARK, marked).rowcount:
            rows.append(
                {"space": space, "note_id": note_id, "model": model, "version": change.version}
                | {"data": data, "sentences": (sentences or {}).get(note_id)}
            )
    if rows:
        ids = [row["note_id"] for row in rows]
        change.conn.execute(vectors.delete().where(vectors.c.space == space, vectors.c.note_id.in_(ids)))
        change.conn.execute(vectors.insert(), rows)


def put_beside(change: Change, model: str, made: Mapping[str, tuple[int, bytes]]) -> None:
    """Like `put`, but the vectors that each note has stay readable until `drop_former`."""
    for note_id, (version, data) in made.items():
        which = {"owner": change.space.id, "note": note_id}
        if change.conn.execute(_MARK, which | {"read_at": version, "model": model}).rowcount:
            change.conn.execute(_BESIDE, which | {"label": model, "rows": data, "now": change.version})


def drop_former(conn: Connection, space: Space) -> bool:
    """Drop some of the vectors that a move has replaced. False when none were left."""
    ours = vectors.c.space == space.id
    some = select(vectors.c.note_id).where(ours, vectors.c.former_model.is_not(None)).limit(4 * _PAGE)
    cleared = (
        vectors.update().where(ours, vectors.c.note_id.in_(some)).values(former_model=None, former_data=None)
    )
    return bool(conn.execute(cleared).rowcount)


def since(conn: Connection, space: Space, model: str, version: int) -> Iterator[dict[str, bytes]]:
    """Batches of this model's vectors that were stored after a version, by note."""
    place = {"space": space.id, "model": model, "version": version + 1, "after": ""}
    while rows := conn.execute(_SINCE, place).all():
        yield {note_id: data for note_id, data, _ in rows}
        if len(rows) < _PAGE:
            return
        place |= {"version": rows[-1].version, "after": rows[-1].note_id}


def of(conn: Connection, space: Space, model: str, ids: Iterable[str]) -> dict[str, bytes]:
    return {
        row.note_id: row.data
        for batch in batches(ids)
        for row in conn.execute(_OF, {"space": space.id, "model": model, "ids": batch})
    }


def sentences_of(conn: Connection, space: Space, ids: Iterable[str]) -> dict[str, bytes]:
    """What `put` was given beside these notes' vectors."""
    found = (conn.execute(_SENTENCES, {"space": space.id, "ids": batch}) for batch in batches(ids))
    return {note_id: data for rows in found for note_id, data in rows if data}


def unfinished(conn: Connection, model: str, moved: bool | None = None) -> list[Space]:
    """The spaces that have notes which this model has not embedded.

    `moved` chooses among those that have moved, or those that have not. A moving space is unfinished for both.
    """
    behind = select(notes.c.seq).where(notes.c.space == spaces.c.id, notes.c.embedded.is_(None) | _OTHER)
    wanted: ColumnElement[bool] = behind.exists()
    if moved is not None:
        wanted = (spaces.c.embedder == MOVING) | ((spaces.c.embedder == (MOVED if moved else None)) & wanted)
    names = select(spaces.c.tenant, spaces.c.user, spaces.c.persona).where(wanted)
    return [Space(*row) for row in conn.execute(names, {"model": model})]


def queue(conn: Connection, behind: Iterable[Space]) -> None:
    for space in behind:
        jobs.enqueue(conn, space, "embed")


def is_users(note: Note) -> bool:
    """Whether these are words that the user said or wrote, as `latest_words` chooses them."""
    return note.source == "written" or (note.kind, note.source) == ("message", "said")


def latest_words(conn: Connection, space: Space, size: int) -> dict[str, str]:
    """The beginnings of what the user said or wrote in about that many of the latest turns, by note."""
    latest = select(
        notes.c.id, notes.c.kind, notes.c.source, func.substr(notes.c.text, 1, 2000).label("text")
    )
    recent = (
        latest.where(notes.c.space == space.id).order_by(notes.c.version.desc()).limit(2 * size).subquery()
    )
    own = (recent.c.source == "written") | ((recent.c.kind == "message") & (recent.c.source == "said"))
    return {row.id: row.text for row in conn.execute(select(recent.c.id, recent.c.text).where(own))}


def begin_move(change: Change) -> None:
    unmoved = spaces.update().where(spaces.c.id == change.space.id, spaces.c.embedder.is_(None))
    change.conn.execute(unmoved.values(embedder=MOVING))
    jobs.enqueue(change.conn, change.space, "embed")


def finish_move(change: Change) -> None:
    change.conn.execute(spaces.update().where(spaces.c.id == change.space.id).values(embedder=MOVED))


def any_move(conn: Connection) -> bool:
    """Whether any space has moved, or is moving."""
    return (
        conn.execute(select(spaces.c.id).where(spaces.c.embedder.is_not(None)).limit(1)).first() is not None
    )
