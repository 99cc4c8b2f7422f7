"""Scores the heads on the sentences in `data/`, which are in ten languages and are not among the examples.

python -m benchmarks.intents.languages [--heads NAME] [--mistakes]
"""

import argparse
from pathlib import Path

from benchmarks.intents.fit import MODELS, scores_of
from memthru.text.intents import CUTOFF, examples

LABELLED = ("forget", "instruction", "small_talk", "past", "resume", "sensitive")


def share(heard):
    return f"{sum(heard)}/{len(heard)}".rjust(13)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--heads", default="multilingual", choices=[*MODELS, "words"])
    parser.add_argument("--mistakes", action="store_true")
    options = parser.parse_args()
    paths = sorted(Path(__file__).with_name("data").glob("*.txt"))
    known = {one.sentence for one in examples.load()}
    lines = [one for path in paths for one in examples.parse(path.read_text("utf-8"), path.stem)]
    lines = [one for one in lines if one.sentence not in known]
    scores = scores_of(options.heads, [one.sentence for one in lines])
    heard = {
        one: {intent for intent in LABELLED if scores[intent][place] >= CUTOFF}
        for place, one in enumerate(lines)
    }

    print("   ", *(name.rjust(13) for name in (*LABELLED, "near misses", "other alarms")))
    for language in (*(path.stem for path in paths), "all"):
        own = [one for one in lines if language in (one.language, "all")]
        found = [share([intent in heard[one] for one in own if intent in one.intents]) for intent in LABELLED]
        near = ["forget" in heard[one] for one in own if not one.intents]
        alarms = [bool(heard[one] - one.intents - one.undecided) for one in own if one.intents]
        print(language.ljust(3), *found, share(near), share(alarms))
    for one in lines if options.mistakes else ():
        if heard[one] - one.undecided != one.intents:
            print(sorted(one.intents), "heard as", sorted(heard[one]), one.sentence)


if __name__ == "__main__":
    main()
