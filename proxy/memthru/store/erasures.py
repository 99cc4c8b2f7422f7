"""What a forget leaves behind: its entry in the list, tombstones, the marks of erased notes, and owed cleaning."""

import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import case, select

from memthru.notes import Space, iso, new_id
from memthru.store import ledger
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


def add_forget(
    change: Change, forget_id: str, stones: Sequence[Tombstone], marks: Mapping[str, Extent], **detail: Any
) -> None:
    """List a forget, leave its tombstones and marks, and enter it in the ledger. `detail` has what it `erased`."""
    entry = ledger.entry(
        "forget", space=change.space.id, forget=forget_id, tombstones=stones, marks=marks, **detail
    )
    leave(change.conn, change.space.id, entry)
    ledger.add(change.conn, entry)
    change.forgot = True


def leave(conn: Connection, space_id: str, forget: ledger.Entry) -> None:
    """A value that is forgotten again gets a new id, which ends every exemption from the old one."""
    forget_id, stones = forget["forget"], {Tombstone(*stone) for stone in forget["tombstones"]}
    for batch in batches(stone.mark for stone in stones):
        conn.execute(tombstones.delete().where(tombstones.c.space == space_id, tombstones.c.mark.in_(batch)))
    if stones:
        shared = {"space": space_id, "forget": forget_id or None}
        conn.execute(tombstones.insert(), [shared | stone._asdict() for stone in stones])
    _put_marks(conn, space_id, forget["marks"], forget_id)
    if forget_id:
        row = {
            "space": space_id,
            "id": forget_id,
            "created_at": _moment(forget),
            "erased": forget.get("erased", {}),
        }
        conn.execute(upsert(conn, forgets).on_conflict_do_nothing(), row)


def past_forgets(conn: Connection, space: Space) -> list[PastForget]:
    """Newest first."""
    listed = select(*(forgets.c[name] for name in PastForget._fields)).where(forgets.c.space == space.id)
    older = select(tombstones.c.id).where(tombstones.c.space == space.id, tombstones.c.forget.is_(None))
    return [
        *(PastForget(*row) for row in conn.execute(listed.order_by(forgets.c.created_at.desc()))),
        *(PastForget(id_, None, {}) for id_ in conn.execute(older.distinct().order_by("id")).scalars()),
    ]


def lift(
    change: Change, forget_id: str | None = None, tombstone_ids: Iterable[str] = (), marks: Iterable[str] = ()
) -> None:
    """Remove a forget's tombstones and marks, or else single ones. The forget stays in the list, as lifted."""
    lifted = {"forget": forget_id, "tombstones": sorted(tombstone_ids), "marks": sorted(marks)}
    if any(lifted.values()):
        entry = ledger.entry("lift", space=change.space.id, **lifted)
        take_away(change.conn, change.space.id, entry)
        ledger.add(change.conn, entry)
        change.forgot = True


def take_away(conn: Connection, space_id: str, lift: ledger.Entry) -> None:
    # An older release's tombstone is listed as a forget under its own id.
    made_by = [lift["forget"]] if lift["forget"] else []
    for column, keys in (
        (tombstones.c.forget, made_by),
        (erasures.c.forget, made_by),
        (tombstones.c.id, [*made_by, *lift["tombstones"]]),
        (erasures.c.mark, lift["marks"]),
    ):
        for batch in batches(keys):
            conn.execute(column.table.delete().where(column.table.c.space == space_id, column.in_(batch)))
    listed = forgets.update().where(forgets.c.space == space_id, forgets.c.id.in_(made_by))
    conn.execute(listed.where(forgets.c.lifted_at.is_(None)).values(lifted_at=_moment(lift)))


def _moment(entry: ledger.Entry) -> float:
    return datetime.fromisoformat(entry["time"]).timestamp() if entry["time"] else time.time()


def tombstones_of(conn: Connection, space: Space) -> list[Tombstone]:
    query = select(*(tombstones.c[name] for name in Tombstone._fields)).where(tombstones.c.space == space.id)
    return [Tombstone(*row) for row in conn.execute(query)]


def add_marks(change: Change, marks: Mapping[str, Extent], forget_id: str = "") -> None:
    """No lift of a forget removes marks that are added without its id."""
    _put_marks(change.conn, change.space.id, marks, forget_id)
    change.forgot |= bool(marks)


def _put_marks(conn: Connection, space_id: str, marks: Mapping[str, Extent], forget_id: str) -> None:
    """A note that went whole stays so, whatever happens to its twin."""
    insert = upsert(conn, erasures)
    how = case((erasures.c.how == "whole", "whole"), else_=insert.excluded.how)
    statement = insert.on_conflict_do_update(index_elements=list(erasures.primary_key), set_={"how": how})
    shared = {"space": space_id, "forget": forget_id}
    for batch in batches(sorted(marks), 5000):
        conn.execute(statement, [shared | {"mark": mark, "how": marks[mark]} for mark in batch])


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


def owe_cleanup(change: Change) -> str:
    """Record, with the deletion itself, that bytes and outside copies are still to go. It outlives a crash."""
    change.conn.execute(cleanups.insert(), {"id": (id_ := new_id("c")), "space": change.space.id})
    return id_


def owed_cleanups(conn: Connection) -> dict[str, str]:
    """The id of each one's space, by its own id."""
    return dict(conn.execute(select(cleanups.c.id, cleanups.c.space)).all())


def settle_cleanups(conn: Connection, ids: Iterable[str]) -> None:
    for batch in batches(ids):
        conn.execute(cleanups.delete().where(cleanups.c.id.in_(batch)))
