"""Facts with their history, and the messages that wait for the extractor."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from sqlalchemy import BigInteger, Boolean, Select, bindparam, case, func, select

from memthru.notes import USER, Note, Space, by_time
from memthru.store import notes, summaries, timeline
from memthru.store.containing import beyond_ascii
from memthru.store.database import Change, Connection, batches
from memthru.store.notes import COLUMNS, CURRENT, select_in, slot
from memthru.store.tables import notes as table
from memthru.text.folding import plain
from memthru.text.people import relation_of

EXTRACT = "extract"

_OF_SLOT = select(*COLUMNS).where(table.c.space == bindparam("space"), table.c.slot == bindparam("slot"))
_THESE = table.update().where(
    table.c.space == bindparam("in_space"), table.c.id.in_(bindparam("ids", expanding=True))
)
_DUE = _THESE.values(extract_due=bindparam("due"))
# A message's own statements no longer speak for it then, which caches and indexes must learn.
_EXTRACTED = _THESE.values(
    extract_due=None,
    extracted=True,
    version=case((table.c.statements.is_(None), table.c.version), else_=bindparam("now", type_=BigInteger)),
)
_IN_CHAT, _IN_SIGHT = table.c.conversation == bindparam("chat"), table.c.hidden.is_(None)
_KNOWN = notes.prepared(table.c.kind == "fact", table.c.key.is_not(None), CURRENT, newest=True)
_WAITING = {
    (named, newest): notes.prepared(
        table.c.extract_due.is_not(None),
        _IN_SIGHT,
        _IN_CHAT if named else table.c.conversation.is_(None),
        newest=newest,
    )
    for named in (False, True)
    for newest in (False, True)
}
_BEFORE = notes.prepared(
    _IN_CHAT,
    table.c.kind == "message",
    _IN_SIGHT,
    table.c.time <= bindparam("latest"),
    (table.c.time < bindparam("earliest")) | (table.c.seq < bindparam("before")),
    newest=True,
)
_NEXT = notes.prepared(
    _IN_CHAT,
    table.c.kind == "message",
    _IN_SIGHT,
    table.c.time.between(bindparam("earliest"), bindparam("latest")),
    table.c.seq > bindparam("after"),
    newest=False,
)
_REPLY_SECONDS = 600


def of_key(conn: Connection, space: Space, subject: str | None, key: str | None) -> list[Note]:
    """Every saying of a subject and key, hidden and past ones included."""
    rows = conn.execute(_OF_SLOT, {"space": space.id, "slot": slot(subject, key)})
    return list(filter(space.shows, map(notes.from_row, rows)))


def rivals(conn: Connection, space: Space, fact: Note) -> list[Note] | None:
    """The current facts that a new value would replace. None unless it is new, and later than all that was said.

    That is the usual case, and it spares reading the whole history of a key with hundreds of values.
    """
    value, time = plain(fact.value), fact.time.timestamp()
    alike = "%".join(["", *re.findall("[a-z0-9]+", value[:200]), ""])
    asked = {
        "space": space.id,
        "slot": slot(fact.subject, fact.key),
        "time": time,
        "alike": alike,
        "one": not fact.many,
    }
    listed = conn.execute(_contenders(conn.dialect.name), asked).all()
    if timeline.STATUS in fact.options or any(
        row.time >= time or plain(row.value) == value for row in listed
    ):
        return None
    current = [] if fact.many else [row.id for row in listed if row.valid_until is None and not row.hidden]
    found = list(notes.get(conn, space, current).values())
    return None if any(timeline.SETTLED in rival.options for rival in found) else found


@cache
def _contenders(dialect: str) -> Select[Any]:
    """A key's sayings that are current or later than a time, or whose value may be the same as another."""
    value = func.coalesce(table.c.value, "")
    return _OF_SLOT.with_only_columns(*table.c["id", "value", "time", "valid_until", "hidden"]).where(
        (table.c.valid_until.is_(None) & bindparam("one", type_=Boolean))
        | (table.c.time >= bindparam("time"))
        | func.lower(value).like(bindparam("alike"))
        | beyond_ascii(value, dialect)
    )


def about(conn: Connection, space: Space, subject: str) -> list[Note]:
    """Every saying about this subject, hidden and past ones included."""
    return notes.fetch(conn, select_in(space, table.c.kind == "fact", table.c.subject == subject))


def people(conn: Connection, space: Space) -> list[Note]:
    """Newest first: the facts that name the user's people and pets, and one fact of every other subject."""
    in_sight = (table.c.space == space.id, table.c.kind == "fact", table.c.hidden.is_(None))
    keys = conn.execute(select(table.c.key).where(*in_sight, table.c.subject == USER).distinct()).scalars()
    found = [fact for key in keys.all() if relation_of(key or "") for fact in of_key(conn, space, USER, key)]
    first = select(func.min(table.c.seq)).where(*in_sight, table.c.subject != USER).group_by(table.c.subject)
    found += notes.fetch(conn, select(*COLUMNS).where(table.c.seq.in_(first)))
    return sorted(
        (fact for fact in found if not fact.hidden and space.shows(fact)), key=lambda fact: -fact.seq
    )


