"""The providers' routes: three with memory and the rest passed on, each also under a user's URL and as Azure has it."""

import asyncio
import re
from collections.abc import Awaitable
from functools import partial
from urllib.parse import unquote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.routing import Route, Router
from starlette.types import Receive, Scope, Send

from memthru.ask.request import Received
from memthru.exchange import Exchange
from memthru.protocols import CHAT, MESSAGES, RESPONSES, Protocol, spoken_by
from memthru.upstream import PassedRequest, UpstreamResponse
from memthru.upstream.relay import relay
from memthru.web.bodies import parse_body, read_body
from memthru.web.callers import URL_NAMES, apps_users, caller_of, chat_space, memory_of, names_of
from memthru.web.redaction import Redacted

_USERS_URL = re.compile(
    r"/u/(?P<user>[^/]*)(?:/p/(?P<persona>[^/]*))?(?:/with/(?P<with>[^/]*))?(?P<path>/(?:v1|openai)/.*)"
)
_AZURE_URL = re.compile(r"/openai(?:/v1|/deployments/(?P<model>[^/]+))?(?P<path>/.*)")
_DEPLOYMENT = "memthru.deployment"


class Chat:
    def __init__(self, protocol: Protocol) -> None:
        self.protocol = protocol

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        settings = memory_of(request).settings
        data = await read_body(request, settings)
        body = await parse_body(request, data, settings)
        del data  # A stream may be open for minutes.
        if deployment := scope.get(_DEPLOYMENT):
            body["model"] = deployment
        space = chat_space(request, body)
        if space and request.app.state.app_users.differ(space, apps_users(request, body)):
            asyncio.get_running_loop().run_in_executor(None, memory_of(request).health.record_sharing, space)
        exchange: Exchange = request.app.state.exchange
        headers = _headers(request)
        if (reads := scope.get(URL_NAMES, {}).get("with")) is not None:
            headers.setdefault("x-memory-with", reads)
        received = Received(self.protocol, *_address(scope), headers, body, space)
        send = _redacted(request, send) if self.protocol is RESPONSES else send
        await exchange.chat(received, caller_of(request), receive, send)


class PassThrough:
    """A route without memory, which goes to the upstream of the model that it names."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        names_of(request)  # A wrong name is refused here too, so that an app's connection test shows it.
        protocol, body = (
            spoken_by(scope["path"], request.headers),
            await read_body(request, memory_of(request).settings),
        )
        call = PassedRequest(protocol, request.method, *_address(scope), _headers(request), body)
        await relay(partial(self.forward, request, call), protocol, {}, receive, send)

    def forward(self, request: Request, call: PassedRequest) -> Awaitable[UpstreamResponse]:
        return memory_of(request).upstreams.pass_through(call, request.scope.get(_DEPLOYMENT))


class History(PassThrough):
    """A route about a response or a conversation, which only its own space may use."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await super().__call__(scope, receive, _redacted(Request(scope), send))

    def forward(self, request: Request, call: PassedRequest) -> Awaitable[UpstreamResponse]:
        return memory_of(request).provider.history(
            chat_space(request, {}), request.path_params.get("id"), call
        )


class Account(PassThrough):
    """A route about what the provider keeps for a whole account."""

    def forward(self, request: Request, call: PassedRequest) -> Awaitable[UpstreamResponse]:
        return memory_of(request).provider.account(call)


class AzureUrl:
    def __init__(self, routes: list[Route]) -> None:
        self.router = Router(routes, redirect_slashes=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        found = _AZURE_URL.fullmatch(scope["path"])
        if found is None:
            raise HTTPException(404)
        await self.router(
            {**scope, "path": "/v1" + found["path"], _DEPLOYMENT: found["model"]}, receive, send
        )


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


def _redacted(request: Request, send: Send) -> Send:
    return send if caller_of(request).user is None else Redacted(send)


def _address(scope: Scope) -> tuple[str, str]:
    """The path below the base URL, and the query."""
    return scope["path"].removeprefix("/v1"), scope["query_string"].decode("latin-1")


def _headers(request: Request) -> dict[str, str]:
    sent = {name.decode("latin-1"): value.decode("latin-1") for name, value in request.scope["headers"]}
    headers: dict[str, str] = request.app.state.keys.without_ours(sent)
    return headers


_ACCOUNT = (
    *("files", "uploads", "batches", "vector_stores", "containers", "messages/batches"),
    *("fine_tuning", "evals", "videos", "skills", "assistants", "threads"),
)
_V1 = [
    Route("/v1/chat/completions", Chat(CHAT), methods=["POST"]),
    Route("/v1/responses", Chat(RESPONSES), methods=["POST"]),
    Route("/v1/responses/compact", Chat(RESPONSES), methods=["POST"]),
    Route("/v1/responses/input_tokens", Chat(RESPONSES), methods=["POST"]),
    Route("/v1/messages", Chat(MESSAGES), methods=["POST"]),
    Route("/v1/messages/count_tokens", Chat(MESSAGES), methods=["POST"]),
    Route("/v1/responses/{id}", History(), methods=["GET", "DELETE"]),
    Route("/v1/responses/{id}/cancel", History(), methods=["POST"]),
    Route("/v1/responses/{id}/input_items", History(), methods=["GET"]),
    Route("/v1/conversations", History(), methods=["POST"]),
    Route("/v1/conversations/{id}", History(), methods=["GET", "POST", "DELETE"]),
    Route("/v1/conversations/{id}/items", History(), methods=["GET", "POST"]),
    Route("/v1/conversations/{id}/items/{item}", History(), methods=["GET", "DELETE"]),
    Route("/v1/models", PassThrough(), methods=["GET"]),
    Route("/v1/models/{model:path}", PassThrough(), methods=["GET"]),
    Route("/v1/embeddings", PassThrough(), methods=["POST"]),
    Route("/v1/completions", PassThrough(), methods=["POST"]),
    Route("/v1/moderations", PassThrough(), methods=["POST"]),
    Route("/v1/audio/{route:path}", PassThrough(), methods=["GET", "POST"]),
    Route("/v1/images/{route:path}", PassThrough(), methods=["GET", "POST"]),
    *(Route(f"/v1/{name}", Account(), methods=["GET", "POST"]) for name in _ACCOUNT),
    *(Route(f"/v1/{name}/{{rest:path}}", Account(), methods=["GET", "POST", "DELETE"]) for name in _ACCOUNT),
]
_ALL = [*_V1, Route("/openai/{rest:path}", AzureUrl(_V1))]
routes = [*_ALL, Route("/u/{rest:path}", UsersUrl(_ALL))]
