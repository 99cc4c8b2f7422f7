"""Scores the heads on lives, whose facts and probes label some of the intents.

python -m benchmarks.intents.lives FOLDER ... [--language CODE] [--heads NAME] [--mistakes INTENT]
"""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks.intents.fit import MODELS, scores_of
from memthru.text.intents import CUTOFF, INTENTS
from memthru.text.sentences import sentences

# For each intent, the kinds of probe that have it and those that do not.
ASKING = {"direct", "assistant", "unknown", "about"}
PROBES = {
    "past": (ASKING, {"advice", "task", "unrelated", "greeting"}),
    "your_words": ({"assistant"}, {"advice", "task", "unrelated", "greeting", "about"}),
    "about_me": ({"about"}, {"direct", "assistant", "unknown", "advice", "task", "unrelated", "greeting"}),
    "advice": ({"advice", "task"}, {"unrelated", "greeting", "direct", "unknown", "about"}),
    "resume": ({"continue"}, {"advice", "task", "unrelated", "direct", "unknown", "about"}),
    "small_talk": ({"greeting"}, ASKING | {"advice", "task", "unrelated"}),
}


def labelled(life):
    """Each sentence or probe, with an intent and whether it has that intent."""
    private = [
        sign.lower() for item in life["items"].values() if "private_to" in item for sign in item["signs"]
    ]
    for turn in (turn for chat in life["chats"] for turn in chat["turns"]):
        for sentence in sentences(turn["user"]):
            facts = [fact for fact in turn["facts"] if fact["quote"] in sentence or sentence in fact["quote"]]
            roles = {fact["role"] for fact in facts if fact["status"] == "true"}
            yield sentence, "forget", False
            for intent, role in (("instruction", "instruction"), ("state", "state"), ("identity", "profile")):
                if role in roles or not facts:
                    yield sentence, intent, role in roles
            if roles & {"profile", "detail"} or not turn["facts"]:
                yield sentence, "statement", bool(roles)
            if (ended := any(fact["status"] != "true" for fact in facts)) or not turn["facts"]:
                yield sentence, "change", ended
            sensitive = any(sign in sentence.lower() for sign in private)
            yield sentence, "sensitive", sensitive or any(fact.get("sensitive") for fact in facts)
            if facts:
                yield from ((sentence, "relayed", False), (sentence, "unreal", False))
    for probe in life["probes"]:
        for intent, (having, lacking) in PROBES.items():
            if probe["kind"] in having | lacking:
                yield probe["ask"], intent, probe["kind"] in having


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("lives", nargs="+", type=Path)
    parser.add_argument("--heads", default="english", choices=[*MODELS, "words"])
    parser.add_argument("--language", default="en")
    parser.add_argument("--mistakes", action="append", default=[], choices=INTENTS)
    options = parser.parse_args()
    lives = [
        json.loads(path.read_bytes()) for folder in options.lives for path in sorted(folder.glob("*.json"))
    ]
    cases = [case for life in lives if life["language"] == options.language for case in labelled(life)]
    texts = sorted({text for text, _, _ in cases})
    scores = scores_of(options.heads, texts)
    print(f"{'':14}{'with it':>8}{'heard':>8}{'without':>9}{'heard':>8}")
    for intent in INTENTS:
        score = dict(zip(texts, scores[intent].tolist(), strict=True))
        if own := sorted((score[text], text, truth) for text, name, truth in cases if name == intent):
            yes, no = (
                [value >= CUTOFF for value, _, truth in own if truth == side] for side in (True, False)
            )
            print(f"{intent:14}{len(yes):8}{np.mean(yes or [np.nan]):8.2f}{len(no):9}{np.mean(no):8.3f}")
        if intent in options.mistakes:
            print(
                *(f"    {value:.2f} {text!r}" for value, text, truth in own if truth != (value >= CUTOFF)),
                sep="\n",
            )


if __name__ == "__main__":
    main()