def sayings(conn: Connection, space: Space, fact: Note) -> list[Note]:
    """The fact with every repeat, ending and correction of its value."""
    value = plain(fact.value)
    others = of_key(conn, space, fact.subject, fact.key) if fact.kind == "fact" and fact.key else []
    return [
        fact,
        *(other for other in others if other.id != fact.id and plain(other.value) == value),
    ]


def history(conn: Connection, space: Space, fact: Note) -> list[Note]:
    """The earlier values of the fact's subject and key, newest first."""
    if fact.kind != "fact" or not fact.key:
        return []
    earlier = [
        other
        for other in of_key(conn, space, fact.subject, fact.key)
        if other.past
        and not other.hidden
        and other.id != fact.id
        and (other.time <= fact.time or not fact.past)
    ]
    return sorted(earlier, key=lambda other: (other.time, other.seq), reverse=True)


def settle(change: Change, touched: Iterable[Note]) -> None:
    """Bring facts up to date after these notes were added, hidden, restored or removed.

    What was made from a withdrawn message is withdrawn too, and its facts return with it.
    """
    touched = list(touched)
    facts = [note for note in touched if note.kind == "fact"]
    facts += _follow(change, [note.id for note in touched if note.kind == "message"])
    keys = {slot(fact.subject, fact.key): fact for fact in facts if fact.key}
    for fact in keys.values():
        stored = {note.id: note for note in of_key(change.conn, change.space, fact.subject, fact.key)}
        for settled in timeline.arrange(stored.values()):
            rewrite(change, stored[settled.id], settled)


def rewrite(change: Change, stored: Note, settled: Note) -> Note:
    """Store what the timeline has made of a fact."""
    fields = {name: getattr(settled, name) for name in ("hidden", "valid_until", "confirmed", "options")}
    return notes.update(change, stored, **fields)


def _follow(change: Change, message_ids: Sequence[str]) -> list[Note]:
    made = notes.derived_from(change.conn, change.space, message_ids)
    sources = notes.get(change.conn, change.space, (id_ for note in made for id_ in note.derived_from))
    withdrawn = {note.id for note in sources.values() if note.hidden == "withdrawn"}
    for note in made:
        if note.kind == "summary" and not note.hidden and not withdrawn.isdisjoint(note.derived_from):
            notes.update(change, note, hidden="withdrawn")
            summaries.requeue(change, [note])
        elif note.kind == "fact" and note.hidden != "held":
            said = timeline.as_said(note)
            if withdrawn.issuperset(note.derived_from):
                notes.update(change, rewrite(change, note, said), hidden="withdrawn")
            elif note.hidden == "withdrawn":
                notes.update(change, note, hidden=None)
    return [note for note in made if note.kind == "fact"]


def known(conn: Connection, space: Space, limit: int) -> list[Note]:
    """The newest current facts."""
    return _KNOWN(conn, space, limit)


def mark_due(change: Change, ids: Iterable[str], due: bool = True) -> None:
    for batch in batches(ids):
        change.conn.execute(_DUE, {"in_space": change.space.id, "ids": batch, "due": due or None})


def mark_extracted(change: Change, ids: Iterable[str]) -> None:
    for batch in batches(ids):
        change.conn.execute(_EXTRACTED, {"in_space": change.space.id, "ids": batch, "now": change.version})


def due(conn: Connection, space: Space, conversation: str, limit: int, newest: bool = False) -> list[Note]:
    """Messages that wait for the extractor, in the order said. A hidden one waits until it returns."""
    return by_time(_WAITING[bool(conversation), newest](conn, space, limit, chat=conversation))


def before(conn: Connection, space: Space, message: Note, limit: int) -> list[Note]:
    """The messages that led up to this one, oldest first."""
    if message.conversation is None:
        return []
    time = message.time.timestamp()
    place = {
        "chat": message.conversation,
        "latest": time + 1e-5,
        "earliest": time - 1e-5,
        "before": message.seq,
    }
    return _BEFORE(conn, space, limit, **place)[::-1]


def reply_to(conn: Connection, space: Space, message: Note) -> str:
    """The words of the reply that followed a message, or "" if none is stored."""
    time = message.time.timestamp()
    place = {"chat": message.conversation, "earliest": time - 1e-5, "latest": time + _REPLY_SECONDS}
    found = _NEXT(conn, space, 1, after=message.seq, **place)
    return found[0].text if found and found[0].source == "replied" else ""


def unchanged(conn: Connection, space: Space, shown: Sequence[Note]) -> bool:
    """Whether notes that a model was shown are still as they were: not forgotten, withdrawn or edited since."""
    stored = notes.get(conn, space, (note.id for note in shown))
    return all(
        (now := stored.get(note.id))
        and (now.text, now.value, now.hidden) == (note.text, note.value, note.hidden)
        for note in shown
    )
