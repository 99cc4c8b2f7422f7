"""Reading and writing notes. Every write here keeps the vectors, the derivations and the index's log true."""

import hashlib
import json
import time
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, date, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Select, TextClause, and_, bindparam, func, select, text, true, tuple_

from memthru.notes import Note, Space, Statement, by_time, has_metadata, read_from, storable
from memthru.store import jobs
from memthru.store.containing import may_hold
from memthru.store.database import Change, Connection, batches
from memthru.store.tables import derivations, notes, removals, vectors

_FIELDS = tuple(field.name for field in fields(Note))
_TIMES = ("time", "valid_from", "valid_until", "expires_at")
_LISTS = ("derived_from", "cues", "keywords")
_WORDS = ("text", "subject", "key", "value", "quote", "keywords", "cues", "speaker", "category")
_EPOCH = datetime.fromtimestamp(0, UTC)

COLUMNS = [notes.c[name] for name in _FIELDS]
"""Select these, in this order, for `from_row`."""
_UNEXPIRED = notes.c.expires_at.is_(None) | (
    notes.c.expires_at > bindparam("now", callable_=time.time, unique=True)
)
SHOWN = notes.c.hidden.is_(None) & _UNEXPIRED
CURRENT = SHOWN & ((notes.c.kind != "fact") | notes.c.valid_until.is_(None))
# The first term lets SQLite use the partial index, and the second makes it prefer that one.
PINNED = and_(text("pinned"), notes.c.pinned == true(), SHOWN)

_ALL = select(*COLUMNS)
_BY_IDS = select(*COLUMNS).where(
    notes.c.space == bindparam("space"), notes.c.id.in_(bindparam("ids", expanding=True))
)
_PINS = select(*COLUMNS).where(notes.c.space == bindparam("space"), PINNED)
_CHANGED = (
    select(*COLUMNS, notes.c.version)
    .where(
        notes.c.space == bindparam("space"),
        tuple_(notes.c.version, notes.c.seq) > tuple_(bindparam("version"), bindparam("after")),
    )
    .order_by(notes.c.version, notes.c.seq)
    .limit(bindparam("size"))
)
_REMOVED = select(removals.c.note_id).where(
    removals.c.space == bindparam("space"), removals.c.version > bindparam("version")
)
_INSERT = notes.insert()


def slot(subject: str | None, key: str | None) -> str | None:
    """What the values of one subject and key share, however the two are spelled."""
    if key is None:
        return None
    plain = unicodedata.normalize("NFKC", storable(f"{subject or ''} | {key}")).casefold()
    return hashlib.sha256(" ".join(plain.replace("_", " ").replace("-", " ").split()).encode()).hexdigest()[
        :16
    ]


def select_in(space: Space, *conditions: ColumnElement[bool]) -> Select[Any]:
    """In the user's view of a space, this leaves internal notes out."""
    query = _ALL.where(notes.c.space == space.id, *conditions)
    return query.where(~notes.c.internal) if space.as_user else query


def size(text: str, metadata: dict[str, Any] | None) -> int:
    """The bytes that count towards a user's limit."""
    return len(storable(text).encode()) + (len(json.dumps(metadata)) if metadata else 0)


def from_row(row: Sequence[Any]) -> Note:
    values = dict(zip(_FIELDS, row, strict=False))
    for name in _TIMES:
        if values[name] is not None:
            values[name] = _EPOCH + timedelta(seconds=values[name])
    for name in _LISTS:
        values[name] = tuple(values[name] or ())
    values["options"], values["metadata"] = values["options"] or {}, values["metadata"] or {}
    if values["expires_at"] and values["expires_at"].timestamp() <= time.time():
        values["hidden"] = values["hidden"] or "expired"
    values["until"] = values["until"] and date.fromisoformat(values["until"])
    values["statements"] = _statements(values["statements"])
    return Note(**values)


def _statements(stored: Sequence[Any] | None) -> tuple[Statement, ...]:
    return (
        tuple([Statement(*row)._replace(updates=tuple(map(tuple, row[5]))) for row in stored])
        if stored
        else ()
    )


def fetch(conn: Connection, query: Select[Any], **values: Any) -> list[Note]:
    return [from_row(row) for row in conn.execute(query, values).all()]


def prepared(*conditions: ColumnElement[bool] | TextClause, newest: bool) -> Callable[..., list[Note]]:
    """A `select_in` that every turn makes, in order of time. Building one costs more than running it.

    It is called with a connection, a space, a limit, and the values of its conditions.
    """
    order = (notes.c.time.desc(), notes.c.seq.desc()) if newest else (notes.c.time, notes.c.seq)
    whole = (
        _ALL.where(notes.c.space == bindparam("space"), *conditions)
        .order_by(*order)
        .limit(bindparam("limit"))
    )
    views = {False: whole, True: whole.where(~notes.c.internal)}

    def run(conn: Connection, space: Space, limit: int, **values: Any) -> list[Note]:
        return fetch(conn, views[space.as_user], space=space.id, limit=limit, **values)

    return run


