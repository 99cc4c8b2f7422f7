"""Access keys. Only a keyed hash of each is stored."""

import time
from dataclasses import asdict, dataclass, field

from sqlalchemy import bindparam, select

from memthru.notes import DELETED, new_id, storable
from memthru.store.database import Connection, upsert
from memthru.store.tables import keys


@dataclass(frozen=True, slots=True, kw_only=True)
class Key:
    id: str = field(default_factory=lambda: new_id("k"))
    digest: str
    tenant: str
    user: str | None = None
    name: str | None = None
    rate_limit: int | None = None
    """Requests a minute. None leaves it to the setting, and 0 is no limit."""
    created_at: float = field(default_factory=time.time)
    revoked_at: float | None = None
    grants: list[str] | None = None
    """The shared memories that a user's key may read, beside its tenant's."""


_ANY = select(keys.c.id).limit(1)
_BY_DIGEST = select(keys).where(keys.c.digest == bindparam("digest"))


def add(conn: Connection, key: Key) -> None:
    """Replicas that start together make the same first key, so a second copy is no error."""
    conn.execute(upsert(conn, keys).values(asdict(key)).on_conflict_do_nothing())


def exist(conn: Connection) -> bool:
    """Whether there is any key, revoked or not."""
    return conn.execute(_ANY).first() is not None


def by_digest(conn: Connection, digest: str) -> Key | None:
    row = conn.execute(_BY_DIGEST, {"digest": digest}).first()
    return Key(**row._asdict()) if row else None


def get(conn: Connection, key_id: str) -> Key | None:
    row = conn.execute(select(keys).where(keys.c.id == storable(key_id))).first()
    return Key(**row._asdict()) if row else None


def listed(conn: Connection, tenant: str | None = None, user: str | None = None) -> list[Key]:
    """A tenant or a user of None means all of them."""
    names = {name: value for name, value in {"tenant": tenant, "user": user}.items() if value is not None}
    query = select(keys).filter_by(**names).where(keys.c.user.is_distinct_from(DELETED))
    return [Key(**row._asdict()) for row in conn.execute(query.order_by(keys.c.created_at))]


def revoke(conn: Connection, key: Key) -> None:
    conn.execute(keys.update().where(keys.c.id == key.id).values(revoked_at=key.revoked_at))


def remove(conn: Connection, key: Key) -> None:
    conn.execute(keys.delete().where(keys.c.id == key.id))
