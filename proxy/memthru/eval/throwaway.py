"""The real proxy on loopback, with a store that is deleted afterwards, and a client for it."""

import logging
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import httpx

from memthru.errors import UpstreamError
from memthru.memory import Memory, open_memory
from memthru.notes import Space
from memthru.settings import Settings
from memthru.web.server import serving

log = logging.getLogger(__name__)

# What an operator has set up for real chats must not reach a throwaway store, but for these.
_INHERITED = ("embedder", "policy", "policy_dir", "prompt_dir", "upstream_timeout", "log_level", "log_format")


@dataclass(frozen=True)
class Throwaway:
    memory: Memory
    url: str
    client: httpx.Client
    space = Space()

    def chat(
        self, messages: Sequence[Mapping[str, str]], at: datetime, mode: str = "on", **more: Any
    ) -> httpx.Response:
        headers = {"x-memory-time": at.isoformat(), "x-memory-mode": mode}
        return self.client.post("/v1/chat/completions", json={"messages": messages, **more}, headers=headers)

    def flush(self) -> None:
        checked(self.client.post("/api/flush"))

    def status(self) -> dict[str, Any]:
        return checked(self.client.get("/api/status"))

    def wait_for_embedder(self) -> str:
        """Its state once it has loaded, or has failed to."""
        waited = 0
        while (state := self.memory.health.embedder) == "loading":
            time.sleep(0.05)
            if (waited := waited + 1) % 200 == 0:
                log.warning("waiting for the embedder, which is downloaded on first use")
        return state


@contextmanager
def throwaway(outer: Settings, **own: Any) -> Iterator[Throwaway]:
    with tempfile.TemporaryDirectory(prefix="memthru-") as folder:
        inherited = {name: getattr(outer, name) for name in _INHERITED}
        settings = Settings.model_validate(
            inherited | {"data": Path(folder), "port": 0, "timezone": "UTC"} | own
        )
        key = {"x-memory-key": settings.keys[0].secret.get_secret_value()} if settings.keys else {}
        with (
            open_memory(settings, serving=True) as memory,
            serving(memory) as url,
            httpx.Client(base_url=url, headers=key, timeout=None, trust_env=False) as client,
        ):
            yield Throwaway(memory, url, client)


def checked(response: httpx.Response) -> dict[str, Any]:
    """The body of a good answer."""
    try:
        body = response.json()
    except ValueError:
        body = None
    if response.is_success and isinstance(body, dict):
        return body
    error = body.get("error") if isinstance(body, dict) else None
    cause = error.get("message") if isinstance(error, dict) else error
    raise UpstreamError(
        f"{response.request.url.path} answered {response.status_code}: {str(cause or 'no JSON')[:300]}"
    )
