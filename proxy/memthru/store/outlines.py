"""Reading a whole space for its index. Most notes are plain messages, of which it needs no more than an outline."""

from collections.abc import Iterator
from typing import NamedTuple

import orjson
from sqlalchemy import Text, and_, bindparam, case, cast, select, tuple_

from memthru.notes import Source, Space, Statement
from memthru.store.database import Connection
from memthru.store.profile import JUDGED
from memthru.store.tables import notes, vectors
from memthru.store.vectors import OF_MODEL


class Outline(NamedTuple):
    """A message without its text."""

    id: str
    seq: int
    time: float
    source: Source
    conversation: str | None
    speaker: str | None
    fingerprint: str | None
    importance: float | None
    emotion: float | None
    sensitive: bool | None
    extracted: bool
    version: int
    stored_statements: str | None
    """Only if one of them overtakes another."""
    vectors: bytes | None
    sentences: bytes | None
    """What is stored beside its vectors. None where there is more to the note than this, so it must be read whole."""

    @property
    def statements(self) -> list[Statement]:
        return [Statement(*row) for row in orjson.loads(self.stored_statements or "[]")]


_OPTIONS, _STATEMENTS = cast(notes.c.options, Text), cast(notes.c.statements, Text)
_UPDATING = case((_STATEMENTS.like('%[["%'), _STATEMENTS))
_PLAIN = and_(
    notes.c.kind == "message",
    notes.c.version <= bindparam("up_to"),
    notes.c.helpful == 0,
    ~notes.c.pinned,
    ~notes.c.confirmed,
    *(column.is_(None) for column in notes.c["hidden", "expires_at"]),
    # The judge's list of what it has set is the only option that means nothing to the index.
    notes.c.options.is_(None) | (_OPTIONS.like(f'{{"{JUDGED}":{{%') & _OPTIONS.not_like("%}_%}")),
)
_PAGE = (
    select(*notes.c[Outline._fields[:-3]], _UPDATING, OF_MODEL, case((_PLAIN, vectors.c.sentences)))
    .outerjoin(vectors, (vectors.c.space == notes.c.space) & (vectors.c.note_id == notes.c.id))
    .where(
        notes.c.space == bindparam("space"),
        tuple_(notes.c.version, notes.c.seq) > tuple_(bindparam("version"), bindparam("after")),
    )
    .order_by(notes.c.version, notes.c.seq)
    .limit(bindparam("size"))
)


def of_space(conn: Connection, space: Space, model: str, up_to: int, size: int) -> Iterator[list[Outline]]:
    """Batches of all notes, in the order in which they last changed, with this model's vectors.

    One that changes after version `up_to` may come twice, and is then to be read whole.
    """
    place = {"space": space.id, "version": 0, "after": 2**62, "size": size, "up_to": up_to, "model": model}
    while True:
        # From the driver's cursor, since SQLAlchemy's rows would be a fifth of what loading a space costs.
        with conn.execute(_PAGE, place) as result:
            page = list(map(Outline._make, result.cursor.fetchall()))
        yield page
        if len(page) < size:
            return
        place |= {"version": page[-1].version, "after": page[-1].seq}
