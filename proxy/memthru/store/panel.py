"""Readings that only the panel needs. Each is bounded, so that a page costs the same in a space of any size."""

from collections.abc import Iterable

from sqlalchemy import func, or_, select, tuple_

from memthru.notes import Note, Space
from memthru.store.database import Connection, batches
from memthru.store.notes import CURRENT, fetch, select_in, slot
from memthru.store.tables import notes, spaces


def spaces_named(
    conn: Connection, tenant: str | None, user: str | None, words: str, limit: int
) -> list[Space]:
    """The spaces of a tenant and a user, None being any, with these letters in a name. The active come first."""
    names = (spaces.c.tenant, spaces.c.user, spaces.c.persona)
    query = select(*names).where(
        *(name == given for name, given in zip(names, (tenant, user), strict=False) if given)
    )
    if words:
        query = query.where(or_(*(name.icontains(words, autoescape=True) for name in names)))
    latest = func.coalesce(spaces.c.active_at, spaces.c.created_at)
    return [Space(*row) for row in conn.execute(query.order_by(latest.desc()).limit(limit))]


def around(conn: Connection, space: Space, message: Note, reach: int) -> list[Note]:
    """A message among those before and after it in its chat, in the order said."""
    if message.conversation is None:
        return [message]
    chat = select_in(space, notes.c.conversation == message.conversation, notes.c.kind == "message", CURRENT)
    stored = select(notes.c.time).where(notes.c.seq == message.seq).correlate(None).scalar_subquery()
    place, here = tuple_(notes.c.time, notes.c.seq), tuple_(stored, message.seq)
    before = chat.where(place < here).order_by(notes.c.time.desc(), notes.c.seq.desc()).limit(reach)
    after = chat.where(place > here).order_by(notes.c.time, notes.c.seq).limit(reach)
    return [*reversed(fetch(conn, before)), message, *fetch(conn, after)]


def past_values(conn: Connection, space: Space, facts: Iterable[Note], limit: int) -> list[Note]:
    """The replaced and ended values of these facts' keys, newest first."""
    past = (notes.c.valid_until.is_not(None), notes.c.hidden.is_(None))
    slots = {slot(fact.subject, fact.key) for fact in facts if fact.key}
    found = [
        note
        for batch in batches(slots)
        for note in fetch(conn, select_in(space, notes.c.slot.in_(batch), *past).limit(limit))
    ]
    return sorted(found, key=lambda note: (note.time, note.seq), reverse=True)


def ended(conn: Connection, space: Space, limit: int) -> list[Note]:
    """Past facts whose key has no current value, newest first."""
    heir = notes.alias("heir")
    replaced = select(heir.c.seq).where(
        heir.c.space == space.id,
        heir.c.slot == notes.c.slot,
        heir.c.hidden.is_(None),
        heir.c.valid_until.is_(None),
    )
    past = (notes.c.kind == "fact", notes.c.valid_until.is_not(None), notes.c.hidden.is_(None))
    query = select_in(space, *past, ~replaced.exists())
    return fetch(conn, query.order_by(notes.c.time.desc(), notes.c.seq.desc()).limit(limit))


def categories(conn: Connection, space: Space, limit: int) -> dict[str, int]:
    """How many fragments each category has, by name. Those without one are under ""."""
    name = func.coalesce(notes.c.category, "").label("name")
    named = select_in(space, notes.c.kind == "fragment", CURRENT).with_only_columns(name).subquery()
    query = select(named.c.name, func.count()).group_by(named.c.name).order_by(named.c.name).limit(limit)
    return dict(conn.execute(query).all())


def fragments(conn: Connection, space: Space, category: str | None, offset: int, limit: int) -> list[Note]:
    """By category, those without one last, and within it the newest first."""
    query = select_in(space, notes.c.kind == "fragment", CURRENT)
    if category is not None:
        query = query.where(func.coalesce(notes.c.category, "") == category)
    order = (notes.c.category.is_(None), notes.c.category, notes.c.seq.desc())
    return fetch(conn, query.order_by(*order).offset(offset).limit(limit))
