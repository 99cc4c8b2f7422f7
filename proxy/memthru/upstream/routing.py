"""From the model name that a client asks for to the upstream that serves it."""

import base64
import ipaddress
import logging
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Literal
from urllib.parse import unquote, urlsplit

from cachetools import LRUCache
from pydantic import SecretStr

from memthru.errors import BadRequest
from memthru.protocols import CHAT, MESSAGES, RESPONSES, Protocol
from memthru.settings import Settings
from memthru.settings.routes import Mode, Route
from memthru.upstream.catalogue import (
    is_keyless,
    key_in_environment,
    model_names,
    provider_of,
    responses_only,
    window_of,
)

log = logging.getLogger(__name__)

ANTHROPIC = "https://api.anthropic.com/v1"

_MAX_NAME = 1024
_MAX_WARNINGS = 10


@dataclass(frozen=True, slots=True)
class Destination:
    upstream: str
    """A base URL without credentials, `litellm` or `echo`."""
    model: str | None = None
    window: int | None = None
    pins: Literal["system", "user"] = "system"
    drop: tuple[str, ...] = ()
    policy: str | None = None
    mode: Mode | None = None
    authorization: str | None = field(default=None, repr=False)
    arguments: Mapping[str, object] = field(default_factory=dict, repr=False, hash=False)
    """The operator's arguments for LiteLLM."""
    asked: str | None = None
    """The name that the client gave, which may be an alias of `model`."""
    protocol: Protocol = CHAT
    gets_anthropic_key: bool = False
    """Whether a client's Anthropic key or login token may go there."""

    @property
    def has_url(self) -> bool:
        return self.upstream not in ("echo", "litellm")

    @property
    def is_azure(self) -> bool:
        """Azure's dated API, which takes the model in the path and the key in `api-key`."""
        url = urlsplit(self.upstream)
        dated = "api-version=" in url.query or (url.hostname or "").endswith(".azure.com")
        return dated and url.path.rstrip("/").endswith("/openai")

    @property
    def is_echo(self) -> bool:
        return self.upstream == "echo"

    @property
    def is_ollama(self) -> bool:
        """By LiteLLM's name for it, its usual port, or its name in the address."""
        if self.upstream == "litellm":
            return (self.model or "").startswith("ollama")
        address = urlsplit(self.upstream).netloc.lower()
        return address.endswith(":11434") or "ollama" in address

    @property
    def has_key(self) -> bool:
        """Whether it can be called without a key of the client's."""
        return self.authorization is not None or (self.upstream == "litellm" and is_keyless(self.model or ""))

    @property
    def name(self) -> str:
        """Safe to show: a query may hold a key."""
        return self.upstream.partition("?")[0]


