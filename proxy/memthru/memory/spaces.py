"""Finding spaces among all that an installation holds."""

from collections.abc import Callable
from dataclasses import dataclass

from memthru.errors import BadRequest
from memthru.memory.keys import Caller
from memthru.memory.replies import no_such_reply, oldest_trace
from memthru.memory.sessions import Viewer
from memthru.notes import DEFAULT, Space
from memthru.settings import Settings
from memthru.store import panel, spaces, traces
from memthru.store.database import Database


@dataclass(frozen=True)
class Spaces:
    _db: Database
    _settings: Settings

    def listed(self, covers: Callable[[Space], bool]) -> list[Space]:
        with self._db.read() as conn:
            return [state.space for state in spaces.listed(conn) if covers(state.space)]

    def active_since(self, time: float) -> list[Space]:
        """Those that have had a chat turn since then."""
        with self._db.read() as conn:
            return [state.space for state in spaces.listed(conn) if (state.active_at or 0) >= time]

    def visible(self, viewer: Viewer, words: str, limit: int) -> list[Space]:
        with self._db.read() as conn:
            found = panel.spaces_named(conn, viewer.caller.tenant, viewer.caller.user, words, limit)
        return list(filter(viewer.may_see, found))

    def with_notes(self, caller: Caller, limit: int) -> list[Space]:
        with self._db.read() as conn:
            found = spaces.listed(conn, caller.tenant, caller.user, with_notes=True, limit=limit)
        return [state.space for state in found]

    def tenant_of(self, user: str, shared: str | None = None) -> str:
        """For the admin key, which has no tenant: the one that has this user, or this shared memory."""
        with self._db.read() as conn:
            tenants = sorted(
                {
                    state.space.tenant
                    for state in spaces.listed(conn, user=user)
                    if shared in (None, state.space.persona)
                }
            )
        if len(tenants) > 1:
            what = "memory" if shared else "user"
            raise BadRequest(
                f"several tenants have this {what} ({', '.join(tenants[:10])}); name one in X-Memory-Tenant",
                param="X-Memory-Tenant",
            )
        return tenants[0] if tenants else DEFAULT

    def of_reply(self, covers: Callable[[Space], bool], trace_id: str | None = None) -> Space:
        """Which of several spaces has a reply, or the latest one."""
        since = oldest_trace(self._settings)
        with self._db.read() as conn:
            found = [traces.get(conn, trace_id, since)] if trace_id else [*traces.latest(conn, None, since)]
            if not trace_id and not any(trace and covers(trace.space) for trace in found):
                covered = (state.space for state in spaces.listed(conn) if covers(state.space))
                found = [trace for space in covered for trace in traces.latest(conn, space, since)]
        if not (seen := [trace for trace in found if trace and covers(trace.space)]):
            raise no_such_reply(self._settings, trace_id)
        return max(seen, key=lambda trace: trace.created_at).space
