"""The subjects of a life that a text touches, told by a few words of each language and with no embedder."""

import re
from itertools import pairwise

from memthru.text import languages
from memthru.text.values import typed_values
from memthru.text.words import IS_UNSPACED, STOP_WORDS, fold, word_list, words

_PARTICLES = word_list("particles") | set(map(chr, range(ord("ぁ"), ord("ん") + 1)))
_BY_SHAPE = {"phone": "phone", "email": "email", "address": "home"}


def beginning(entry: str) -> str:
    """A pattern for the words that begin so, or with a full stop after it, for that word alone."""
    if IS_UNSPACED.match(entry):
        return entry
    return rf"\b{entry[:-1]}\b" if entry.endswith(".") else rf"\b{entry}\w*+"


_SUBJECTS = {
    name: re.compile("|".join(map(beginning, fold(" ".join(by_language.values())).split())))
    for name, by_language in languages.data("forgetting/subjects").items()
}


def in_common(one: str, other: str) -> int:
    """How many subjects two texts share: "olvida mi sueldo" and "gano 2.300 euros" are both about `pay`.

    A telling word that is in both counts as one too.
    """
    return len(_subjects(one) & _subjects(other)) + bool(_telling(one) & _telling(other))


def _telling(text: str) -> set[str]:
    """The beginnings of the words, or in a script without spaces, the pairs of characters."""
    found = [word for word in words(text) if word not in STOP_WORDS]
    runs = (word for word in found if IS_UNSPACED.match(word))
    pairs = {pair for run in runs for pair in map("".join, pairwise(run)) if _PARTICLES.isdisjoint(pair)}
    return pairs | {word[:5] for word in found if len(word) > 2}


def _subjects(text: str) -> set[str]:
    folded = fold(text)
    shaped = {_BY_SHAPE[typed.shape] for typed in typed_values(text) if typed.shape in _BY_SHAPE}
    return shaped | {name for name, pattern in _SUBJECTS.items() if pattern.search(folded)}