class Router:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        default = Route(models=("*",), upstream=settings.upstream)
        self.routes = [
            (route, self._destination(route, named=route is not default))
            for route in (*settings.routes, default)
        ]
        self._anthropic_routes = self._for_anthropic()
        self.unknown_windows: list[str] = []
        self._found: LRUCache[tuple[str | None, Protocol], Destination] = LRUCache(1024)
        self._lock = threading.Lock()

    def find(self, model: str | None, protocol: Protocol = CHAT) -> Destination:
        """Where a model is served, leaving its window to `route`."""
        routes = self._anthropic_routes if protocol.vendor == "anthropic" else self.routes
        if model is None:
            return replace(routes[-1][1], protocol=protocol)
        if len(model) > _MAX_NAME:
            raise BadRequest(f"model must be at most {_MAX_NAME} characters long", param="model")
        alias = self._settings.aliases.get(model)
        name = alias.model if alias else model
        found = next(to for route, to in routes if any(_matches(name, each) for each in route.models))
        if found.upstream == "litellm" and not found.authorization and (key := key_in_environment(name)):
            found = replace(found, authorization=f"Bearer {key}")
        if found.upstream == "litellm":
            found = replace(found, gets_anthropic_key=provider_of(name) == "anthropic")
        found = replace(found, model=name, asked=model, protocol=protocol)
        return replace(found, policy=alias.policy, mode=alias.mode) if alias else found

    def protocol_for(self, model: str | None, request: Destination | None = None) -> Protocol:
        """The protocol of memthru's own calls to a model, after a request that was routed so."""
        chat, messages = self.find(model), self.find(model, MESSAGES)
        if request is not None and request.model == chat.model:
            return request.protocol
        if messages.upstream != chat.upstream and (chat.model or "").startswith("claude"):
            return MESSAGES
        if (
            request is not None
            and request.protocol.vendor == "anthropic"
            and request.upstream == messages.upstream
        ):
            unset = (
                chat.upstream == self._settings.upstream and not self._upstream_is_set and not chat.has_key
            )
            if unset or chat.upstream == messages.upstream:
                return MESSAGES
        return RESPONSES if chat.has_url and chat.model in responses_only() else CHAT

    def translated_models(self) -> list[str]:
        """The models in LiteLLM's table that a route asks for by a pattern, or whose provider's key is set."""
        patterns = [
            each for route in self._settings.routes if route.upstream == "litellm" for each in route.models
        ]
        names = []
        for name in model_names():
            spellings = (
                (name, name.partition("/")[2])
                if provider_of(name) == provider_of(name.partition("/")[2])
                else (name,)
            )
            asked = [
                one for one in spellings if any(each != "*" and _matches(one, each) for each in patterns)
            ]
            names += asked[:1] or ([name] if key_in_environment(name) else [])
        return names

    def route(self, model: str | None, protocol: Protocol = CHAT) -> Destination:
        with self._lock:
            found = self._found.get((model, protocol))
        if found is None:
            found = self.find(model, protocol)
            if found.model and found.window is None and not found.is_echo:
                found = replace(found, window=self._look_up(found.model, found.upstream))
            with self._lock:
                self._found[model, protocol] = found
        return found

    def _look_up(self, model: str, upstream: str) -> int | None:
        window = window_of(model, upstream)
        if window is None and model not in self.unknown_windows and len(self.unknown_windows) < _MAX_WARNINGS:
            self.unknown_windows.append(model)
            log.warning("%s", unknown_window(model))
        return window

    @property
    def _upstream_is_set(self) -> bool:
        return "upstream" in self._settings.model_fields_set

    def _for_anthropic(self) -> list[tuple[Route, Destination]]:
        """The setting takes the place of the main upstream, and of a route for every model."""
        named = self._settings.anthropic_upstream
        if named is None and self._upstream_is_set:
            return self.routes
        last = Route(models=("*",), upstream=named or ANTHROPIC)
        kept = [
            (route, to)
            for route, to in self.routes[:-1]
            if route.models != ("*",) or named in (None, route.upstream)
        ]
        return [*kept, (last, self._destination(last, named=True))]

    def _destination(self, route: Route, named: bool) -> Destination:
        settings = self._settings
        # The main key belongs to the main upstream. Behind `litellm` each route is a provider of its own.
        main = route.upstream == settings.upstream and (route.upstream != "litellm" or route.models == ("*",))
        upstream, authorization = _split_login(route.upstream)
        return Destination(
            upstream=upstream,
            window=route.window or settings.window,
            pins=route.pins,
            drop=route.drop,
            authorization=_bearer(route.secret() or (settings.upstream_key if main else None))
            or authorization,
            arguments=route.litellm,
            gets_anthropic_key=named or is_loopback(upstream) or _is_anthropic(upstream),
        )


def unknown_window(model: str) -> str:
    return (
        f"the context window of the model {model[:100]!r} is unknown, and some servers cut a long prompt "
        "silently; set --window, or window on its route"
    )


def _is_anthropic(upstream: str) -> bool:
    return urlsplit(upstream)[:2] == urlsplit(ANTHROPIC)[:2]


def is_loopback(upstream: str) -> bool:
    host = urlsplit(upstream).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _matches(name: str, pattern: str) -> bool:
    """Only `*` is special: model names hold brackets."""
    return fnmatchcase(name, pattern.replace("[", "[[]").replace("?", "[?]"))


def _bearer(key: SecretStr | None) -> str | None:
    return f"Bearer {key.get_secret_value().strip()}" if key else None


def _split_login(upstream: str) -> tuple[str, str | None]:
    url = urlsplit(upstream)
    login, at, host = url.netloc.rpartition("@")
    if not at:
        return upstream, None
    return url._replace(netloc=host).geturl(), "Basic " + base64.b64encode(unquote(login).encode()).decode()
