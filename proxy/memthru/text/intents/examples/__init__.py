"""The intents, and the labelled sentences that they are learned from.

A file has one sentence on each line. A heading such as `[statement change ?sensitive]` labels the lines below it:
they have the intents that it names, say nothing about those marked `?`, and are counterexamples for all the rest.
"""

from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files
from typing import Literal, NamedTuple, get_args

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
]
INTENTS: tuple[Intent, ...] = get_args(Intent)


class Example(NamedTuple):
    sentence: str
    intents: frozenset[str]
    undecided: frozenset[str]
    """The intents that it is neither an example nor a counterexample of."""
    file: str
    """The name of its file, without `.txt`: an intent, `everyday`, or a language's code."""


def parse(text: str, file: str) -> Iterator[Example]:
    labels: tuple[frozenset[str], frozenset[str]] | None = None
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if not line or line.startswith("# "):
            continue
        if line.startswith("[") and line.endswith("]"):
            names = set(line[1:-1].split()) - {"none"}
            if unknown := {name.removeprefix("?") for name in names}.difference(INTENTS):
                raise ValueError(f"{file}.txt, line {number}: {', '.join(sorted(unknown))} is not an intent")
            undecided = frozenset(name[1:] for name in names if name.startswith("?"))
            labels = frozenset(names.intersection(INTENTS)), undecided
        elif labels is None:
            raise ValueError(f"{file}.txt, line {number}: a sentence needs a heading above it")
        else:
            yield Example(line.replace("\\n", "\n"), *labels, file)


def load() -> list[Example]:
    found = sorted((path for path in files(__name__).iterdir() if path.name.endswith(".txt")), key=str)
    return [one for path in found for one in parse(path.read_text("utf-8"), path.name.removesuffix(".txt"))]


def digest(examples: list[Example]) -> str:
    """Differs whenever a sentence or a label does."""
    lines = (f"{one.sentence}{sorted(one.intents)}{sorted(one.undecided)}" for one in examples)
    return sha256("\n".join(lines).encode()).hexdigest()[:16]
