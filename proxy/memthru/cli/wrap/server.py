"""The server that `memthru wrap` starts. It reads its options as JSON on stdin, and ends with the last program."""

import asyncio
import gc
import json
import sys
import time
from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from memthru.cli.options import Options
from memthru.cli.output import warn
from memthru.cli.wrap.rendezvous import Address, Rendezvous
from memthru.errors import MemthruError
from memthru.memory import Memory, open_memory, process
from memthru.web.server import Server, only_server

# An extraction needs the program's key, which only this process holds, so it is given time to finish.
_FINISHING_SECONDS = 30


class _Temporary(Server):
    def __init__(self, memory: Memory) -> None:
        super().__init__(memory)
        self._memory, self._rendezvous = memory, Rendezvous(memory.settings.data)
        self._started = time.time()
        self._watching: asyncio.Task[None] | None = None

    async def on_tick(self, counter: int) -> bool:
        if self._watching is None or self._watching.done():
            self._watching = asyncio.create_task(self._stop_if_alone())
        return await super().on_tick(counter)

    async def _stop_if_alone(self) -> None:
        if not self._is_alone():
            return
        with suppress(TimeoutError, MemthruError):
            async with asyncio.timeout(_FINISHING_SECONDS):
                for space in await asyncio.to_thread(self._memory.spaces.active_since, self._started):
                    await self._memory.space(space).jobs.flush()
        self._is_alone(then_stop=True)

    def _is_alone(self, then_stop: bool = False) -> bool:
        with suppress(Timeout), self._rendezvous.joining(timeout=0):
            if not self._rendezvous.has_programs():
                if then_stop:
                    self._rendezvous.withdraw()
                    self.should_exit = True
                return True
        return False


def main() -> None:
    given = json.load(sys.stdin)
    try:
        settings = Options(data=Path(given["data"]), config=Path(given["config"])).settings(**given["flags"])
        rendezvous = Rendezvous(settings.data)
        gc.freeze()
        process.tune()
        with rendezvous.serving(), only_server(settings), open_memory(settings, serving=True) as memory:
            server = _Temporary(memory)
            address = Address.of(server.url, settings, given["inherited"], temporary=True)
            server.run_until_stopped(on_ready=lambda: rendezvous.publish(address))
    except MemthruError as error:
        warn(error.message)
        sys.exit(1)


if __name__ == "__main__":
    main()
