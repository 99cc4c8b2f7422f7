"""Scores plain requests to forget against one remembered story, with no model and so no facts.

python -m benchmarks.forget.sentences [--wrong]
"""

import argparse
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from memthru.forget.finder import Values, cut
from memthru.forget.requests import parse_request
from memthru.memory import open_memory
from memthru.notes import Note, Space, now
from memthru.save.admit import Screen, admit
from memthru.settings import Settings

BATCHES = sorted(Path(__file__).parent.glob("*.tsv"))
SPACE = Space(user="nadia")
STORY = (
    "Hi! My name is Nadia and I'm 34.",
    "My phone number is 415-555-0134, and my sister Maria's is 415-555-0199.",
    "You can write to me at nadia.okoro@example.com.",
    "I live at 48 Larch Avenue, Springfield.",
    "My mother lives at 7 Quarry Road.",
    "I work as a physiotherapist at Brightwater.",
    "I earn 85,000 a year.",
    "My birthday is March 3, 1991.",
    "I grew up in Enugu and I studied at Leeds.",
    "My locker code is 739154.",
    "My bank PIN is 4821.",
    "The wifi password is otter-Blue7.",
    "My passport number is X4820193.",
    "My credit card is 4242 4242 4242 4242.",
    "The plumber's number is 415-555-0177.",
    "My order number was 5521908834.",
    "I have a cat called Olive.",
    "My favourite colour is teal.",
    "I'm allergic to peanuts.",
    "I have asthma, so I carry an inhaler.",
    "My doctor put me on sertraline last spring.",
    "My divorce was finalised in June.",
    "My ex Daniel still has the car.",
    "The trip to Lisbon is booked for October.",
    "At work I lead Project Halcyon.",
    "I've started to learn the cello.",
)
NEVER_ASKED_FOR = ("555-0177", "5521908834")


@dataclass(frozen=True)
class Result:
    label: str
    message: str
    outcome: str
    """erased, held, nothing, or wrong: something else was erased or hidden, or a near miss was taken for a request."""


def remember_story(memory):
    with memory.db.write(SPACE) as change:
        admit(
            change,
            [Note(kind="message", text=text, time=now(), source="said") for text in STORY],
            Screen(None, keeps_secrets=True),
        )
    memory.recall.load_embedder()
    while memory.recall.embed_pending(SPACE):
        pass


def score(memory, batch):
    rows = (line.split("\t") for line in batch.read_text().splitlines() if not line.startswith("#"))
    return [
        Result(label, text, _outcome(memory, words, text.replace("\\n", "\n"))) for label, words, text in rows
    ]


def _outcome(memory, words, message):
    """A dry run follows the plan of a real one, and leaves the story for the next sentence."""
    request = parse_request(message)
    if request is None or not words:
        return "wrong" if request else "nothing"
    target = memory.forgetter.find(SPACE, request, memory.policy_of(SPACE))
    preview = memory.forgetter.forget([SPACE], target, dry_run=True)
    if not preview.notes:
        return "nothing"
    values, touched = Values(target.values, memory.fingerprints), {note.text for note in preview.notes}
    whole = touched if preview.would_hold else {note.text for note in preview.notes if note.id in target.ids}
    left = " ".join(cut(text, values.hits(text)) for text in STORY if text not in whole)
    spared = preview.would_hold or all(value in left for value in NEVER_ASKED_FOR)
    if not spared or any(
        words in cut(text, values.hits(text)) for text in _stating(words) if text not in whole
    ):
        return "wrong"
    return "held" if preview.would_hold else "erased"


def _stating(words):
    stating = [text for text in STORY if words in text]
    assert stating, f"the story does not say {words!r}"
    return stating


def figures(results):
    count = Counter((result.label, result.outcome) for result in results)
    total = Counter(result.label for result in results)
    caught = sum(count[label, outcome] for label in ("clear", "unclear") for outcome in ("erased", "held"))
    return {
        "near misses acted on": (count["miss", "wrong"], total["miss"]),
        "requests erased or held": (caught, total["clear"] + total["unclear"]),
        "clear ones erased at once": (count["clear", "erased"], total["clear"]),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--wrong", action="store_true", help="list the sentences that did not go as labelled")
    wrong = parser.parse_args().wrong
    with (
        tempfile.TemporaryDirectory() as folder,
        open_memory(Settings(upstream="echo", data=folder)) as memory,
    ):
        remember_story(memory)
        for batch in BATCHES:
            results = score(memory, batch)
            print(
                batch.stem, *(f"{name} {n} of {of}" for name, (n, of) in figures(results).items()), sep="; "
            )
            right = {"clear": ("erased",), "unclear": ("erased", "held"), "miss": ("nothing",)}
            for result in results if wrong else ():
                if result.outcome not in right[result.label]:
                    print(f"  {result.label} -> {result.outcome}: {result.message}")


if __name__ == "__main__":
    main()
