"""Spaces: their counters, their own choices, and the list of them."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Row, bindparam, func, literal_column, select

from memthru.notes import DELETED, SHARED, Space
from memthru.store.database import Change, Connection, batches, upsert
from memthru.store.tables import jobs, notes, spaces, tenants
from memthru.store.tenants import Defaults

PAUSED = "paused"
"""Among a space's own choices while it is paused."""
MANY_UNEMBEDDED = 500


@dataclass(frozen=True, slots=True)
class SpaceState:
    """A space as a request finds it. One that was never written to has all its counters at 0."""

    space: Space
    version: int = 0
    epoch: int = 0
    forgets: int = 0
    chosen: dict[str, str] = field(default_factory=dict)
    """`policy`, `depth` and `initiative`, where the space or its tenant has set them."""
    active_at: float | None = None
    consolidated_at: float | None = None
    tokens_saved: int = 0
    tokens_spent: int = 0
    own: dict[str, str] = field(default_factory=dict)
    """Those of `chosen` that the space has set itself."""
    tenant: Defaults = field(default_factory=Defaults)
    user_bytes: int = 0
    """What all of the user's personas hold. Only `state` counts it."""
    forgot_at: float = 0
    embedder: str | None = None
    """None until the space begins to move to the multilingual embedder; see `store.vectors`."""
    unembedded: int = 0
    """How many notes have no vectors, up to `MANY_UNEMBEDDED`. Only `state` counts them."""
    embedding_since: float | None = None
    """When the space's `embed` job last had nothing left to do. Only `state` reads it."""

    @property
    def paused(self) -> bool:
        return PAUSED in self.own

    def now(self) -> float:
        """The time, and never before the last forget, whatever another replica's clock said."""
        return max(time.time(), self.forgot_at)


_STATES = (
    select(spaces, tenants.c.defaults)
    .outerjoin(tenants, tenants.c.name == spaces.c.tenant)
    .where(spaces.c.user != DELETED)
)
_BY_ID = _STATES.where(spaces.c.id == bindparam("space"))
_OTHERS = spaces.alias()
_USER_BYTES = select(func.sum(_OTHERS.c.bytes)).where(
    _OTHERS.c.tenant == bindparam("tenant"),
    _OTHERS.c.user == bindparam("user"),
    (_OTHERS.c.user != SHARED) | (_OTHERS.c.id == bindparam("space")),
)
_UNEMBEDDED = select(notes.c.seq).where(notes.c.space == bindparam("space"), notes.c.embedded.is_(None))
_BESIDES = {
    "user_bytes": _USER_BYTES,
    "unembedded": select(func.count()).select_from(_UNEMBEDDED.limit(MANY_UNEMBEDDED).subquery()),
    "embedding_since": select(func.min(jobs.c.created_at)).where(
        jobs.c.space == bindparam("space"), jobs.c.kind == "embed"
    ),
}
# One query, which gives a row even where the space or the tenant has none.
_STATE = select(
    spaces, tenants.c.defaults, *(query.scalar_subquery().label(name) for name, query in _BESIDES.items())
).select_from(
    select(literal_column("1"))
    .subquery()
    .outerjoin(spaces, spaces.c.id == bindparam("space"))
    .outerjoin(tenants, tenants.c.name == bindparam("tenant"))
)
_TURN = (
    spaces.update()
    .where(spaces.c.id == bindparam("space"))
    .values(active_at=bindparam("now"), tokens_saved=spaces.c.tokens_saved + bindparam("saved"))
)


def _state(row: Row[Any], space: Space | None = None, **besides: Any) -> SpaceState:
    own, tenant = row.chosen or {}, Defaults.from_json(row.defaults)
    return SpaceState(
        space or Space(row.tenant, row.user, row.persona),
        row.version or 0,
        row.epoch or 0,
        row.forgets or 0,
        {"policy": tenant.policy} | own if tenant.policy else own,
        row.active_at,
        row.consolidated_at,
        row.tokens_saved or 0,
        row.tokens_spent or 0,
        own,
        tenant,
        forgot_at=row.forgot_at or 0,
        embedder=row.embedder,
        **besides,
    )


def state(conn: Connection, space: Space) -> SpaceState:
    """Caches are built from this, so its space is always the whole one, never the user's view."""
    row = conn.execute(_STATE, {"space": space.id, "tenant": space.tenant, "user": space.user}).one()
    waiting = {"unembedded": row.unembedded, "embedding_since": row.embedding_since}
    return _state(row, space.whole(), user_bytes=int(row.user_bytes or 0), **waiting)


def state_before(change: Change) -> SpaceState:
    """The counters as a transaction found them, without a query."""
    return SpaceState(change.space.whole(), change.version - 1, change.epoch, change.forgets)


def by_id(conn: Connection, space_id: str) -> SpaceState | None:
    row = conn.execute(_BY_ID, {"space": space_id}).first()
    return _state(row) if row else None


def counters(conn: Connection, space_ids: Iterable[str]) -> dict[str, tuple[int, int]]:
    """The epoch and the `forgets` counter of each of these spaces that exists."""
    query = select(spaces.c.id, spaces.c.epoch, spaces.c.forgets)
    found = (conn.execute(query.where(spaces.c.id.in_(batch))) for batch in batches(space_ids))
    return {id_: (epoch, forgets) for rows in found for id_, epoch, forgets in rows}


def listed(
    conn: Connection,
    tenant: str | None = None,
    user: str | None = None,
    *,
    with_notes: bool = False,
    limit: int | None = None,
) -> list[SpaceState]:
    """Spaces by name. A tenant or a user of None means all of them."""
    query = _STATES.order_by(spaces.c.tenant, spaces.c.user, spaces.c.persona).limit(limit)
    if tenant is not None:
        query = query.where(spaces.c.tenant == tenant)
    if user is not None:
        query = query.where(spaces.c.user == user)
    if with_notes:
        query = query.where(
            select(notes.c.seq).where(notes.c.space == spaces.c.id, notes.c.hidden.is_(None)).exists()
        )
    return [_state(row) for row in conn.execute(query)]


def count(conn: Connection) -> int:
    return conn.execute(select(func.count()).where(spaces.c.user != DELETED)).scalar_one()


def choose(change: Change, chosen: dict[str, str]) -> None:
    change.conn.execute(spaces.update().where(spaces.c.id == change.space.id).values(chosen=chosen or None))


def cover_earlier(change: Change, asked_at: float) -> None:
    """Refuse the words that reached memthru before a forget was asked for and are not stored yet.

    A forget by description does this before it searches, so that every message is either found or refused.
    """
    covered = max(asked_at, change.forgot_at)
    change.conn.execute(spaces.update().where(spaces.c.id == change.space.id).values(forgot_at=covered))


def touch_nameless(conn: Connection, space_id: str) -> None:
    """Move the `forgets` counter of a space that is known only by its id. Its first write gives it its names."""
    row = {"id": space_id, "tenant": DELETED, "user": DELETED, "persona": DELETED, "created_at": time.time()}
    conn.execute(upsert(conn, spaces).values(row).on_conflict_do_nothing())
    conn.execute(spaces.update().where(spaces.c.id == space_id).values(forgets=spaces.c.forgets + 1))


def note_turn(change: Change, tokens_saved: int) -> None:
    change.conn.execute(_TURN, {"space": change.space.id, "now": time.time(), "saved": tokens_saved})


def note_spending(conn: Connection, space: Space, tokens: int) -> None:
    """Count the tokens of one of memthru's own model calls."""
    conn.execute(
        spaces.update().where(spaces.c.id == space.id).values(tokens_spent=spaces.c.tokens_spent + tokens)
    )
