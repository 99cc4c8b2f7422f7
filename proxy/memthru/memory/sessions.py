"""Who may open the panel: sessions made from a key, and short-lived links to one user's memory.

Both are rows, so they work on every replica. Each names the key behind it, and ends when that is revoked.
"""

import secrets
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from memthru.errors import BadRequest
from memthru.fingerprints import Fingerprints
from memthru.memory.keys import KEYLESS, OWNER, Caller, Keys
from memthru.notes import DEFAULT, Space
from memthru.store import panel_passes
from memthru.store.database import Database
from memthru.store.panel_passes import PanelPass

SESSION_SECONDS = 12 * 3600
GUEST_SECONDS = 3600
LINK_PATH = "/ui/enter"
# Stands for the key behind a link that a command made.
_BY_COMMAND = "command"


@dataclass(frozen=True)
class Viewer:
    caller: Caller
    """What the key opens; for a guest, narrowed to the link's user."""
    guest: bool = False
    """Came by a link, and holds no key."""
    persona: str | None = None
    """The one persona that a link was made for."""

    @property
    def home(self) -> Space:
        return Space(self.caller.tenant or DEFAULT, self.caller.user or DEFAULT, self.persona or DEFAULT)

    def may_see(self, space: Space) -> bool:
        return self.caller.may_see(space) and self.persona in (None, space.persona)


@dataclass(frozen=True)
class Sessions:
    _db: Database
    _fingerprints: Fingerprints
    _keys: Keys

    @property
    def cookie_name(self) -> str:
        """Cookies ignore the port, so two installations on one host need two names."""
        return f"memthru_{self._fingerprints.mark('cookie')[-8:]}"

    def csrf_token(self, session: str, caller: Caller) -> str:
        return self._fingerprints.mark("csrf", session, caller.digest)

    def sign_in(self, caller: Caller) -> str:
        """The token of a new session."""
        return self._issue(
            PanelPass(mark="", kind="session", key=caller.digest, expires_at=_in(SESSION_SECONDS))
        )

    def sign_out(self, token: str) -> None:
        with self._db.transaction() as conn:
            panel_passes.take(conn, self._mark(token), "session", time.time())

    def make_link(
        self, caller: Caller, space: Space, one_persona: bool, seconds: int
    ) -> tuple[str, datetime]:
        """The path that opens the space's user once, and when it expires."""
        if space.is_shared:
            raise BadRequest("a link opens one user's memory, not a shared one")
        link = PanelPass(
            mark="",
            kind="link",
            key=_BY_COMMAND if caller is OWNER else caller.digest or None,
            tenant=space.tenant,
            user=space.user,
            persona=space.persona if one_persona else None,
            expires_at=_in(seconds),
        )
        return f"{LINK_PATH}?token={self._issue(link)}", datetime.fromtimestamp(link.expires_at, UTC)

    def follow_link(self, token: str) -> str | None:
        """Use a link up, and give the token of its session. None if it is unknown, used or expired."""
        with self._db.transaction() as conn:
            link = panel_passes.take(conn, self._mark(token), "link", time.time())
        if link is None or self._vouching(link) is None:
            return None
        return self._issue(replace(link, kind="session", expires_at=_in(GUEST_SECONDS)))

    def viewer_of(self, token: str) -> Viewer | None:
        with self._db.read() as conn:
            session = panel_passes.get(conn, self._mark(token), "session", time.time())
        if session is None or (caller := self._vouching(session)) is None:
            return None
        if session.user is None:
            return Viewer(caller)
        # A key in the settings can be given to another owner between two starts.
        if not caller.may_see(Space(session.tenant or DEFAULT, session.user)):
            return None
        return Viewer(replace(caller, tenant=session.tenant, user=session.user), True, session.persona)

    def _vouching(self, found: PanelPass) -> Caller | None:
        if found.key == _BY_COMMAND:
            return OWNER
        if found.key is None:
            return None if self._keys.required() else KEYLESS
        return self._keys.configured().get(found.key) or self._keys.stored(found.key)

    def _issue(self, new: PanelPass) -> str:
        token = secrets.token_urlsafe(32)
        with self._db.transaction() as conn:
            panel_passes.add(conn, replace(new, mark=self._mark(token)), time.time())
        return token

    def _mark(self, token: str) -> str:
        return self._fingerprints.mark("panel", token)


def _in(seconds: int) -> float:
    return time.time() + seconds
