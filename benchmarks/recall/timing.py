"""The time to recall among many notes, beside mem0's search of the same notes.

python -m benchmarks.recall.timing [--notes 10000] [--mem0 PYTHON] [--work DIR]
"""

import argparse
import json
import random
import tempfile
from datetime import datetime
from pathlib import Path
from time import perf_counter

import numpy as np

from benchmarks.recall.peers import ask_mem0
from benchmarks.speed import corpus
from memthru.memory import Memory, open_memory
from memthru.notes import Note, Space
from memthru.recall import embedders
from memthru.settings import Settings
from memthru.store import notes
from memthru.store.database import batches
from memthru.text.salience import weigh


def fill(memory: Memory, space: Space, size: int) -> list[str]:
    lines = [json.loads(line) for line in corpus.history(random.Random(size), size)]
    with memory.db.read() as conn:
        present = notes.count(conn, space)
    for some in batches(lines[present:]):
        with memory.db.write(space) as change:
            notes.add(change, [weigh(_note(line)) for line in some])
    while memory.recall.embed_pending(space):
        pass
    return [line["content"] for line in lines]


def _note(line: dict) -> Note:
    source = "said" if line["role"] == "user" else "replied"
    time = datetime.fromisoformat(line["time"])
    return Note(
        kind="message", text=line["content"], time=time, source=source, conversation=line["conversation"]
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--notes", type=int, default=10_000)
    parser.add_argument("--questions", type=int, default=100)
    parser.add_argument("--mem0", metavar="PYTHON", help="a Python that has mem0ai, fastembed and spaCy")
    parser.add_argument("--work", type=Path, help="keep the embeddings here for the next run")
    options = parser.parse_args()

    rng = random.Random()
    questions = [corpus.question(rng) for _ in range(options.questions)]
    space = Space(user=f"timing-{options.notes}")
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings(upstream="echo", index="exact", data=(options.work or Path(scratch)) / "timing")
        with open_memory(settings) as memory:
            texts = fill(memory, space, options.notes)
            began = perf_counter()
            memory.recall.indexes.drop(space)
            memory.space(space).search.ranked(corpus.question(rng))
            print(f"first search, with the index to load: {perf_counter() - began:.2f} s")
            print(
                f"the index holds {sum(index.nbytes for index in memory.recall.indexes.held()) / 1e6:.1f} MB"
            )
            seconds = []
            for question in questions:
                began = perf_counter()
                memory.space(space).search.ranked(question)
                seconds.append(perf_counter() - began)
            index = memory.recall.indexes.peek(space)
            vectors = index.vectors.units(np.arange(1, index.size))
    ours = _report("memthru", seconds)
    if options.mem0:
        answer = ask_mem0(options.mem0, embedders.on_disk(settings.embedder), texts, vectors, questions, 20)
        print(f"memthru takes 1/{_report('mem0', answer['seconds']) / ours:.0f} of mem0's time")


def _report(name: str, seconds: list[float]) -> float:
    median, slow = np.percentile(seconds, [50, 99])
    print(
        f"{name}: median {median * 1000:.2f} ms, p99 {slow * 1000:.2f} ms, the question's embedding included"
    )
    return median


if __name__ == "__main__":
    main()
