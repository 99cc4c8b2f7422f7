"""What a tenant has set for all of its users."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import bindparam, select, union

from memthru.store.database import Connection, upsert
from memthru.store.tables import keys, spaces, tenants

_DEFAULTS = select(tenants.c.defaults).where(tenants.c.name == bindparam("tenant"))


@dataclass(frozen=True, slots=True)
class Defaults:
    """None leaves a choice to the installation."""

    policy: str | None = None
    reads: tuple[str, ...] = ()
    """The further memories that a chat reads unless it names its own. Every user's key may read these."""
    extract_instructions: str | None = None
    extract_tokens_per_day: int | None = None
    max_user_mb: float | None = None

    @classmethod
    def from_json(cls, stored: dict[str, Any] | None) -> "Defaults":
        return replace(cls(**stored), reads=tuple(stored["reads"])) if stored else cls()


def get(conn: Connection, tenant: str) -> Defaults:
    return Defaults.from_json(conn.execute(_DEFAULTS, {"tenant": tenant}).scalar())


def lock(conn: Connection, tenant: str) -> Defaults:
    """Read them in a transaction that will `put` them, so that two changes at once both hold."""
    conn.execute(
        upsert(conn, tenants)
        .values(name=tenant)
        .on_conflict_do_update(index_elements=["name"], set_={"name": tenant})
    )
    return get(conn, tenant)


def put(conn: Connection, tenant: str, defaults: Defaults) -> None:
    conn.execute(tenants.update().where(tenants.c.name == tenant).values(defaults=asdict(defaults)))


def listed(conn: Connection) -> dict[str, Defaults]:
    return {row.name: Defaults.from_json(row.defaults) for row in conn.execute(select(tenants))}


def names(conn: Connection, limit: int) -> list[str]:
    """Of the tenants that have a space, a key or defaults."""
    found = union(select(tenants.c.name), select(spaces.c.tenant), select(keys.c.tenant))
    return sorted(conn.execute(found.limit(limit)).scalars())
