"""The bytes and the CPU time that one small forget, deletion or edit costs in a large SQLite store.

python -m benchmarks.forget.written [--mb 300]
"""

import argparse
import random

import psutil

from benchmarks.forget.run import on_disk
from benchmarks.forget.story import remember, temporary_memory
from benchmarks.speed import corpus
from memthru.notes import Note, Space, now
from memthru.store import notes


def fill(memory, size):
    rng = random.Random(1)
    lines = [corpus.statement(rng) for _ in range(5000)]
    while memory.db.path.stat().st_size < size:
        texts = (" ".join(rng.choices(lines, k=60)) for _ in range(500))
        with memory.db.write(Space(user=f"user-{rng.random()}")) as change:
            notes.add(change, [Note(kind="message", text=text, time=now(), source="said") for text in texts])


def cost():
    process = psutil.Process()
    return process.io_counters().write_chars, sum(process.cpu_times()[:4])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--mb", type=int, default=300)
    size, space = parser.parse_args().mb * 10**6, Space(user="ada")
    with temporary_memory(embedder="none") as memory:
        said = ["My phone number is 415-555-0134.", "I keep axolotls in Thessaly.", "The boat is vermilion."]
        remember(memory, space, said)
        fill(memory, size)
        here = memory.space(space)
        ids = {note.text: note.id for note in here.notes.page().notes}
        for name, value, act in (
            ("forget", "415-555-0134", lambda: here.forgets.forget(about="my phone number")),
            ("deletion", "axolotls", lambda: here.forgets.forget(ids=[ids[said[1]]])),
            ("edit", "vermilion", lambda: here.notes.edit(ids[said[2]], text="The boat is green.")),
        ):
            assert on_disk(value, memory.settings.data), "the value was never stored"
            before = cost()
            act()
            memory.forgetter.finish()
            written, seconds = (after - first for after, first in zip(cost(), before, strict=True))
            assert not on_disk(value, memory.settings.data), "a copy is left"
            print(f"{name}: {written / 1e6:.2f} MB written, {seconds:.1f} s of CPU, no copy left")


if __name__ == "__main__":
    main()
