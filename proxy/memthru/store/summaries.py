"""Summary segments, and the messages that none of them covers yet."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, func, select

from memthru.notes import Note, Space
from memthru.store import jobs, meta, notes
from memthru.store.database import Change, Connection
from memthru.store.notes import select_in
from memthru.store.tables import derivations
from memthru.store.tables import notes as table

SUMMARISE = "summarise"
ALL_CHATS = "*"
"""In place of a conversation: the summary of the whole space."""

Stretch = tuple[int, int]
"""The `seq` of a segment's first and last message."""


def _of(scope: str) -> ColumnElement[bool]:
    return table.c.conversation.is_(None) if scope == ALL_CHATS else table.c.conversation == scope


def segments(conn: Connection, space: Space, scope: str, replaced: bool = False) -> list[Note]:
    """A conversation's segments, or the space's, oldest first."""
    state = table.c.hidden.in_(("merged", "withdrawn")) if replaced else table.c.hidden.is_(None)
    query = select_in(space, table.c.kind == "summary", _of(scope), state)
    found = notes.fetch(conn, query.order_by(table.c.time, table.c.seq))
    return [segment for segment in found if "cap" in segment.options]


def stretches(conn: Connection, space: Space, of: Sequence[Note]) -> dict[str, Stretch]:
    """What each segment covers. It is derived from the first and last of those messages, if not from all."""
    made = derivations.join(
        table, (table.c.space == derivations.c.space) & (table.c.id == derivations.c.source_id)
    )
    query = (
        select(derivations.c.note_id, func.min(table.c.seq), func.max(table.c.seq))
        .select_from(made)
        .where(derivations.c.space == space.id, derivations.c.note_id.in_([segment.id for segment in of]))
        .group_by(derivations.c.note_id)
    )
    return {note_id: (first, last) for note_id, first, last in conn.execute(query)}


def _messages(
    conn: Connection, space: Space, scope: str, limit: int, *where: ColumnElement[bool]
) -> list[Note]:
    query = select_in(space.for_user(), table.c.kind == "message", table.c.hidden.is_(None), *where)
    query = query if scope == ALL_CHATS else query.where(_of(scope))
    return notes.fetch(conn, query.order_by(table.c.seq.desc()).limit(limit))[::-1]


def uncovered(
    conn: Connection, space: Space, scope: str, covered: Iterable[Stretch], limit: int
) -> list[Note]:
    """The newest messages outside these stretches, in the order stored."""
    return _messages(conn, space, scope, limit, *(~table.c.seq.between(*stretch) for stretch in covered))


def remember_model(change: Change, payload: dict[str, Any], credential: str | None) -> None:
    """Note which model wrote the space's summaries: one that is made again has no request to borrow from."""
    meta.put(change.conn, f"{SUMMARISE}:{change.space.id}", json.dumps([payload, credential]))


def requeue(change: Change, gone: Iterable[Note]) -> None:
    """Have these segments made again from the messages as they now stand. Other kinds of note are ignored."""
    scopes = {note.conversation or ALL_CHATS: note for note in gone if note.kind == "summary"}
    if scopes and (last := meta.get(change.conn, f"{SUMMARISE}:{change.space.id}")):
        payload, credential = json.loads(last)
        for scope, segment in scopes.items():
            if isinstance(cap := segment.options.get("cap"), int) and cap > 0:
                again = payload | {"cap": cap, "least": 0}
                jobs.enqueue(
                    change.conn, change.space, SUMMARISE, scope, payload=again, credential=credential
                )
