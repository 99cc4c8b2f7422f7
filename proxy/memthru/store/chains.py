"""The ids under which a provider holds a space's responses, conversations and items. No text."""

import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import func, select

from memthru.notes import Space
from memthru.store.database import Connection, batches, upsert
from memthru.store.tables import chains


class Link(NamedTuple):
    id: str
    forgets: int
    """The space's `forgets` counter when the oldest part of this history was sent."""
    detail: dict[str, Any]


def find(conn: Connection, space: Space | None, ids: Iterable[str]) -> tuple[dict[str, Link], set[str]]:
    """Of these ids, the space's own, and those that only other spaces have."""
    own, known = {}, set()
    for batch in batches(ids):
        for row in conn.execute(select(chains).where(chains.c.id.in_(batch))):
            known.add(row.id)
            if space is not None and row.space == space.id:
                own[row.id] = Link(row.id, row.forgets, row.detail or {})
    return own, known - own.keys()


def keep(conn: Connection, space: Space, links: Sequence[Link]) -> None:
    insert = upsert(conn, chains)
    again = {"forgets": insert.excluded.forgets, "detail": insert.excluded.detail}
    rows = [{"space": space.id, "created_at": time.time(), **link._asdict()} for link in links]
    if rows:
        conn.execute(insert.on_conflict_do_update(index_elements=["space", "id"], set_=again), rows)


def held_by_provider(conn: Connection, space: Space) -> int:
    """How many responses and conversations a forget cannot reach."""
    held = chains.c.detail["kind"].as_string().in_(("response", "conversation"))
    return conn.execute(select(func.count()).where(chains.c.space == space.id, held)).scalar_one()
