"""Every thread that memthru starts, and the order in which its locks are taken.

Whoever holds one of these locks may take only those further down:

1. a space's import lock or its folder lock (between processes; `store.imports`, `files.folders`)
2. one of the two places in `FORGETTING`, or the cleanup after a forget (`Cleanup`)
3. an embedder or an index that is being loaded (`recall.loader`, `recall.indexes`)
4. the database's writer, and then the space's row (`Database.write`)
5. a space's copy in Chroma that is being written (`recall.mirrors`)
6. an index that is being read or changed (`Index.lock`), and under it a search of Chroma (`recall.chroma`)
7. the short locks around one dictionary, such as the space cache's, under which nothing else is done
"""

import asyncio
import contextvars
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Literal, TypeVar

T = TypeVar("T")

Pool = Literal["ask", "forget", "save", "work", "query", "chroma"]
Thread = Literal["embedder", "index", "upstream-embed", "workers", "server", "stage"]
"""Loading an embedder; finishing a large index; calling an upstream's embedder; a worker's pipe to the others;
the demo's proxy and upstream."""

# Most threads wait on a lock or on the database, so there are more of them than cores.
_WORKERS: dict[Pool, int] = {
    "ask": 32,  # All that a request does before it is forwarded. No forget and no job runs here.
    "forget": 16,  # Forgets, which wait for each other's VACUUM.
    "save": 8,  # Recording turns.
    "work": 64,  # The event loop's default pool: the API, the panel, imports and jobs.
    "query": 1,  # Embedding a request's words while the request is matched and trimmed.
    "chroma": 1,  # Copying vectors to Chroma.
}


def pool(name: Pool) -> ThreadPoolExecutor:
    """A new pool. Its threads start when they are first needed."""
    return ThreadPoolExecutor(_WORKERS[name], thread_name_prefix=name)


FORGETTING = threading.BoundedSemaphore(2)
"""Held while a forget searches or erases. Each thread that does takes a share of the interpreter from every chat."""

_asking: dict[int, float] = {}
"""When each thread that is preparing a request began."""
_YOUNG = 0.1

_SHARED = {name: pool(name) for name in ("ask", "forget", "save")}


async def run(name: Literal["ask", "forget", "save"], function: Callable[..., T], *arguments: object) -> T:
    """Like `asyncio.to_thread`, in a pool that no other kind of work can fill."""
    work = partial(contextvars.copy_context().run, function, *arguments)
    return await asyncio.get_running_loop().run_in_executor(
        _SHARED[name], partial(_noted, work) if name == "ask" else work
    )


def _noted(work: Callable[[], T]) -> T:
    _asking[threading.get_ident()] = time.monotonic()
    try:
        return work()
    finally:
        _asking.pop(threading.get_ident(), None)


def giving_way(steps: Iterable[T], every: int = 20) -> Iterator[T]:
    """For a long loop: it pauses now and then, for as long as a request that has just come is being prepared.

    A request lets go of the interpreter hundreds of times, and beside a busy thread it waits each time to get it back.
    """
    for number, step in enumerate(steps, 1):
        if not number % every:
            _asking.pop(threading.get_ident(), None)  # Nobody gives way to such a loop.
            until = time.monotonic() + _YOUNG
            while (now := time.monotonic()) < until and max(
                _asking.copy().values(), default=-math.inf
            ) > now - _YOUNG:
                time.sleep(0.002)
        yield step


def start(name: Thread, function: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, name=name, daemon=True)
    thread.start()
    return thread


class Signal:
    """An `asyncio.Event` that any thread may set. Until a loop listens, setting it does nothing."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._event = asyncio.Event()

    def listen(self) -> asyncio.Event:
        self._event, self._loop = asyncio.Event(), asyncio.get_running_loop()
        return self._event

    def set(self) -> None:
        if self._loop and not self._event.is_set():
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._event.set)
