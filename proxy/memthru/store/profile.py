"""The notes that may enter the profile, and those that wait to be judged for it."""

from collections.abc import Container, Iterable, Sequence
from functools import cache
from typing import Any

from sqlalchemy import CompoundSelect, Text, bindparam, cast, or_, select, text, union_all

from memthru.notes import Kind, Note, Space
from memthru.store import notes
from memthru.store.corrections import CORRECTED
from memthru.store.database import Change, Connection, batches
from memthru.store.notes import COLUMNS, CURRENT
from memthru.store.tables import notes as table
from memthru.store.tables import spaces

EDITED = "edited"
"""The option that marks a note which a person has changed by hand: the space's version when its words last were."""
JUDGED = "judged"
"""The option that holds the fields which memthru has judged for itself, with their values."""
WRITTEN_BY = "written_by"
"""The option that marks a written note as a tool's or an imported document's."""

_OF_A_ROLE = 60
_MOST_CHANGES = 50
# SQLite uses a partial index only where the query repeats its condition word for word.
_HAS_ROLE, _UNJUDGED = text("role <> 'detail'"), text("judged IS NULL AND source <> 'replied'")
_IN_SPACE = table.c.space == bindparam("space")
_NEWEST = (table.c.time.desc(), table.c.seq.desc())
_OPTIONS = cast(table.c.options, Text)
_BY_HAND = (
    select(*COLUMNS)
    .where(_IN_SPACE, table.c.version > bindparam("version"), CURRENT)
    .where(or_(table.c.source == "written", *(_OPTIONS.like(f'%"{name}"%') for name in (EDITED, CORRECTED))))
    .order_by(table.c.version.desc(), table.c.seq.desc())
    .limit(_MOST_CHANGES)
)
_SINCE = (
    select(*table.c["id", "kind", "role"])
    .where(_IN_SPACE, table.c.version > bindparam("version"))
    .limit(_MOST_CHANGES)
)
_TO_JUDGE = notes.prepared(_UNJUDGED, newest=False)
_STATING = notes.prepared(
    table.c.kind == "message",
    table.c.statements.is_not(None),
    table.c.hidden.is_(None),
    table.c.time <= bindparam("latest"),
    newest=True,
)
_MARK_JUDGED = (
    table.update()
    .where(table.c.space == bindparam("owner"), table.c.id.in_(bindparam("ids", expanding=True)))
    .values(judged=True)
)


def candidates(conn: Connection, space: Space, kinds: Iterable[Kind]) -> list[Note]:
    """The newest current notes of each role and kind."""
    if not (wanted := tuple(sorted({*kinds} & {"fact", "journal", "message"}))):
        return []
    return [notes.from_row(row) for row in conn.execute(_candidates(wanted), {"space": space.id})]


@cache
def _candidates(kinds: tuple[str, ...]) -> CompoundSelect[Any]:
    lists = (
        select(*COLUMNS)
        .where(_IN_SPACE, _HAS_ROLE, table.c.role == role, table.c.kind == kind, CURRENT)
        .order_by(*_NEWEST)
        .limit(_OF_A_ROLE)
        for role in ("instruction", "profile", "state")
        for kind in kinds
    )
    return union_all(*(select(one.subquery()) for one in lists))


def may_have_changed(conn: Connection, space: Space, version: int, shown: Container[str]) -> bool:
    """Whether a note that has changed since this version is among those shown, or could take a place.

    Notes that were removed are not seen here. They move the space's epoch.
    """
    rows = conn.execute(_SINCE, {"space": space.id, "version": version}).all()
    return len(rows) == _MOST_CHANGES or any(
        id_ in shown or kind == "fact" or role not in (None, "detail") for id_, kind, role in rows
    )


def quotes_of(conn: Connection, space: Space, message_ids: Sequence[str]) -> dict[str, list[str]]:
    """The quotes of the facts that were made from these messages, past ones included."""
    quotes: dict[str, list[str]] = {}
    for made in notes.derived_from(conn, space, message_ids):
        for source in made.derived_from if made.kind == "fact" and made.source != "inferred" else ():
            quotes.setdefault(source, []).append(made.quote or "")
    return quotes


def changed_by_hand(conn: Connection, space: Space, version: int) -> list[Note]:
    """The current notes that a person has written, edited or corrected, and that have changed since this version."""
    return [notes.from_row(row) for row in conn.execute(_BY_HAND, {"space": space.id, "version": version})]


def is_only_judged(note: Note) -> bool:
    """Whether nobody has given the note its role, or changed it by hand."""
    return "role" in note.options.get(JUDGED, ()) and not note.options.keys() & {EDITED, CORRECTED}


def edited_since(note: Note, version: int) -> bool:
    edited = note.options.get(EDITED)
    return isinstance(edited, int) and edited > version


def unjudged(conn: Connection, space: Space, limit: int) -> list[Note]:
    """Oldest first, since a statement is read against those before it."""
    return _TO_JUDGE(conn, space, limit)


def spaces_to_judge(conn: Connection) -> list[Space]:
    waiting = select(table.c.seq).where(table.c.space == spaces.c.id, _UNJUDGED)
    names = select(spaces.c.tenant, spaces.c.user, spaces.c.persona).where(waiting.exists())
    return [Space(*row) for row in conn.execute(names)]


def mark_judged(change: Change, ids: Iterable[str]) -> None:
    for batch in batches(ids):
        change.conn.execute(_MARK_JUDGED, {"owner": change.space.id, "ids": batch})


def stated_before(conn: Connection, space: Space, message: Note, limit: int) -> list[Note]:
    """The newest earlier messages that hold statements."""
    return _STATING(conn, space, limit, latest=message.time.timestamp() + 1e-5)
