"""What memthru adds to a request, beside LiteLLM's proxy and against the same loopback upstream.

    python -m benchmarks.speed.run --litellm PATH/TO/litellm [--folder DIR]

The contestants take turns, one request each, 30 ms apart. Nothing waits for memthru's background work, so all of it
falls among the requests that are timed.
"""

import argparse
import asyncio
import json
import random
from collections import defaultdict
from collections.abc import Awaitable, Callable
from pathlib import Path

import aiohttp
import uvloop

from benchmarks.speed import corpus, servers
from benchmarks.speed.client import Timed, chat, fill, percentile, said, session
from benchmarks.speed.servers import Running

_PACE, _WARM_UP = 0.03, 20
_PEER, _OFF = "LiteLLM, no memory", "memory off, after a stored turn"
rng = random.Random()


class Conversation:
    """A chat that goes on, and resends its history."""

    def __init__(self, http: aiohttp.ClientSession, url: str, user: str) -> None:
        self._http, self._url, self._user = http, url, user
        self._messages: list[dict[str, str]] = []

    async def grow(self, turns: int) -> "Conversation":
        for _ in range(turns):
            await self.ask()
        return self

    async def ask(self) -> Timed:
        self._messages.append(said(corpus.question(rng)))
        reply = await chat(self._http, self._url, self._messages, user=self._user)
        self._messages.append({"role": "assistant", "content": reply.text})
        return reply


async def delays(contestants: dict[str, Callable[[], Awaitable[Timed]]], laps: int) -> dict[str, list[float]]:
    replies: dict[str, list[Timed]] = defaultdict(list)
    for _ in range(_WARM_UP + laps):
        for name, ask in contestants.items():
            replies[name].append(await ask())
            await asyncio.sleep(_PACE)
    for name in replies.keys() - {"direct", _PEER, _OFF}:
        if wrong := {one.headers["X-Memory-Status"] for one in replies[name][_WARM_UP:]} - {"ok"}:
            raise SystemExit(f"{name}: replies were {wrong}, so the timing would flatter memthru")
    taken = {name: [one.first_byte for one in some[_WARM_UP:]] for name, some in replies.items()}
    direct = percentile(taken.pop("direct"), 0.5)
    return {name: [one - direct for one in values] for name, values in taken.items()}


def report(added: dict[str, list[float]]) -> None:
    print(f"\n{'Added delay to the first byte':<34}p50 ms  p99 ms   as a share of LiteLLM's")
    peer = [percentile(added[_PEER], share) for share in (0.5, 0.99)]
    for name, values in added.items():
        p50, p99 = (percentile(values, share) for share in (0.5, 0.99))
        print(f"  {name:<32}{p50:>6.1f}{p99:>8.1f}{p50 / peer[0]:>8.2f}{p99 / peer[1]:>8.2f}")


async def measure(options: argparse.Namespace, upstream: Running, ours: Running, peer: Running) -> None:
    async with session() as http:

        def new_chat(server: Running, **headers: str) -> Callable[[], Awaitable[Timed]]:
            return lambda: chat(http, server.url, [said(corpus.question(rng))], **headers)

        for server in (ours, peer):
            await new_chat(server, mode="off")()
        await asyncio.to_thread(ours.settle)
        print(f"Idle: {ours.megabytes:.0f} MB resident, against LiteLLM's {peer.megabytes:.0f} MB")
        await fill(http, ours, "small", options.notes)
        profile = json.loads(ours.get("/api/profile", "small"))["notes"]
        shown = (await new_chat(ours, user="small")()).headers["X-Memory-Injected"].split(",")
        if not 0 < len(profile) < len(shown):
            raise SystemExit("a request got no profile or no recalled note, so the timing would flatter it")

        others = {"direct": new_chat(upstream), _PEER: new_chat(peer)}
        on, off = new_chat(ours, user="small"), new_chat(ours, user="small", mode="off")
        report(
            await delays(others | {f"memory on, {options.notes:,} notes": on, _OFF: off}, options.requests)
        )
        long = await Conversation(http, ours.url, "small").grow(options.turns - _WARM_UP)
        await asyncio.to_thread(ours.settle, "small")
        report(
            await delays(
                others | {f"turns {options.turns} to {options.turns + 100} of a chat": long.ask}, 100
            )
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--litellm", required=True, help="the program, from a venv with litellm[proxy]")
    parser.add_argument("--folder", type=Path, help="keep the notes here, to save embedding them again")
    parser.add_argument("--notes", type=int, default=10_000)
    parser.add_argument("--requests", type=int, default=500)
    parser.add_argument("--turns", type=int, default=200, help="of the long chat")
    options = parser.parse_args()
    with (
        servers.kept_in(options.folder) as folder,
        servers.upstream(folder) as upstream,
        servers.litellm(options.litellm, folder, upstream) as peer,
        servers.memthru(folder, upstream) as ours,
    ):
        uvloop.run(measure(options, upstream, ours, peer))


if __name__ == "__main__":
    main()
