"""What fragments add to a turn, beside the usual way: one regular expression for each entry.

python -m benchmarks.fragments.run [--fragments 10000] [--turns 2000]
"""

import argparse
import random
import re
import statistics
import sys
import time
from dataclasses import replace

from memthru.notes import Note, now
from memthru.recall.fragments import FragmentMatcher

TARGET_MS = 1.0
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
SENTENCE = "we talked about the trip and what to cook when they come over next week if it does not rain"
FILLER = SENTENCE.split()


def name(rng: random.Random) -> str:
    return "".join(rng.choices(SYLLABLES, k=rng.randint(3, 4))).title()


def fragment(rng: random.Random, number: int) -> Note:
    """Three keywords each. 1 in 10 has secondary keys, 1 in 20 scans deeper, 1 in 50 has a pattern."""
    keywords = [name(rng), name(rng), f"{name(rng)} {name(rng)}"]
    options: dict[str, object] = {}
    if number % 10 == 1:
        options["secondary"] = [rng.choice(FILLER)]
    if number % 20 == 2:
        options["scan_depth"] = 4
    if number % 50 == 3:
        keywords[2] = rf"/{name(rng)}s?[- ]\d+/i"
    return Note(
        kind="fragment",
        text="A definition.",
        time=now(),
        source="written",
        keywords=tuple(keywords),
        options=options,
    )


def message(rng: random.Random, notes: list[Note]) -> str:
    words = rng.choices(FILLER, k=58) + [rng.choice(notes).keywords[0] for _ in range(2)]
    rng.shuffle(words)
    return " ".join(words)


def timed(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    return (time.perf_counter() - start) * 1000, result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--fragments", type=int, default=10_000)
    parser.add_argument("--turns", type=int, default=2000)
    arguments = parser.parse_args()
    rng = random.Random(0)
    notes = [fragment(rng, number) for number in range(arguments.fragments)]
    turns = [[message(rng, notes) for _ in range(4)] for _ in range(arguments.turns)]

    fragments = FragmentMatcher()
    load, _ = timed(fragments.apply, notes)
    runs = [timed(fragments.fire, turn, 1) for turn in turns]
    times = sorted(ms for ms, _ in runs)
    edit, _ = timed(fragments.apply, [replace(notes[0], keywords=("edited",))])

    patterns = [re.compile(rf"\b(?:{'|'.join(map(re.escape, note.keywords))})\b", re.I) for note in notes]
    loop = [timed(lambda text: [p for p in patterns if p.search(text)], turn[0])[0] for turn in turns[:20]]

    p95 = times[int(len(times) * 0.95)]
    print(f"{len(notes):,} fragments, {len(turns):,} turns of four 60-word messages")
    print(f"fired a turn        {statistics.mean(len(fired) for _, fired in runs):.1f}")
    print(f"memthru             median {statistics.median(times):.3f} ms, p95 {p95:.3f} ms")
    print(f"one regex an entry  median {statistics.median(loop):.1f} ms, on the newest message alone")
    print(f"first load {load:.0f} ms, one edit {edit:.0f} ms, about {fragments.nbytes / 1e6:.0f} MB")
    print(f"target: p95 under {TARGET_MS:g} ms: {'met' if p95 < TARGET_MS else 'MISSED'}")
    return 0 if p95 < TARGET_MS else 1


if __name__ == "__main__":
    sys.exit(main())
