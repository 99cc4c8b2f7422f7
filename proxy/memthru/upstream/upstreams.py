"""The one door to every upstream."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from cachetools import LRUCache

from memthru.errors import NotFound, Unauthorized
from memthru.protocols import CHAT, Completion, Protocol
from memthru.protocols.json import Json, field, loads, parse
from memthru.settings import Settings
from memthru.upstream import completions, listing
from memthru.upstream.catalogue import windows
from memthru.upstream.completions import OwnCall, Quirks
from memthru.upstream.echo import Echo
from memthru.upstream.embeddings import SideLoop, vectors_from
from memthru.upstream.headers import going_up, withheld
from memthru.upstream.provider import PassedRequest, Provider, UpstreamResponse
from memthru.upstream.routing import Destination, Router, unknown_window


class Upstreams:
    """Paths are percent-encoded and below the base URL, as in `/chat/completions`. Header names are lower-case."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._router = Router(settings)
        self._providers: dict[str, Provider] = {"echo": Echo()}
        self._quirks: LRUCache[tuple[str, str | None, Protocol], Quirks] = LRUCache(256)
        self._side_loop = SideLoop()

    def route(self, model: str | None, protocol: Protocol = CHAT) -> Destination:
        return self._router.route(model, protocol)

    def own_route(self, model: str | None, request: Destination | None = None) -> Destination:
        """For a call of memthru's own, after a request that was routed so."""
        return self.route(model, self._router.protocol_for(model, request))

    @property
    def warnings(self) -> list[str]:
        return [unknown_window(model) for model in self._router.unknown_windows]

    def warm(self) -> None:
        """Load what the first request would otherwise wait for. It blocks, so call it in a thread."""
        for _, to in self._router.routes:
            if to.window is None and not to.is_echo:
                windows()
        if self._settings.extract_model not in (None, "none"):
            self._router.protocol_for(self._settings.extract_model)
        for _, to in self._router.routes:
            self._load(_kind(to))

    async def send(
        self, to: Destination, path: str, body: Json, headers: Mapping[str, str], query: str = ""
    ) -> UpstreamResponse:
        """`headers` are the client's, less any memthru key."""
        counting = path == to.protocol.count_path
        if not counting or to.has_url:
            response = await _explained(
                to, headers, await self._send(to, path, body, going_up(headers, to), query)
            )
            if not counting or response.status not in (404, 405, 501):
                return response
            # A client that cannot count asks the model instead, and is billed. An unknown model stays an error.
            if b"model" in (refusal := await response.read()):
                return response.with_body(refusal)
        return UpstreamResponse.of_json(await asyncio.to_thread(to.protocol.count_answer, body))

    async def complete(
        self,
        model: str | None,
        messages: Sequence[Mapping[str, Any]],
        *,
        task: str,
        authorization: Mapping[str, str],
        schema: Json | None = None,
        max_tokens: int | None = None,
        protocol: Protocol | None = None,
    ) -> Completion:
        """A call of memthru's own. `authorization` is a client's credential headers, for a route with no key."""
        to = self.route(model, protocol) if protocol else await asyncio.to_thread(self.own_route, model)
        headers = going_up(authorization, to) | {"x-memory-task": task}
        # LiteLLM translates a chat completion for every model.
        new = Quirks(to.protocol if to.has_url else CHAT, set(to.drop))
        quirks = self._quirks.setdefault((to.upstream, to.model, to.protocol), new)

        async def send(spoken: Protocol, body: Json) -> UpstreamResponse:
            return await self._send(replace(to, protocol=spoken), spoken.path, body, headers)

        return await completions.complete(to, OwnCall(task, messages, schema, max_tokens), send, quirks)

    async def pass_through(self, call: PassedRequest, model: str | None = None) -> UpstreamResponse:
        """To the upstream of the model that the call names. An alias or a route may change its body."""
        headers, body = call.headers, call.body
        if call.method == "GET" and call.path.rstrip("/") == "/models":
            return await self.models(headers, call.query, call.protocol)
        model = model or await self._model_in(call.path, headers, body)
        to = self._router.find(model, call.protocol)
        if call.method == "GET" and model and (to.model != model or not to.has_url):
            return UpstreamResponse.of_json(listing.entry(model))
        if (
            body
            and model
            and (to.model != model or to.drop)
            and "json" in headers.get("content-type", "json")
        ):
            changed = loads(body, self._settings.max_json_depth)
            return await self.send(to, _checked(call.path), changed, headers, call.query)
        return await self.forward(to, call)

    async def forward(self, to: Destination, call: PassedRequest) -> UpstreamResponse:
        """The bytes as they came."""
        provider, headers = await self._provider(to), going_up(call.headers, to)
        response = await provider.pass_through(
            to, call.method, _checked(call.path), call.query, headers, call.body
        )
        return await _explained(to, call.headers, response)

    async def models(
        self, headers: Mapping[str, str], query: str = "", protocol: Protocol = CHAT
    ) -> UpstreamResponse:
        if protocol.vendor == "anthropic":
            # Asking every route would hand each of them the client's key.
            return await self.models_of(self._router.find(None, protocol), headers, query)
        return await listing.list_models(
            self._router, self._settings.aliases, lambda to: self.models_of(to, headers, query)
        )

    async def models_of(
        self, to: Destination, headers: Mapping[str, str] | None = None, query: str = ""
    ) -> UpstreamResponse:
        """What one upstream lists."""
        if not to.has_url:
            names = ["echo"] if to.is_echo else await asyncio.to_thread(self._router.translated_models)
            return listing.of([listing.entry(name) for name in names])
        provider = await self._provider(to)
        return await provider.pass_through(to, "GET", "/models", query, going_up(headers or {}, to), b"")

    def embed(self, model: str, texts: Sequence[str], timeout: float = 60) -> list[list[float]]:
        """For worker threads. It uses the route's own key."""
        to = self._router.find(model)
        asking = self.send(to, "/embeddings", {"input": list(texts)}, {})
        return self._side_loop.run(vectors_from(to, asking, len(texts), timeout))

    async def aclose(self) -> None:
        """Close the connections of the running event loop, and those of `embed`."""
        await self._close_providers()
        await asyncio.to_thread(self.close)

    def close(self) -> None:
        """Close the connections of `embed`."""
        self._side_loop.close(self._close_providers)

    async def _close_providers(self) -> None:
        for provider in list(self._providers.values()):
            await provider.aclose()

    async def _send(
        self, to: Destination, path: str, body: Json, headers: dict[str, str], query: str = ""
    ) -> UpstreamResponse:
        if to.drop:
            body = {name: value for name, value in body.items() if name not in to.drop}
        if to.model is not None:
            body = body | {"model": to.model}
        return await (await self._provider(to)).send(to, path, query, headers, body)

    async def _model_in(self, path: str, headers: Mapping[str, str], body: bytes) -> str | None:
        if path.startswith("/models/"):
            return unquote(path.removeprefix("/models/"))
        if not self._settings.routes and not self._settings.aliases:
            return None
        if headers.get("content-type", "").startswith("multipart/"):
            _, found, rest = body.partition(b'; name="model"\r\n')
            return (
                rest[:2048].partition(b"\r\n--")[0].rpartition(b"\r\n")[2].decode(errors="replace")
                if found
                else None
            )
        model = field(await asyncio.to_thread(parse, body), "model")
        return model if isinstance(model, str) else None

    async def _provider(self, to: Destination) -> Provider:
        kind = _kind(to)
        return self._providers.get(kind) or await asyncio.to_thread(self._load, kind)

    def _load(self, kind: str) -> Provider:
        """The imports are slow: seconds for LiteLLM, and for the HTTP client more than a CLI command should pay."""
        if kind in self._providers:
            return self._providers[kind]
        provider: Provider
        if kind == "litellm":
            from memthru.upstream.litellm import LiteLLMProvider

            provider = LiteLLMProvider(self._settings.upstream_timeout)
        else:
            from memthru.upstream.http import HttpProvider

            provider = HttpProvider(self._settings.upstream_timeout)
        return self._providers.setdefault(kind, provider)


def _kind(to: Destination) -> str:
    return "http" if to.has_url else to.upstream


def _checked(path: str) -> str:
    if {".", ".."} & set(unquote(path).replace("\\", "/").split("/")):
        raise NotFound("no such route: a path may not hold . or ..")
    return path


async def _explained(
    to: Destination, headers: Mapping[str, str], response: UpstreamResponse
) -> UpstreamResponse:
    """An upstream that misses the key which memthru held back would blame the key."""
    if response.status in (401, 403) and not to.has_key and withheld(headers, to):
        await response.aclose()
        raise Unauthorized(
            f"the upstream {to.name} wants a key, and memthru does not give it your Anthropic key or login; "
            "if it should have them, name it in MEMTHRU_ANTHROPIC_UPSTREAM"
        )
    return response
