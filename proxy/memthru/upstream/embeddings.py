"""Asking an upstream for embeddings from a worker thread, which has no event loop of its own."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from memthru import threads
from memthru.errors import UpstreamError
from memthru.protocols.json import field, objects, parse
from memthru.upstream.completions import Refused
from memthru.upstream.provider import UpstreamResponse
from memthru.upstream.routing import Destination

T = TypeVar("T")


async def vectors_from(
    to: Destination, asking: Awaitable[UpstreamResponse], count: int, seconds: float
) -> list[list[float]]:
    """The `count` vectors of an answer, in the order of their texts."""
    try:
        async with asyncio.timeout(seconds):
            response = await asking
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
    if len(vectors) != count or not all(vector and len(vector) == len(vectors[0]) for vector in vectors):
        raise UpstreamError(
            f"the upstream {to.name} did not give one vector for each text", code="upstream_bad_reply"
        )
    return vectors


class SideLoop:
    """An event loop in a thread, started when it is first needed."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threads.start("upstream-embed", _run_and_close, self._loop)
            loop = self._loop
        return asyncio.run_coroutine_threadsafe(work, loop).result()

    def close(self, hang_up: Callable[[], Awaitable[None]]) -> None:
        """Cancel its calls, await `hang_up` in it, and stop it."""
        loop, self._loop = self._loop, None
        if loop is not None:
            asyncio.run_coroutine_threadsafe(_cancel_calls(hang_up), loop).result()
            loop.call_soon_threadsafe(loop.stop)


def _run_and_close(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    loop.close()


async def _cancel_calls(hang_up: Callable[[], Awaitable[None]]) -> None:
    calls = asyncio.all_tasks() - {asyncio.current_task()}
    for call in calls:
        call.cancel()
    await asyncio.gather(*calls, return_exceptions=True)
    await hang_up()
