"""What a forget leaves behind: tombstones, the marks of erased notes, and the cleaning that is still owed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from sqlalchemy import case, select

from memthru.notes import Space, new_id
from memthru.store.database import Change, Connection, batches, upsert
from memthru.store.tables import cleanups, erasures, reviews, tombstones

Extent = Literal["whole", "cut", "opening"]
"""How much of a note went. An "opening" went whole, but may well be said again: a greeting, a short question."""


class Tombstone(NamedTuple):
    id: str
    """Shared by all the spellings of one forgotten value."""
    mark: str
    digits: bool
    length: int


def add_tombstones(change: Change, stones: Sequence[Tombstone]) -> None:
    """A value that is forgotten again gets a new id, which ends every exemption from the old one."""
    if not stones:
        return
    mine = tombstones.c.space == change.space.id
    for batch in batches(stone.mark for stone in stones):
        change.conn.execute(tombstones.delete().where(mine, tombstones.c.mark.in_(batch)))
    rows = [{"space": change.space.id, **stone._asdict()} for stone in set(stones)]
    change.conn.execute(tombstones.insert(), rows)
    change.forgot = True


def tombstones_of(conn: Connection, space: Space) -> list[Tombstone]:
    query = select(*(tombstones.c[name] for name in Tombstone._fields)).where(tombstones.c.space == space.id)
    return [Tombstone(*row) for row in conn.execute(query)]


def add_marks(change: Change, marks: Mapping[str, Extent]) -> None:
    """A note that went whole stays so, whatever happens to its twin."""
    if not marks:
        return
    insert = upsert(change.conn, erasures)
    how = case((erasures.c.how == "whole", "whole"), else_=insert.excluded.how)
    statement = insert.on_conflict_do_update(index_elements=list(erasures.primary_key), set_={"how": how})
    for batch in batches(sorted(marks), 5000):
        change.conn.execute(
            statement, [{"space": change.space.id, "mark": mark, "how": marks[mark]} for mark in batch]
        )
    change.forgot = True


def marks_of(conn: Connection, space: Space) -> dict[str, Extent]:
    return dict(
        conn.execute(select(erasures.c.mark, erasures.c.how).where(erasures.c.space == space.id)).all()
    )


def held(conn: Connection, space: Space) -> tuple[list[Tombstone], dict[str, Extent]]:
    """The tombstones and marks of the forgets that wait for review. They end with the review."""
    waiting = (reviews.c.space == space.id, reviews.c.state == "open", reviews.c.kind == "forget")
    stones: list[Tombstone] = []
    marks: dict[str, Extent] = {}
    for detail in conn.execute(select(reviews.c.detail).where(*waiting)).scalars():
        stones += [Tombstone(*stone) for stone in detail["tombstones"]]
        marks |= {mark: extent for mark, extent in detail["marks"].items() if marks.get(mark) != "whole"}
    return stones, marks


def owe_cleanup(change: Change) -> None:
    """Record, with the deletion itself, that bytes and outside copies are still to go. It outlives a crash."""
    change.conn.execute(cleanups.insert(), {"id": new_id("c"), "space": change.space.id})


def owed_cleanups(conn: Connection) -> dict[str, str]:
    """The id of each one's space, by its own id."""
    return dict(conn.execute(select(cleanups.c.id, cleanups.c.space)).all())


def settle_cleanups(conn: Connection, ids: Iterable[str]) -> None:
    for batch in batches(ids):
        conn.execute(cleanups.delete().where(cleanups.c.id.in_(batch)))
