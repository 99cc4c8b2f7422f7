"""memthru at its edges: a heavy neighbour, more workers, many streams and many spaces.

python -m benchmarks.speed.scale neighbours|workers|streams|spaces [--folder DIR]
"""

import argparse
import asyncio
import json
import random
from collections.abc import Awaitable
from pathlib import Path
from time import perf_counter

import aiohttp
import uvloop

from benchmarks.speed import corpus, servers
from benchmarks.speed.client import call, chat, fill, percentile, said, session
from benchmarks.speed.servers import Running
from memthru.memory import open_memory
from memthru.notes import Note, Space, now
from memthru.settings import Settings
from memthru.store import notes

_INDEX_MB, _OPENING_SECONDS, _FORGETS, _CLIENTS = 64, 20, 30, 16
rng = random.Random()


def pad(data: Path, megabytes: int) -> None:
    """Fill the store up with other users' notes. They are fragments, which wait for no embedder."""
    lines = [corpus.statement(rng) for _ in range(5000)]
    with open_memory(Settings(data=data, upstream="echo", embedder="none")) as memory:
        while memory.db.path.stat().st_size < megabytes * 10**6:
            texts = (" ".join(rng.choices(lines, k=60)) for _ in range(500))
            with memory.db.write(Space(user=f"user-{rng.random()}")) as change:
                notes.add(
                    change, [Note(kind="fragment", text=one, time=now(), source="written") for one in texts]
                )


async def ask(
    http: aiohttp.ClientSession, ours: Running, user: str, model: str = "short", **options: str
) -> float:
    return (await chat(http, ours.url, [said(corpus.question(rng))], model, user=user, **options)).first_byte


async def beside(http: aiohttp.ClientSession, ours: Running, name: str, heavy: Awaitable[object]) -> None:
    """Another user chats for as long as the heavy work lasts."""
    began, work = perf_counter(), asyncio.ensure_future(heavy)
    asking: list[asyncio.Task[float]] = []
    while not work.done():
        # On a schedule, so that a held last chunk cannot hide a held first byte. Ten stored turns a second
        # would be a heavy load of their own, so these are only read.
        if sum(not one.done() for one in asking) < 4:
            asking.append(asyncio.create_task(ask(http, ours, "small", mode="read")))
        await asyncio.wait([work], timeout=0.1)
    took = perf_counter() - began
    await work
    waits = await asyncio.gather(*asking)
    print(
        f"Beside {name} ({took:.1f} s), another user's slowest first byte of {len(waits)}: {max(waits):,.0f} ms"
    )


async def neighbours(http: aiohttp.ClientSession, ours: Running, megabytes: float) -> None:
    async def forget(user: str) -> None:
        await chat(http, ours.url, [said("Please forget my phone number.")], user=user)
        if b"7700" in await asyncio.to_thread(ours.get, "/api/notes", user):
            raise RuntimeError("a forget did nothing")

    async def paste(user: str, log: str) -> None:
        await chat(http, ours.url, [said(f"Why does this fail?\n{log}")], user=user, budget=str(10**7))
        await ask(http, ours, user)
        await asyncio.to_thread(ours.settle, user)

    users = [f"heavy-{rng.getrandbits(32)}" for _ in range(_FORGETS)]
    for user in users:
        await chat(
            http, ours.url, [said(f"My phone number is 07700 {rng.randrange(10**5, 10**6)}.")], user=user
        )
    await ask(http, ours, "small")
    await asyncio.to_thread(ours.settle, users[-1])
    await beside(http, ours, f"{_FORGETS} forgets at once", asyncio.gather(*map(forget, users)))
    log = corpus.log(rng, int(megabytes * 10**6))
    await beside(http, ours, f"a pasted log of {len(log) / 10**6:.0f} MB", paste(users[0], log))


