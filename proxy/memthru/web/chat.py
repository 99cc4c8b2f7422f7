"""OpenAI's routes: two with memory, the rest passed through, and all of them again under a user's URL."""

import asyncio
import re
from functools import partial
from urllib.parse import unquote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.routing import Route, Router
from starlette.types import Receive, Scope, Send

from memthru.exchange import Exchange
from memthru.protocols.dialects import CHAT, RESPONSES, Dialect
from memthru.upstream.relay import relay
from memthru.web.bodies import parse_body, read_body
from memthru.web.callers import URL_NAMES, apps_users, chat_space, memory_of, names_of

_USERS_URL = re.compile(r"/u/(?P<user>[^/]*)(?:/p/(?P<persona>[^/]*))?(?P<path>/v1/.*)")


class Chat:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        settings = memory_of(request).settings
        data = await read_body(request, settings)
        body, size = await parse_body(request, data, settings), len(data)
        del data  # A stream may be open for minutes.
        space = chat_space(request, body)
        if space and request.app.state.app_users.differ(space, apps_users(request, body)):
            asyncio.get_running_loop().run_in_executor(None, memory_of(request).health.record_sharing, space)
        exchange: Exchange = request.app.state.exchange
        await exchange.chat(self.dialect, space, body, _headers(request), size, receive, send)


class PassThrough:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        memory = memory_of(request)
        names_of(request)  # A wrong name is refused here too, so that an app's connection test shows it.
        path, query = scope["path"].removeprefix("/v1"), scope["query_string"].decode("latin-1")
        body = await read_body(request, memory.settings)
        ask = partial(memory.upstreams.pass_through, request.method, path, query, _headers(request), body)
        await relay(ask, None, {}, receive, send)


class UsersUrl:
    """Reads the names from the path as it was sent, because one may hold an encoded slash."""

    def __init__(self, routes: list[Route]) -> None:
        self.router = Router(routes, redirect_slashes=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        found = _USERS_URL.fullmatch(scope["raw_path"].decode("latin-1"))
        if found is None:
            raise HTTPException(404)
        await self.router(
            {**scope, "path": unquote(found["path"]), URL_NAMES: found.groupdict()}, receive, send
        )


def _headers(request: Request) -> dict[str, str]:
    sent = {name.decode("latin-1"): value.decode("latin-1") for name, value in request.scope["headers"]}
    headers: dict[str, str] = request.app.state.keys.without_ours(sent)
    return headers


_OPENAI = [
    Route("/v1/chat/completions", Chat(CHAT), methods=["POST"]),
    Route("/v1/responses", Chat(RESPONSES), methods=["POST"]),
    Route("/v1/models", PassThrough(), methods=["GET"]),
    Route("/v1/models/{model:path}", PassThrough(), methods=["GET"]),
    Route("/v1/embeddings", PassThrough(), methods=["POST"]),
    Route("/v1/completions", PassThrough(), methods=["POST"]),
    Route("/v1/moderations", PassThrough(), methods=["POST"]),
    Route("/v1/audio/{route:path}", PassThrough(), methods=["GET", "POST"]),
    Route("/v1/images/{route:path}", PassThrough(), methods=["GET", "POST"]),
]
routes = [*_OPENAI, Route("/u/{rest:path}", UsersUrl(_OPENAI))]
