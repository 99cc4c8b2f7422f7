"""How the server's CPU time grows when one user does ten times as much of something costly.

python -m benchmarks.speed.growth [--only NAME]
"""

import argparse
import json
import random
from collections.abc import Awaitable

import aiohttp
import uvloop

from benchmarks.speed import corpus, servers
from benchmarks.speed.client import call, chat, said, session
from benchmarks.speed.servers import Running

rng = random.Random(1)


class User:
    """Each case gives the milliseconds of CPU that its last step took."""

    def __init__(self, http: aiohttp.ClientSession, ours: Running) -> None:
        self._http, self._ours, self._name = http, ours, f"user-{rng.getrandbits(32)}"

    async def log(self, kilobytes: int) -> float:
        """A pasted log of {:,} KB, a short question, and their jobs"""

        async def paste() -> None:
            await self._chat([said(corpus.log(rng, kilobytes * 1000))], budget=str(10**7))
            await self._chat([said("Why was the kettle slow?")])
            await self._post("/api/flush", {})

        return await self._timed(paste())

    async def history(self, turns: int) -> float:
        """The first request after a forget, with 20 forgotten values and {:,} turns of history"""
        roles = ("user", "assistant")
        messages = [{"role": roles[at % 2], "content": corpus.statement(rng)} for at in range(2 * turns)]
        await self._chat([*messages, said("Hello")], mode="read")
        for _ in range(10):
            for value in (f"07700 {rng.randrange(10**5, 10**6)}", corpus.statement(rng).split()[2] + "ski"):
                await self._post("/api/forget", {"value": value})
        return await self._timed(self._chat([*messages, said("Hello again")], mode="read"))

    async def values(self, number: int) -> float:
        """Writing value {:,} of one fact"""

        async def write(numbers: range) -> None:
            for one in numbers:
                await self._post("/api/notes", {"kind": "fact", "key": "step count", "value": f"{one} steps"})

        await write(range(number - 30))
        await self._post("/api/flush", {})
        return await self._timed(write(range(number - 30, number))) / 30

    async def _timed(self, work: Awaitable[object]) -> float:
        before = self._ours.cpu_seconds
        await work
        return (self._ours.cpu_seconds - before) * 1000

    async def _chat(self, messages: list[dict[str, str]], **options: str) -> None:
        await chat(self._http, self._ours.url, messages, user=self._name, **options)

    async def _post(self, path: str, body: object) -> None:
        await call(self._http, self._ours.url, path, self._name, json.dumps(body).encode())


_USUAL = {"log": 1000, "history": 200, "values": 90}


async def measure(ours: Running, only: str | None) -> None:
    async with session() as http:
        await User(http, ours).log(1)
        for name in [only] if only else _USUAL:
            case = getattr(User, name)
            for size in (_USUAL[name], 10 * _USUAL[name]):
                print(f"{case.__doc__.format(size)}: {await case(User(http, ours), size):,.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=list(_USUAL))
    only = parser.parse_args().only
    with (
        servers.kept_in(None) as folder,
        servers.upstream(folder) as upstream,
        servers.memthru(folder, upstream) as ours,
    ):
        ours.settle()
        uvloop.run(measure(ours, only))


if __name__ == "__main__":
    main()
