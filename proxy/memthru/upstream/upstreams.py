"""The one door to every upstream."""

import asyncio
import threading
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import unquote

from cachetools import LRUCache

from memthru.errors import NotFound, UpstreamError
from memthru.protocols.dialects import CHAT
from memthru.protocols.json import Json, field, loads, objects, parse
from memthru.settings import Settings
from memthru.upstream import completions, listing
from memthru.upstream.catalogue import windows
from memthru.upstream.completions import Completion, Refused
from memthru.upstream.echo import Echo
from memthru.upstream.headers import going_up
from memthru.upstream.provider import Provider, UpstreamResponse
from memthru.upstream.routing import Destination, Router, unknown_window


class Upstreams:
    """Paths are percent-encoded and below the base URL, as in `/chat/completions`. Header names are lower-case."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._router = Router(settings)
        self._providers: dict[str, Provider] = {"echo": Echo()}
        self._refused: LRUCache[tuple[str, str | None], set[str]] = LRUCache(256)
        self._side_loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()

    def route(self, model: str | None) -> Destination:
        return self._router.route(model)

    @property
    def warnings(self) -> list[str]:
        return [unknown_window(model) for model in self._router.unknown_windows]

    def warm(self) -> None:
        """Load what the first request would otherwise wait for. It blocks, so call it in a thread."""
        for _, to in self._router.routes:
            if to.window is None and not to.is_echo:
                windows()
        for _, to in self._router.routes:
            self._load(_kind(to))

    async def send(
        self, to: Destination, path: str, body: Json, headers: Mapping[str, str]
    ) -> UpstreamResponse:
        """`headers` are the client's, less any memthru key."""
        return await self._send(to, path, body, going_up(headers, to.authorization))

    async def complete(
        self,
        model: str | None,
        messages: Sequence[Mapping[str, Any]],
        *,
        task: str,
        authorization: Mapping[str, str],
        schema: Json | None = None,
        max_tokens: int | None = None,
    ) -> Completion:
        """A call of memthru's own. `authorization` is a client's credential headers, for a route with no key."""
        to = self._router.find(model)
        headers = going_up(authorization, to.authorization) | {"x-memory-task": task}
        body = completions.request_body(to, messages, task, schema, max_tokens)
        refused = self._refused.setdefault((to.upstream, to.model), set(to.drop))
        return await completions.complete(
            to, body, lambda asked: self._send(to, CHAT.path, asked, headers), refused
        )

    async def pass_through(
        self, method: str, path: str, query: str, headers: Mapping[str, str], body: bytes
    ) -> UpstreamResponse:
        """A route without memory. The bytes go as they came, unless an alias or a route has to change them."""
        if {".", ".."} & set(unquote(path).replace("\\", "/").split("/")):
            raise NotFound("no such route: a path may not hold . or ..")
        if method == "GET" and path.rstrip("/") == "/models":
            return await self.models(headers, query)
        model = await self._model_in(path, headers, body)
        to = self._router.find(model)
        if method == "GET" and model and (to.model != model or _kind(to) != "compatible"):
            return UpstreamResponse.of_json(listing.entry(model))
        if (
            body
            and model
            and (to.model != model or to.drop)
            and "json" in headers.get("content-type", "json")
        ):
            return await self.send(to, path, loads(body, self._settings.max_json_depth), headers)
        provider = await self._provider(to)
        return await provider.pass_through(to, method, path, query, going_up(headers, to.authorization), body)

    async def models(self, headers: Mapping[str, str], query: str = "") -> UpstreamResponse:
        return await listing.list_models(
            self._router, self._settings.aliases, lambda to: self.models_of(to, headers, query)
        )

    async def models_of(
        self, to: Destination, headers: Mapping[str, str] | None = None, query: str = ""
    ) -> UpstreamResponse:
        """What one upstream lists."""
        if _kind(to) != "compatible":
            names = ["echo"] if to.is_echo else await asyncio.to_thread(self._router.translated_models)
            return listing.of([listing.entry(name) for name in names])
        provider = await self._provider(to)
        return await provider.pass_through(
            to, "GET", "/models", query, going_up(headers or {}, to.authorization), b""
        )

    def embed(self, model: str, texts: Sequence[str], timeout: float = 60) -> list[list[float]]:
        """For worker threads. It uses the route's own key."""
        with self._lock:
            if self._side_loop is None:
                self._side_loop = asyncio.new_event_loop()
                threading.Thread(
                    target=_run, args=[self._side_loop], name="upstream-embed", daemon=True
                ).start()
        return asyncio.run_coroutine_threadsafe(self._embed(model, texts, timeout), self._side_loop).result()

    async def aclose(self) -> None:
        """Close the connections of the running event loop, and those of `embed`."""
        await self._close_providers()
        await asyncio.to_thread(self.close)

    def close(self) -> None:
        """Close the connections of `embed`."""
        loop, self._side_loop = self._side_loop, None
        if loop is not None:
            asyncio.run_coroutine_threadsafe(self._close_side_loop(), loop).result()
            loop.call_soon_threadsafe(loop.stop)

    async def _close_side_loop(self) -> None:
        calls = asyncio.all_tasks() - {asyncio.current_task()}
        for call in calls:
            call.cancel()
        await asyncio.gather(*calls, return_exceptions=True)
        await self._close_providers()

    async def _close_providers(self) -> None:
        for provider in list(self._providers.values()):
            await provider.aclose()

    async def _send(
        self, to: Destination, path: str, body: Json, headers: dict[str, str]
    ) -> UpstreamResponse:
        if to.drop:
            body = {name: value for name, value in body.items() if name not in to.drop}
        if to.model is not None:
            body = body | {"model": to.model}
        return await (await self._provider(to)).send(to, path, body, headers)

    async def _embed(self, model: str, texts: Sequence[str], seconds: float) -> list[list[float]]:
        to = self._router.find(model)
        try:
            async with asyncio.timeout(seconds):
                response = await self.send(to, "/embeddings", {"input": list(texts)}, {})
                body = parse(await response.read())
        except TimeoutError:
            raise UpstreamError(f"the upstream {to.name} did not embed within {seconds:g} s") from None
        if response.status != 200:
            raise Refused(to, response.status, body)
        try:
            rows = sorted(objects(field(body, "data")), key=lambda row: row.get("index", 0))
            vectors = [[float(number) for number in row["embedding"]] for row in rows]
        except (KeyError, TypeError, ValueError):
            vectors = []
        if len(vectors) != len(texts) or not all(
            vector and len(vector) == len(vectors[0]) for vector in vectors
        ):
            raise UpstreamError(
                f"the upstream {to.name} did not give one vector for each text", code="upstream_bad_reply"
            )
        return vectors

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
        """The imports are slow: seconds for LiteLLM, and for aiohttp more than a CLI command should pay."""
        if kind in self._providers:
            return self._providers[kind]
        provider: Provider
        if kind == "litellm":
            from memthru.upstream.litellm import Translated

            provider = Translated(self._settings.upstream_timeout)
        else:
            from memthru.upstream.compatible import Compatible

            provider = Compatible(self._settings.upstream_timeout)
        return self._providers.setdefault(kind, provider)


def _kind(to: Destination) -> str:
    return to.upstream if to.upstream in ("echo", "litellm") else "compatible"


def _run(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    loop.close()
