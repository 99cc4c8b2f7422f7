"""The server's CPU time for a cold space's first request and for a whole turn, beside another version's.

    git worktree add /tmp/before COMMIT
    python -m benchmarks.speed.cpu --before /tmp/before [--folder DIR]

The other version runs with the packages that are installed here.
"""

import argparse
import asyncio
import random
from pathlib import Path
from statistics import median

import aiohttp
import uvloop

from benchmarks.speed import corpus, servers
from benchmarks.speed.client import call, chat, fill, said, session
from benchmarks.speed.servers import Running

_TURNS = 10
rng = random.Random()


async def first_request(http: aiohttp.ClientSession, server: Running) -> float:
    """Of a space that is not in memory, in a process that has served another."""
    for words in (corpus.statement(rng), corpus.question(rng)):
        await chat(http, server.url, [said(words)], user="other")
        await call(http, server.url, "/api/flush", "other")
    await asyncio.sleep(1)
    before = server.cpu_seconds
    reply = await chat(http, server.url, [said(corpus.question(rng))], user="small", mode="read")
    if reply.headers["X-Memory-Status"] != "ok" or reply.headers["X-Memory-Injected"] == "none":
        raise SystemExit(
            f"{reply.headers['X-Memory-Status']}: memory did not do its work, so the timing would flatter it"
        )
    return server.cpu_seconds - before


async def whole_turn(http: aiohttp.ClientSession, server: Running) -> float:
    """The mean of one chat, with replies of 300 words. Each turn's jobs are done before the next."""
    messages, before = [], server.cpu_seconds
    for _ in range(_TURNS):
        messages.append(said(f"{corpus.statement(rng)} {corpus.question(rng)}"))
        reply = await chat(http, server.url, messages, "essay", user="small")
        messages.append({"role": "assistant", "content": reply.text})
        await call(http, server.url, "/api/flush", "small")
    return (server.cpu_seconds - before) / _TURNS


async def measure(options: argparse.Namespace, folder: Path, upstream: Running) -> None:
    versions = {folder: None, folder / "before": options.before.resolve()}
    taken = {(task, own): [] for task in (first_request, whole_turn) for own in versions}
    async with session() as http:
        for own, checkout in versions.items():
            with servers.memthru(own, upstream, checkout) as server:
                await fill(http, server, "small", options.notes)
        for _ in range(options.laps):
            for own, checkout in versions.items():
                with servers.memthru(own, upstream, checkout) as server:
                    await asyncio.to_thread(server.settle, "small")
                    for task in (first_request, whole_turn):
                        taken[task, own].append(await task(http, server) * 1000)
    for task, name in ((first_request, "A cold space's first request"), (whole_turn, "A whole turn")):
        now, before = (median(taken[task, own]) for own in versions)
        print(
            f"{name}, {options.notes:,} notes: {now:,.0f} ms of CPU against {before:,.0f}, or {now / before:.2f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--before", type=Path, required=True, help="a checkout of the other version")
    parser.add_argument("--folder", type=Path, help="keep the notes here, to save embedding them again")
    parser.add_argument("--notes", type=int, default=10_000)
    parser.add_argument("--laps", type=int, default=5)
    options = parser.parse_args()
    with servers.kept_in(options.folder) as folder, servers.upstream(folder) as upstream:
        uvloop.run(measure(options, folder, upstream))


if __name__ == "__main__":
    main()
