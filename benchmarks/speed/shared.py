"""What a large shared memory adds to a request and to the server's memory, with many readers.

python -m benchmarks.speed.shared [--passages 100000] [--readers 1000] [--folder DIR] [--fill-only]

Embedding every passage would take most of an hour, so a stored vector is the sum of its words' real vectors.
Questions are embedded as usual.
"""

import argparse
import asyncio
import io
import random
import re
import secrets
import tempfile
import urllib.request
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import uvloop

from benchmarks.speed import corpus, servers
from benchmarks.speed.client import chat, percentile, said, session
from benchmarks.speed.servers import Running
from memthru.files.sources import from_stream
from memthru.memory import Memory, open_memory
from memthru.notes import Space
from memthru.recall.embedders import Floats, OnnxEmbedder, unit
from memthru.settings import Settings

_HANDBOOK = Space.shared("default", "handbook")
_PARAGRAPH, _READERS_NOTES = 5, 10
_METRICS_KEY = secrets.token_hex(32)
# A question that a kept folder has had before would count as a retry, and reuse its notes.
rng, fresh = random.Random(1), random.Random()


def fill(data: Path, passages: int, readers: Sequence[Space]) -> None:
    """A second run in the same folder finds the notes there."""
    embed = OnnxEmbedder.passages

    @cache
    def of_word(embedder: OnnxEmbedder, word: str) -> Floats:
        return embed(embedder, [word])[0]

    def of_sentences(embedder: OnnxEmbedder, texts: Sequence[str]) -> Floats:
        # The made-up names are too many to embed, so each counts as its first letters.
        words = ([word[:4] if word.istitle() else word for word in re.findall(r"\w+", one)] for one in texts)
        return np.stack([unit(sum(of_word(embedder, word) for word in some)) for some in words])

    settings = Settings(data=data, upstream="echo", anthropic_upstream="echo", embedder="english")
    with open_memory(settings) as memory:
        memory.recall.load_embedder()
        with mock.patch.object(OnnxEmbedder, "passages", of_sentences):
            _store(memory, _HANDBOOK, "handbook.md", (_paragraph() for _ in range(passages // _PARAGRAPH)))
            for reader in readers:
                _store(memory, reader, "chat.jsonl", corpus.history(rng, _READERS_NOTES))


def _paragraph() -> bytes:
    return " ".join(corpus.statement(rng) for _ in range(_PARAGRAPH)).encode() + b"\n\n"


def _store(memory: Memory, space: Space, name: str, lines: Iterable[bytes]) -> None:
    here = memory.space(space)
    if not here.notes.page(limit=1).notes:
        here.files.import_([from_stream(name, io.BytesIO(b"".join(lines)))])
    memory.complete(here.jobs.flush())


def indexes(ours: Running) -> tuple[int, float]:
    """How many the server holds, and their megabytes."""
    request = urllib.request.Request(f"{ours.url}/metrics", headers={"X-Memory-Key": _METRICS_KEY})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        text = response.read().decode()
    count, size = (
        float(re.search(rf"^memthru_{name} (\S+)", text, re.M)[1]) for name in ("index_spaces", "index_bytes")
    )
    return int(count), size / 2**20


async def measure(options: argparse.Namespace, ours: Running, readers: Sequence[Space]) -> None:
    async def ask(reader: Space, reads: str) -> tuple[float, float, str, bool]:
        """The first byte's milliseconds, the server's milliseconds of CPU, the status, and whether it got notes."""
        before = sum(ours.process.cpu_times()[:2])
        question = [said(corpus.question(fresh))]
        timed = await chat(http, ours.url, question, user=reader.user, mode="read", **{"with": reads})
        spent = (sum(ours.process.cpu_times()[:2]) - before) * 1000
        return (
            timed.first_byte,
            spent,
            timed.headers["X-Memory-Status"],
            timed.headers["X-Memory-Injected"] != "none",
        )

    async with session() as http:
        for reader in readers:
            await ask(reader, "none")
        before, megabytes = indexes(ours), ours.megabytes
        while (await ask(readers[0], "handbook"))[2] != "ok":
            pass
        # Chroma is filled in the background, and exact search serves until then.
        while await asyncio.to_thread(ours.process.cpu_percent, 3) > 5:
            pass
        if options.fill_only:
            return
        first = ours.megabytes - megabytes
        timed = {"none": [], "handbook": []}
        for reader in readers:
            for reads, found in timed.items():
                found.append(await ask(reader, reads))
        after, grown = indexes(ours), ours.megabytes - megabytes

    waits = [percentile([one[0] for one in found], 0.5) for found in timed.values()]
    work = [sum(one[1] for one in found) / len(found) for found in timed.values()]
    print(f"{options.passages:,} shared passages, {len(readers):,} readers, index {options.index}")
    for name, (without, with_) in (("First byte, p50", waits), ("Server CPU, mean", work)):
        print(f"{name}: {with_:.1f} ms against {without:.1f} ms without it, {with_ / without:.2f} times")
    recalled = [sum(one[3] for one in found) / len(found) for found in timed.values()]
    print(f"Requests that were given notes: {recalled[1]:.0%} against {recalled[0]:.0%}")
    print(f"Indexes held: {after[0] - before[0]} more, of {after[1] - before[1]:.0f} MB")
    print(f"The process grew {first:.0f} MB for the first reader, and {grown:.0f} MB for all")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="keep the notes here, for the next run")
    parser.add_argument("--fill-only", action="store_true", help="prepare the folder, and measure nothing")
    parser.add_argument("--passages", type=int, default=100_000)
    parser.add_argument("--readers", type=int, default=1000)
    parser.add_argument("--index", default="auto", choices=["auto", "exact"])
    options = parser.parse_args()
    readers = [Space(user=f"reader-{number}") for number in range(options.readers)]
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        fill(folder / "data", options.passages, readers)
        with (
            servers.upstream(folder) as upstream,
            servers.memthru(folder, upstream, index=options.index, metrics_key=_METRICS_KEY) as ours,
        ):
            ours.settle()
            uvloop.run(measure(options, ours, readers))


if __name__ == "__main__":
    main()
