"""Timing streamed chat requests."""

import asyncio
import json
import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from time import perf_counter

import aiohttp

from benchmarks.speed import corpus
from benchmarks.speed.servers import AUTHORIZATION, Running

_CONTENT = re.compile(rb'"content": ?"([^"]*)"')


@dataclass(frozen=True)
class Timed:
    first_byte: float
    """Milliseconds to the first byte of the reply's body."""
    body: bytes
    headers: Mapping[str, str]

    @property
    def text(self) -> str:
        return b"".join(_CONTENT.findall(self.body)).decode()


def session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(total=900),
        headers=AUTHORIZATION,
    )


def said(text: str) -> dict[str, str]:
    return {"role": "user", "content": text}


async def chat(
    http: aiohttp.ClientSession,
    url: str,
    messages: Sequence[dict[str, str]],
    model: str = "short",
    **options: str,
) -> Timed:
    """`options` are X-Memory headers. A reply that is not whole is an error, never a fast result."""
    data = json.dumps({"model": model, "stream": True, "messages": messages}).encode()
    headers = {f"X-Memory-{name.title()}": value for name, value in options.items()}
    began = perf_counter()
    async with http.post(
        f"{url}/v1/chat/completions", data=data, headers=headers | {"Content-Type": "application/json"}
    ) as response:
        first = await response.content.readany()
        took = (perf_counter() - began) * 1000
        body = first + await response.content.read()
    if response.status != 200 or b"[DONE]" not in body[-40:]:
        raise RuntimeError(f"{url} answered {response.status}: {body[-300:]!r}")
    return Timed(took, body, response.headers)


async def call(http: aiohttp.ClientSession, url: str, path: str, user: str, data: bytes = b"") -> bytes:
    async with http.post(url + path, data=data, headers={"X-Memory-User": user}) as response:
        response.raise_for_status()
        return await response.read()


async def fill(http: aiohttp.ClientSession, ours: Running, user: str, notes: int) -> None:
    """Give a user a history and a profile. A second run in the same folder finds them there."""
    if b'"id"' not in ours.get("/api/notes?limit=1", user):
        await call(http, ours.url, "/api/import", user, b"".join(corpus.history(random.Random(notes), notes)))
        for words in corpus.PROFILE:
            await chat(http, ours.url, [said(words)], user=user)
    await asyncio.to_thread(ours.settle, user)


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[min(int(len(values) * share), len(values) - 1)]
