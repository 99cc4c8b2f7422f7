"""What a large shared memory adds to a request and to the server's memory, with many readers.

python -m benchmarks.speed.shared [--passages 100000] [--readers 1000] [--folder DIR]
"""

import argparse
import asyncio
import json
import random
import re
import secrets
import tempfile
import urllib.request
from pathlib import Path

import aiohttp
import uvloop

from benchmarks.speed import corpus, servers
from benchmarks.speed.client import call, chat, percentile, said, session
from benchmarks.speed.servers import Running

_SHARED = {"X-Memory-Shared": "handbook"}
_METRICS_KEY = secrets.token_hex(32)
rng = random.Random(1)


async def fill(http: aiohttp.ClientSession, ours: Running, passages: int, readers: list[str]) -> None:
    """A second run in the same folder finds the notes there."""
    if b'"id"' not in ours.get("/api/notes?limit=1", readers[-1]):
        lines = (json.dumps({"role": "user", "content": corpus.statement(rng)}) for _ in range(passages))
        async with http.post(f"{ours.url}/api/import", data="\n".join(lines), headers=_SHARED) as response:
            response.raise_for_status()
        for reader in readers:
            await call(http, ours.url, "/api/import", reader, b"".join(corpus.history(rng, 4)))
    while True:
        async with http.get(f"{ours.url}/api/status", headers=_SHARED) as response:
            if not (await response.json())["jobs"]["pending"]:
                break
        await asyncio.sleep(2)
    await asyncio.to_thread(ours.settle, readers[-1])


def indexes(ours: Running) -> tuple[int, float]:
    """How many the server holds, and their megabytes."""
    request = urllib.request.Request(f"{ours.url}/metrics", headers={"X-Memory-Key": _METRICS_KEY})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        text = response.read().decode()
    count, size = (
        float(re.search(rf"^memthru_{name} (\S+)", text, re.M)[1]) for name in ("index_spaces", "index_bytes")
    )
    return int(count), size / 2**20


async def measure(options: argparse.Namespace, folder: Path, upstream: Running) -> None:
    readers = [f"reader-{number}" for number in range(options.readers)]

    async def ask(reader: str, reads: str) -> tuple[float, float, str]:
        """The first byte's milliseconds, the server's milliseconds of CPU, and the status."""
        before = sum(ours.process.cpu_times()[:2])
        question = [said(corpus.question(rng))]
        timed = await chat(http, ours.url, question, user=reader, mode="read", **{"with": reads})
        return (
            timed.first_byte,
            (sum(ours.process.cpu_times()[:2]) - before) * 1000,
            timed.headers["X-Memory-Status"],
        )

    async with session() as http:
        with servers.memthru(folder, upstream, index=options.index) as ours:
            await fill(http, ours, options.passages, readers)
        with servers.memthru(folder, upstream, index=options.index, metrics_key=_METRICS_KEY) as ours:
            ours.settle()
            for reader in readers:
                await ask(reader, "none")
            before, megabytes = indexes(ours), ours.megabytes
            while (await ask(readers[0], "handbook"))[2] != "ok":
                pass
            # Chroma is filled in the background, and exact search serves until then.
            while options.index != "exact" and ours.process.cpu_percent(3) > 10:
                pass
            timed = {"none": [], "handbook": []}
            for reader in readers:
                for reads, found in timed.items():
                    found.append(await ask(reader, reads))
            after, grown = indexes(ours), ours.megabytes - megabytes

    waits = {reads: percentile([one[0] for one in found], 0.5) for reads, found in timed.items()}
    work = {reads: sum(one[1] for one in found) / len(found) for reads, found in timed.items()}
    print(f"{options.passages:,} shared passages, {options.readers:,} readers, index {options.index}")
    for name, cost in (("First byte, p50", waits), ("Server CPU, mean", work)):
        without, with_ = cost.values()
        print(f"{name}: {with_:.1f} ms against {without:.1f} ms without it, {with_ / without:.2f} times")
    print(
        f"Indexes held: {after[0] - before[0]} more, of {after[1] - before[1]:.0f} MB; the process grew {grown:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="keep the notes here, to save embedding them again")
    parser.add_argument("--passages", type=int, default=100_000)
    parser.add_argument("--readers", type=int, default=1000)
    parser.add_argument("--index", default="auto", choices=["auto", "exact"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        with servers.upstream(folder) as upstream:
            uvloop.run(measure(options, folder, upstream))


if __name__ == "__main__":
    main()
