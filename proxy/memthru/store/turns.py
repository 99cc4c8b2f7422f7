"""Stored turns: one row for each user message with one of its replies. They hold fingerprints and ids."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Select, bindparam, select

from memthru.notes import Space
from memthru.store.database import Change, Connection, batches
from memthru.store.tables import notes, turns


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredTurn:
    id: str
    conversation: str
    parent: str | None
    depth: int
    said: str
    """The fingerprint of the user's words; empty for a greeting."""
    reply: str
    """The fingerprint of the turn's last reply; empty if there was none, or it broke off."""
    request: str | None
    """The fingerprint of the whole request, on a turn that began a conversation."""
    said_note: str | None
    reply_notes: dict[str, str | None]
    """For the fingerprint of each round's reply, its note if it got one."""
    never_store: bool
    withdrawn: Literal["reply", "turn"] | None
    time: float
    """When it was said, which a replay can set."""
    created_at: float
    record: dict[str, Any] | None
    """What memthru added to this turn's prompt. None for history that did not pass through it."""
    version: int = 0

    @property
    def notes(self) -> list[str]:
        return [id_ for id_ in (self.said_note, *self.reply_notes.values()) if id_]


_FIELDS = StoredTurn.__slots__
_ROWS = select(*(turns.c[name] for name in _FIELDS)).where(turns.c.space == bindparam("space"))
_NEWEST = _ROWS.order_by(turns.c.version.desc()).limit(20)
_EXCHANGE = _NEWEST.where(turns.c.said == bindparam("said"), turns.c.reply == bindparam("reply"))
_RETRY = _NEWEST.where(
    turns.c.said == bindparam("said"),
    turns.c.request == bindparam("request"),
    turns.c.created_at >= bindparam("since"),
)
_OF_CONVERSATION = _ROWS.where(
    turns.c.conversation == bindparam("conversation"), turns.c.version > bindparam("version")
)
_INSERT = turns.insert()


def _fetch(conn: Connection, query: Select[Any], space: Space, **values: Any) -> list[StoredTurn]:
    rows = conn.execute(query, {"space": space.id, **values})
    return [StoredTurn(**dict(zip(_FIELDS, row, strict=True))) for row in rows]


def with_exchange(conn: Connection, space: Space, said: str, reply: str) -> list[StoredTurn]:
    """The newest turns with these words and this reply."""
    return _fetch(conn, _EXCHANGE, space, said=said, reply=reply)


def with_said(conn: Connection, space: Space, said: str) -> list[StoredTurn]:
    return _fetch(conn, _NEWEST.where(turns.c.said == said), space)


def with_reply(conn: Connection, space: Space, reply: str) -> list[StoredTurn]:
    return _fetch(conn, _NEWEST.where(turns.c.reply == reply), space)


def with_words(conn: Connection, space: Space, fingerprints: Iterable[str]) -> list[StoredTurn]:
    """The turns whose message or last reply has one of these fingerprints."""
    return [
        turn
        for batch in batches(set(fingerprints))
        for column in (turns.c.said, turns.c.reply)
        for turn in _fetch(conn, _ROWS.where(column.in_(batch)), space)
    ]


def with_request(conn: Connection, space: Space, said: str, request: str, since: float) -> list[StoredTurn]:
    return _fetch(conn, _RETRY, space, said=said, request=request, since=since)


def like(conn: Connection, space: Space, exchanges: Iterable[tuple[str, str]]) -> list[StoredTurn]:
    """Oldest first: the turns with one of these (said, reply), or never stored and with one of these saids."""
    found: list[StoredTurn] = []
    for batch in batches(set(exchanges), 400):
        saids, replies = zip(*batch, strict=True)
        query = _ROWS.where(turns.c.said.in_(saids), turns.c.reply.in_(replies) | turns.c.never_store)
        found += _fetch(conn, query, space)
    return sorted(found, key=lambda turn: turn.version)


def of_conversation(conn: Connection, space: Space, conversation: str, since: int) -> list[StoredTurn]:
    return _fetch(conn, _OF_CONVERSATION, space, conversation=conversation, version=since)


def news_since(conn: Connection, space: Space, version: int, own: Sequence[str]) -> bool:
    """Whether a note has changed after this version, besides these and what was made from them."""
    query = select(notes.c.id, notes.c.derived_from).where(
        notes.c.space == space.id, notes.c.version > version
    )
    rows = conn.execute(query.limit(100)).all()
    return len(rows) == 100 or any(not {id_, *(sources or ())} & set(own) for id_, sources in rows)


def add(change: Change, new: Sequence[StoredTurn]) -> None:
    shared = {"space": change.space.id, "version": change.version}
    if new:
        change.conn.execute(
            _INSERT, [{name: getattr(turn, name) for name in _FIELDS} | shared for turn in new]
        )


def update(change: Change, turn_id: str, **values: Any) -> None:
    row = turns.update().where(turns.c.space == change.space.id, turns.c.id == turn_id)
    change.conn.execute(row, values | {"version": change.version})
