"""The routes that read and change what a provider stores: responses and conversations, files and batches."""

import asyncio
from dataclasses import dataclass

from memthru.ask.chains import is_id, predates_forget
from memthru.errors import Forbidden, NotFound
from memthru.notes import Space
from memthru.protocols import RESPONSES
from memthru.protocols.json import parse
from memthru.protocols.replies import id_of
from memthru.protocols.responses import references_in
from memthru.store import chains, spaces
from memthru.store.chains import Link
from memthru.store.database import Database
from memthru.upstream import Destination, PassedRequest, UpstreamResponse, Upstreams


@dataclass(frozen=True, slots=True)
class ProviderData:
    _db: Database
    _upstreams: Upstreams

    async def history(self, space: Space | None, id: str | None, call: PassedRequest) -> UpstreamResponse:
        """A call about a response or a conversation, or with no `id`, one that makes a conversation."""
        to, forgets = await asyncio.to_thread(self._allowed, space, id, call)
        response = await self._upstreams.forward(to, call)
        if id is not None or space is None or response.status >= 300:
            return response
        data = await response.read()
        if is_id(made := id_of(parse(data))):
            await asyncio.to_thread(self._claim, space, Link(str(made), forgets, {"kind": "conversation"}))
        return response.with_body(data)

    async def account(self, call: PassedRequest) -> UpstreamResponse:
        """A call about files, batches and the like, which belong to whoever holds the provider's key."""
        to = self._upstreams.route(None, call.protocol)
        if to.has_key:
            raise Forbidden(
                f"/v1{call.path[:100]} is not served under memthru's own key for {to.name}: all users share that "
                "key, and would see each other's data; call the provider directly, with a key of your own",
                code="shared_key",
            )
        return await self._upstreams.forward(to, call)

    def _allowed(self, space: Space | None, id: str | None, call: PassedRequest) -> tuple[Destination, int]:
        """Where the call goes, and the space's `forgets` counter."""
        named = [*references_in(parse(call.body)), *([id] if id else [])]
        with self._db.read() as conn:
            own, foreign = chains.find(conn, space, filter(is_id, named))
            forgets = spaces.state(conn, space).forgets if space else 0
        link = own.get(id or "")
        to = self._upstreams.route(link.detail.get("model") if link else None, RESPONSES)
        # With the route's key every user is the same customer to the provider, which would hand over any id.
        unknown = id is not None and link is None and space is not None and to.has_key
        # The provider would decode an id with a percent sign once more, into one that was not looked up.
        if foreign or unknown or "%" in (id or "") or (link and link.detail["kind"] == "own"):
            raise NotFound("that id was not found among this user's responses, conversations and items")
        ends_it = call.method == "DELETE" or call.path.endswith("/cancel")
        if not ends_it and any(one.forgets < forgets for one in own.values()):
            raise predates_forget("that id")
        return to, forgets

    def _claim(self, space: Space, link: Link) -> None:
        with self._db.write(space) as change:
            chains.keep(change.conn, space, [link])