def _column(value: Any) -> Any:
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, datetime):
        return value.timestamp()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, tuple | list | dict):
        return _json(value) or None
    return value


def _json(value: Any) -> Any:
    if isinstance(value, dict):
        return {storable(key): _json(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_json(item) for item in value]
    return storable(value) if isinstance(value, str) else value


def add(change: Change, new: Sequence[Note]) -> None:
    if not new:
        return
    shared = {"space": change.space.id, "version": change.version}
    rows = [
        {name: _column(getattr(note, name)) for name in _FIELDS if name != "seq"}
        | shared
        | {"slot": slot(note.subject, note.key), "pinned_by_user": _pinned_by_user(change, note)}
        for note in new
    ]
    change.conn.execute(_INSERT, rows)
    change.grew += sum(size(note.text, note.metadata) for note in new)
    _derive(change, new)
    jobs.enqueue(change.conn, change.space, "embed")


def _pinned_by_user(change: Change, note: Note) -> bool:
    return note.pinned and (note.pinned_by_user or change.space.as_user)


def update(change: Change, note: Note, **changes: Any) -> Note:
    """Change some fields of a note that was read in this transaction. New words are embedded again."""
    if changes.get("text", note.text) != note.text:
        changes |= {"statements": (), "edited_at": time.time()}
    if changes.get("pinned", note.pinned) != note.pinned:
        changes.setdefault("pinned_by_user", changes["pinned"] and change.space.as_user)
    changed = {name: value for name, value in changes.items() if value != getattr(note, name)}
    if not changed:
        return note
    updated = replace(note, **changed)
    change.grew += size(updated.text, updated.metadata) - size(note.text, note.metadata)
    values = {name: _column(value) for name, value in changed.items()} | {"version": change.version}
    its_vectors = (vectors.c.space == change.space.id) & (vectors.c.note_id == note.id)
    if any(name in changed for name in _WORDS):
        values |= {"embedded": None, "judged": None, "slot": slot(updated.subject, updated.key)}
        change.conn.execute(vectors.delete().where(its_vectors))
        jobs.enqueue(change.conn, change.space, "embed")
    elif changed.keys() & {"time", "source", "kind"}:
        change.conn.execute(vectors.update().where(its_vectors).values(sentences=None))
    change.conn.execute(
        notes.update().where(notes.c.space == change.space.id, notes.c.id == note.id).values(values)
    )
    if "derived_from" in changed:
        change.conn.execute(
            derivations.delete().where(
                derivations.c.space == change.space.id, derivations.c.note_id == note.id
            )
        )
        _derive(change, [updated])
    change.rewrote |= any(
        name in changed for name in (*_WORDS, "hidden", "time", "source", "kind", "internal")
    )
    return updated


def remove(change: Change, ids: Iterable[str]) -> int:
    """Delete notes with their vectors, and return how many there were. Forget does the rest."""
    removed, space = 0, change.space.id
    for batch in batches(set(ids)):
        deleted = notes.delete().where(notes.c.space == space, notes.c.id.in_(batch))
        rows = change.conn.execute(deleted.returning(notes.c.id, notes.c.text, notes.c.metadata)).all()
        if not (gone := [row.id for row in rows]):
            continue
        change.grew -= sum(size(row.text, row.metadata) for row in rows)
        change.conn.execute(vectors.delete().where(vectors.c.space == space, vectors.c.note_id.in_(gone)))
        for column in (derivations.c.note_id, derivations.c.source_id):
            change.conn.execute(derivations.delete().where(derivations.c.space == space, column.in_(gone)))
        logged = [{"space": space, "version": change.version, "note_id": id_} for id_ in gone]
        change.conn.execute(removals.insert(), logged)
        removed += len(gone)
        change.rewrote = True
    return removed


def _derive(change: Change, made: Sequence[Note]) -> None:
    rows = [
        {"space": change.space.id, "source_id": source, "note_id": note.id}
        for note in made
        for source in set(note.derived_from)
    ]
    if rows:
        change.conn.execute(derivations.insert(), rows)


def get(conn: Connection, space: Space, ids: Iterable[str]) -> dict[str, Note]:
    """The notes that exist among these ids, hidden and past ones included."""
    found = (
        from_row(row)
        for batch in batches(set(map(storable, ids)))
        for row in conn.execute(_BY_IDS, {"space": space.id, "ids": batch}).all()
    )
    return {note.id: note for note in found if space.shows(note)}


def get_beside(conn: Connection, space: Space, origins: Mapping[str, str]) -> dict[str, Note]:
    """Notes of the memories that a chat in `space` reads, given the name of each one's memory by its id."""
    return {
        id_: read_from(note, name)
        for name in set(origins.values())
        for id_, note in get(
            conn, space.beside(name), (key for key in origins if origins[key] == name)
        ).items()
    }


def derived_from(conn: Connection, space: Space, source_ids: Iterable[str]) -> list[Note]:
    """The notes that were made from any of these."""
    ids: set[str] = set()
    for batch in batches(source_ids):
        made = select(derivations.c.note_id).where(
            derivations.c.space == space.id, derivations.c.source_id.in_(batch)
        )
        ids.update(conn.execute(made).scalars())
    return list(get(conn, space, ids).values())


def by_fingerprint(conn: Connection, space: Space, fingerprints: Iterable[str]) -> list[Note]:
    return [
        note
        for batch in batches(set(fingerprints))
        for note in fetch(conn, select_in(space, notes.c.fingerprint.in_(batch)))
    ]


def pins(conn: Connection, space: Space) -> list[Note]:
    """Oldest first. A pinned fact stays pinned when it is replaced in the background."""
    return by_time(filter(space.shows, map(from_row, conn.execute(_PINS, {"space": space.id}))))


@dataclass(frozen=True, kw_only=True)
class Filters:
    """Which notes a list or a search is about. None lets all through."""

    kind: str | None = None
    source: str | None = None
    pinned: bool | None = None
    conversation: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    metadata: Mapping[str, Any] | None = None
    """SQL only asks that a note have some. `has_metadata` does the rest."""

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        for name in ("kind", "source", "conversation"):
            if (value := getattr(self, name)) is not None:
                yield notes.c[name] == value
        if self.pinned is not None:
            yield PINNED if self.pinned else ~notes.c.pinned
        if self.since is not None:
            yield notes.c.time >= self.since.timestamp()
        if self.until is not None:
            yield notes.c.time < self.until.timestamp()
        if self.metadata:
            yield notes.c.metadata.is_not(None)


def ids_matching(conn: Connection, space: Space, **filters: Any) -> set[str]:
    """Of the notes in sight, past facts included, that pass these `Filters`."""
    wanted = Filters(**filters)
    query = select_in(space, SHOWN, *wanted.conditions()).with_only_columns(notes.c.id, notes.c.metadata)
    return {
        id_ for id_, metadata in conn.execute(query) if has_metadata(metadata or {}, wanted.metadata or {})
    }


def expired(conn: Connection, space: Space | None, limit: int) -> dict[str, list[str]]:
    """By space id, some of the notes whose time has passed."""
    query = select(notes.c.space, notes.c.id).where(notes.c.expires_at <= time.time()).limit(limit)
    found = defaultdict(list)
    # As an expression, so that the few notes that have expired are read, and not all of the space's.
    for space_id, note_id in conn.execute(query.where(notes.c.space + "" == space.id) if space else query):
        found[space_id].append(note_id)
    return found


def page(
    conn: Connection,
    space: Space,
    *,
    before: tuple[float, int] | None = None,
    limit: int | None = None,
    past: bool = False,
    containing: Sequence[str] = (),
    **filters: Any,
) -> list[Note]:
    """Current notes that pass these `Filters`, newest first. `before` is `(time.timestamp(), seq)` of a note.

    `containing` takes `folded` words, and lets through every note that may hold them all.
    """
    # The words come first: they turn most rows away before the later columns are decoded.
    worded = (may_hold(word, conn.dialect.name) for word in containing)
    query = select_in(space, *worded, SHOWN if past else CURRENT, *Filters(**filters).conditions())
    if before is not None:
        query = query.where(tuple_(notes.c.time, notes.c.seq) < before)
    return fetch(conn, query.order_by(notes.c.time.desc(), notes.c.seq.desc()).limit(limit))


def changed_since(conn: Connection, space: Space, version: int, size: int = 1000) -> Iterator[list[Note]]:
    """Batches of the notes written after a version, hidden ones included; from version 0, all of them."""
    place = {"space": space.id, "version": version, "after": 2**62, "size": size}
    while rows := conn.execute(_CHANGED, place).all():
        yield [from_row(row) for row in rows]
        if len(rows) < size:
            return
        place |= {"version": rows[-1].version, "after": rows[-1].seq}


def removed_since(conn: Connection, space: Space, version: int) -> list[str]:
    """Apply these before the changed notes: an import can bring an id back."""
    return list(conn.execute(_REMOVED, {"space": space.id, "version": version}).scalars())


def count(conn: Connection, space: Space) -> int:
    """How many current notes the space has."""
    return conn.execute(select(func.count()).where(notes.c.space == space.id, CURRENT)).scalar_one()
