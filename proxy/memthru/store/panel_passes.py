"""The panel's sessions and one-use links, by keyed hashes of their tokens."""

from dataclasses import asdict, dataclass
from typing import Literal

from sqlalchemy import Row, select

from memthru.store.database import Connection
from memthru.store.tables import panel_passes as passes

PassKind = Literal["link", "session"]


@dataclass(frozen=True, slots=True, kw_only=True)
class PanelPass:
    mark: str
    kind: PassKind
    key: str | None
    """The digest of the key that vouches for it; None on a server without keys."""
    tenant: str | None = None
    user: str | None = None
    persona: str | None = None
    """A link, and the session that it opens, reach these names only. None is as far as the key reaches."""
    expires_at: float


def _pass(row: Row[tuple[object, ...]] | None) -> PanelPass | None:
    return PanelPass(**row._asdict()) if row else None


def add(conn: Connection, new: PanelPass, now: float) -> None:
    conn.execute(passes.delete().where(passes.c.expires_at <= now))
    conn.execute(passes.insert(), asdict(new))


def get(conn: Connection, mark: str, kind: PassKind, now: float) -> PanelPass | None:
    query = select(passes).where(passes.c.mark == mark, passes.c.kind == kind, passes.c.expires_at > now)
    return _pass(conn.execute(query).first())


def take(conn: Connection, mark: str, kind: PassKind, now: float) -> PanelPass | None:
    """Remove a pass, and give it to the one caller that did."""
    taken = passes.delete().where(passes.c.mark == mark, passes.c.kind == kind, passes.c.expires_at > now)
    return _pass(conn.execute(taken.returning(passes)).first())
