"""What a forget leaves behind: its entry in the list, tombstones, the marks of erased notes, and owed cleaning."""

import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import case, select

from memthru.notes import Space, iso, new_id
from memthru.store.database import Change, Connection, batches, upsert
from memthru.store.tables import cleanups, erasures, forgets, reviews, tombstones

STORES = {
    "message": "messages",
    "fact": "facts",
    "summary": "summaries",
    "fragment": "fragments",
    "journal": "journal",
}
"""What a receipt calls each kind of note."""

Extent = Literal["whole", "cut", "opening"]
"""How much of a note went. An "opening", in an older release's marks, went whole."""
Reach = Literal["all", "prose", "sources"]
"""Where a value is cut from resent history: everywhere, outside tool output and code, or only in the messages
that held it."""


class Tombstone(NamedTuple):
    id: str
    """Shared by all the spellings of one forgotten value."""
    mark: str
    digits: bool
    length: int
    reach: Reach | None = None
    """None in one from an older release, where the words that it matches decide."""


class PastForget(NamedTuple):
    id: str
    created_at: float | None
    """None for a tombstone from before forgets were listed."""
    erased: dict[str, int]
    lifted_at: float | None = None

    @property
    def note_count(self) -> int:
        return sum(self.erased.get(store, 0) for store in STORES.values())

    def public(self) -> dict[str, Any]:
        time, lifted = (
            iso(datetime.fromtimestamp(at, UTC)) if at else None for at in (self.created_at, self.lifted_at)
        )
        return {"id": self.id, "time": time, "erased": self.erased, "lifted_at": lifted}


def add_forget(change: Change, forget_id: str, erased: Mapping[str, int]) -> None:
    row = {"space": change.space.id, "id": forget_id, "created_at": time.time(), "erased": dict(erased)}
    change.conn.execute(forgets.insert(), row)


def past_forgets(conn: Connection, space: Space) -> list[PastForget]:
    """Newest first."""
    listed = select(*(forgets.c[name] for name in PastForget._fields)).where(forgets.c.space == space.id)
    older = select(tombstones.c.id).where(tombstones.c.space == space.id, tombstones.c.forget.is_(None))
    return [
        *(PastForget(*row) for row in conn.execute(listed.order_by(forgets.c.created_at.desc()))),
        *(PastForget(id_, None, {}) for id_ in conn.execute(older.distinct().order_by("id")).scalars()),
    ]


def lift(change: Change, forget_id: str) -> None:
    """Remove a forget's tombstones and marks. It stays in the list, as lifted."""
    space, run = change.space.id, change.conn.execute
    made_by = (tombstones.c.forget == forget_id) | (tombstones.c.id == forget_id)
    run(tombstones.delete().where(tombstones.c.space == space, made_by))
    run(erasures.delete().where(erasures.c.space == space, erasures.c.forget == forget_id))
    entry = forgets.update().where(forgets.c.space == space, forgets.c.id == forget_id)
    run(entry.where(forgets.c.lifted_at.is_(None)).values(lifted_at=time.time()))
    change.forgot = True


def remove(change: Change, tombstone_ids: Iterable[str] = (), marks: Iterable[str] = ()) -> None:
    """Lift single tombstones and marks, whichever forget made them."""
    for column, keys in ((tombstones.c.id, tombstone_ids), (erasures.c.mark, marks)):
        for batch in batches(keys):
            chosen = column.table.delete().where(column.table.c.space == change.space.id, column.in_(batch))
            change.forgot |= bool(change.conn.execute(chosen).rowcount)


def add_tombstones(change: Change, stones: Sequence[Tombstone], forget_id: str | None) -> None:
    """A value that is forgotten again gets a new id, which ends every exemption from the old one."""
    if not stones:
        return
    mine = tombstones.c.space == change.space.id
    for batch in batches(stone.mark for stone in stones):
        change.conn.execute(tombstones.delete().where(mine, tombstones.c.mark.in_(batch)))
    rows = [{"space": change.space.id, "forget": forget_id, **stone._asdict()} for stone in set(stones)]
    change.conn.execute(tombstones.insert(), rows)
    change.forgot = True


def tombstones_of(conn: Connection, space: Space) -> list[Tombstone]:
    query = select(*(tombstones.c[name] for name in Tombstone._fields)).where(tombstones.c.space == space.id)
    return [Tombstone(*row) for row in conn.execute(query)]


def add_marks(change: Change, marks: Mapping[str, Extent], forget_id: str = "") -> None:
    """A note that went whole stays so, whatever happens to its twin. No lift removes marks without a forget's id."""
    if not marks:
        return
    insert = upsert(change.conn, erasures)
    how = case((erasures.c.how == "whole", "whole"), else_=insert.excluded.how)
    statement = insert.on_conflict_do_update(index_elements=list(erasures.primary_key), set_={"how": how})
    shared = {"space": change.space.id, "forget": forget_id}
    for batch in batches(sorted(marks), 5000):
        change.conn.execute(statement, [shared | {"mark": mark, "how": marks[mark]} for mark in batch])
    change.forgot = True


def marks_of(conn: Connection, space: Space) -> dict[str, Extent]:
    """Of two forgets' marks for one note, "whole" comes last in the order and so counts."""
    query = select(erasures.c.mark, erasures.c.how).where(erasures.c.space == space.id)
    return dict(conn.execute(query.order_by(erasures.c.how)).all())


def held(conn: Connection, space: Space) -> tuple[list[Tombstone], dict[str, Extent]]:
    """What keeps the notes of held forgets out of resent history. It touches no other message."""
    waiting = (reviews.c.space == space.id, reviews.c.state == "open", reviews.c.kind == "forget")
    stones: list[Tombstone] = []
    marks: dict[str, Extent] = {}
    for detail in conn.execute(select(reviews.c.detail).where(*waiting)).scalars():
        waits = (Tombstone(*stone) for stone in detail["tombstones"])
        stones += [stone._replace(reach=stone.reach and "sources") for stone in waits]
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
