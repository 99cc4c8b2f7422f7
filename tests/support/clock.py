"""A server whose clock the test moves, so that a timeout is tried without waiting for it."""

import asyncio
from contextlib import ExitStack, contextmanager
from unittest import mock

import uvicorn

from tests.support.server import serve


class Clock(asyncio.SelectorEventLoop):
    _ahead = 0

    def time(self):
        return super().time() + self._ahead

    def advance(self, seconds):
        asyncio.run_coroutine_threadsafe(self._advance(seconds), self).result()

    async def _advance(self, seconds):
        await _settle()
        self._ahead += seconds
        await _settle()


async def _settle():
    """Enough turns of the loop to handle the bytes that have arrived and the timers that are due."""
    for _ in range(50):
        await asyncio.sleep(0)


@contextmanager
def serve_with_clock(data, **settings):
    clock = Clock()
    with ExitStack() as stack:
        with mock.patch.object(uvicorn.Config, "get_loop_factory", return_value=lambda: clock):
            server = stack.enter_context(serve(data, **settings))
        yield server, clock
