"""The intents, and the labelled sentences that they are learned from.

A file has one sentence on each line. A heading such as `[statement change ?sensitive]` labels the lines below it:
they have the intents that it names, say nothing about those marked `?`, and are counterexamples for all the rest.
"""

from collections.abc import Iterator
from importlib.resources import files
from typing import Literal, NamedTuple, get_args
from zlib import crc32

Intent = Literal[
    "forget",
    "instruction",
    "revoke",
    "statement",
    "identity",
    "preference",
    "state",
    "change",
    "sensitive",
    "small_talk",
    "advice",
    "past",
    "former",
    "your_words",
    "count",
    "about_me",
    "resume",
    "earlier_work",
    "relayed",
    "unreal",
    "story",
    "of_home",
    "of_work",
    "of_partner",
    "of_diet",
    "of_pet",
    "of_body",
    "of_plan",
    "of_vehicle",
]
INTENTS: tuple[Intent, ...] = get_args(Intent)
MATTERS = tuple(intent for intent in INTENTS if intent.startswith("of_"))
"""What a statement is about, among the things in a life that a later one overtakes."""
FOLDS = 4
_ENGLISH = frozenset({*INTENTS, "everyday", "profile"})
_TELLING = frozenset({"statement", "identity", "preference", "state", "change", "sensitive"})


class Example(NamedTuple):
    sentence: str
    intents: frozenset[str]
    undecided: frozenset[str]
    """The intents that it is neither an example nor a counterexample of."""
    file: str
    """The name of its file, without `.txt`: an intent, `everyday`, `profile`, `profile.CODE`, or a language's code."""
    language: str
    fold: int
    """Which part of the examples it is left out with, to see how the heads read what they have not learned."""


def parse(text: str, file: str) -> Iterator[Example]:
    language = "en" if file in _ENGLISH else file.removeprefix("profile.")
    labels: tuple[frozenset[str], frozenset[str]] | None = None
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if not line or line.startswith("# "):
            continue
        if line.startswith("[") and line.endswith("]"):
            names = set(line[1:-1].split()) - {"none"}
            if unknown := {name.removeprefix("?") for name in names}.difference(INTENTS):
                raise ValueError(f"{file}.txt, line {number}: {', '.join(sorted(unknown))} is not an intent")
            undecided = frozenset(name[1:] for name in names if name.startswith("?"))
            # Only the `profile` files name matters, so a statement in another may be about any.
            if not file.startswith("profile") and not _TELLING.isdisjoint(names | undecided):
                undecided = undecided.union(MATTERS)
            labels = frozenset(names.intersection(INTENTS)), undecided
        elif labels is None:
            raise ValueError(f"{file}.txt, line {number}: a sentence needs a heading above it")
        else:
            yield Example(line.replace("\\n", "\n"), *labels, file, language, crc32(line.encode()) % FOLDS)


def load(*, multilingual: bool = True) -> list[Example]:
    """The English examples, and those in other languages for an embedder that can read them."""
    paths = {
        path.name.removesuffix(".txt"): path
        for path in files(__name__).iterdir()
        if path.name.endswith(".txt")
    }
    names = sorted(paths if multilingual else paths.keys() & _ENGLISH)
    return [one for name in names for one in parse(paths[name].read_text("utf-8"), name)]
