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
from memthru.settings import Settings
from memthru.settings.routes import Mode, Route
from memthru.upstream.catalogue import is_keyless, key_in_environment, model_names, provider_of, window_of

log = logging.getLogger(__name__)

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

    @property
    def is_echo(self) -> bool:
        return self.upstream == "echo"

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
        self.routes = [(route, self._destination(route)) for route in (*settings.routes, default)]
        self.default = self.routes[-1][1]
        self.unknown_windows: list[str] = []
        self._found: LRUCache[str, Destination] = LRUCache(1024)
        self._lock = threading.Lock()

    def find(self, model: str | None) -> Destination:
        """Where a model is served, leaving its window to `route`."""
        if model is None:
            return self.default
        if len(model) > _MAX_NAME:
            raise BadRequest(f"model must be at most {_MAX_NAME} characters long", param="model")
        alias = self._settings.aliases.get(model)
        name = alias.model if alias else model
        found = next(to for route, to in self.routes if any(_matches(name, each) for each in route.models))
        if found.upstream == "litellm" and not found.authorization and (key := key_in_environment(name)):
            found = replace(found, authorization=f"Bearer {key}")
        found = replace(found, model=name)
        return replace(found, policy=alias.policy, mode=alias.mode) if alias else found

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

    def route(self, model: str | None) -> Destination:
        if model is None:
            return self.default
        with self._lock:
            found = self._found.get(model)
        if found is None:
            found = self.find(model)
            if found.window is None and not found.is_echo:
                found = replace(found, window=self._look_up(found.model or model))
            with self._lock:
                self._found[model] = found
        return found

    def _look_up(self, model: str) -> int | None:
        window = window_of(model)
        if window is None and model not in self.unknown_windows and len(self.unknown_windows) < _MAX_WARNINGS:
            self.unknown_windows.append(model)
            log.warning("%s", unknown_window(model))
        return window

    def _destination(self, route: Route) -> Destination:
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
        )


def unknown_window(model: str) -> str:
    return (
        f"the context window of the model {model[:100]!r} is unknown, and some servers cut a long prompt "
        "silently; set --window, or window on its route"
    )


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