async def rate(ours: Running, seconds: float) -> None:
    """Turns a second, by clients that never pause. The time that the jobs then take to catch up is counted too."""
    users, statuses = [f"busy-{rng.getrandbits(32)}" for _ in range(_CLIENTS)], []

    async def talk(user: str) -> None:
        async with session() as http:
            while perf_counter() - began < seconds:
                words = f"{corpus.statement(rng)} {corpus.question(rng)}"
                reply = await chat(http, ours.url, [said(words)], "long", user=user)
                statuses.append(reply.headers["X-Memory-Status"])

    began = perf_counter()
    await asyncio.gather(*map(talk, users))
    answered = perf_counter() - began
    waiting = sum(json.loads(ours.get("/api/status", user))["unembedded"] for user in users)
    async with session() as http:
        await asyncio.gather(*(call(http, ours.url, "/api/flush", user) for user in users))
    behind = sum("embedding-behind" in status for status in statuses)
    print(
        f"{len(statuses) / answered:.1f} turns a second, or {len(statuses) / (perf_counter() - began):.1f} with "
        f"their jobs; {waiting:,} notes were left waiting, and {behind:,} of {len(statuses):,} replies said so"
    )


async def open_streams(http: aiohttp.ClientSession, ours: Running, number: int) -> None:
    """The upstream holds each of them open until all have begun."""
    streams = []
    for _ in range(number):
        streams.append(asyncio.create_task(ask(http, ours, "small", "slow")))
        await asyncio.sleep(_OPENING_SECONDS / number)
    megabytes, waits = ours.megabytes, await asyncio.gather(*streams)
    print(
        f"Opening {number} streams in {_OPENING_SECONDS} s: first byte p50 {percentile(waits, 0.5):.0f} ms, "
        f"p99 {percentile(waits, 0.99):.0f} ms; {megabytes:.0f} MB with all of them open"
    )


async def many_spaces(http: aiohttp.ClientSession, ours: Running, spaces: int) -> None:
    users = [f"user-{number}" for number in range(spaces)]
    for user in users:
        await call(http, ours.url, "/api/import", user, b"".join(corpus.history(rng, 4)))
    await asyncio.to_thread(ours.settle, users[-1])
    before = ours.megabytes
    waits = [await ask(http, ours, user) for user in users]
    print(
        f"{spaces:,} spaces with the index capped at {_INDEX_MB} MB: memory rose from {before:.0f} to "
        f"{ours.megabytes:.0f} MB; first byte p50 {percentile(waits, 0.5):.1f} ms, "
        f"p99 {percentile(waits, 0.99):.1f} ms"
    )
    began = perf_counter()
    await asyncio.to_thread(ours.settle, users[-1])
    print(f"The last space's jobs were done {perf_counter() - began:.0f} s after its request")


async def measure(options: argparse.Namespace, folder: Path, upstream: Running) -> None:
    async with session() as http:
        if options.part == "workers":
            for workers in (1, 2):
                with (
                    servers.kept_in(None) as own,
                    servers.memthru(own, upstream, workers=str(workers)) as ours,
                ):
                    await asyncio.sleep(5)  # Each worker loads its embedder.
                    print(f"--workers {workers}: ", end="")
                    await rate(ours, options.seconds)
        elif options.part == "spaces":
            with (
                servers.kept_in(None) as own,
                servers.memthru(own, upstream, index_mb=str(_INDEX_MB)) as ours,
            ):
                await many_spaces(http, ours, options.spaces)
        else:
            pad(folder / "data", options.store_mb)
            with servers.memthru(folder, upstream) as ours:
                await fill(http, ours, "small", options.notes)
                if options.part == "streams":
                    await open_streams(http, ours, options.streams)
                else:
                    await neighbours(http, ours, options.log_mb)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["neighbours", "workers", "streams", "spaces"])
    parser.add_argument("--folder", type=Path, help="keep the notes here, to save embedding them again")
    parser.add_argument("--notes", type=int, default=10_000)
    parser.add_argument("--store-mb", type=int, default=100, help="filled up with other users' notes")
    parser.add_argument("--log-mb", type=float, default=10)
    parser.add_argument("--seconds", type=float, default=30, help="of load on the workers")
    parser.add_argument("--streams", type=int, default=500)
    parser.add_argument("--spaces", type=int, default=10_000)
    options = parser.parse_args()
    with servers.kept_in(options.folder) as folder, servers.upstream(folder) as upstream:
        uvloop.run(measure(options, folder, upstream))


if __name__ == "__main__":
    main()
