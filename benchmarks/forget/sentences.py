"""Scores a file of labelled sentences, each as a chat turn beside one person's statements, with no facts to help.

python -m benchmarks.forget.sentences [FILE] [--story priya] [--embedder NAME] [--wrong]

A line of the file has `text` and `request`, and may have `reply_before`, `said` (the one statement to store,
in place of the story) and `takes` (words of the statement that must go).

In `data/`, `english.jsonl` and `languages.jsonl` are unseen: nothing is tuned on them. The `tuning` files are for that.
All are model-written and model-labelled.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from benchmarks.forget.story import DATA, effect, remember, story, temporary_memory
from memthru.notes import Space


def score(memory, rows, statements):
    """Each row's outcome, which is "wrong" for a request that took something else."""
    spaces = {}
    for row in rows:
        if (said := row.get("said")) not in spaces:
            spaces[said] = Space(user=f"user-{len(spaces)}")
            remember(memory, spaces[said], [said] if said else statements)
        outcome, taken = effect(memory, spaces[said], row["text"], row.get("reply_before") or "")
        missed = row["request"] and taken and (row.get("takes") or said or "") not in taken
        yield row, "wrong" if missed else outcome, taken


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", type=Path, default=DATA / "english.jsonl")
    parser.add_argument("--story", default="priya", choices=[path.stem for path in DATA.glob("*.txt")])
    parser.add_argument("--embedder")
    parser.add_argument("--wrong", action="store_true", help="list the sentences that did not go as labelled")
    options = parser.parse_args()
    rows = [json.loads(line) for line in options.file.read_text().splitlines() if line.strip()]
    counts = {True: Counter(), False: Counter()}
    with temporary_memory(**{"embedder": options.embedder} if options.embedder else {}) as memory:
        for row, outcome, taken in score(memory, rows, story(options.story)):
            counts[bool(row["request"])][outcome] += 1
            if options.wrong and (outcome in ("erased", "held")) != bool(row["request"]):
                print(
                    f"{'request' if row['request'] else 'near miss'}, {outcome}: {row['text']!r} {taken[:100]}"
                )
    for name, counted in (("requests", counts[True]), ("near misses", counts[False])):
        print(
            f"{counted.total()} {name}:", ", ".join(f"{outcome} {n}" for outcome, n in counted.most_common())
        )


if __name__ == "__main__":
    main()
