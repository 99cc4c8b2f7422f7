"""A sentence's words, word pairs and word classes, hashed. They carry what an embedding blurs, such as "don't"."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import accumulate, chain, groupby, pairwise
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from memthru.text.words import UNSPACED, fold

BUCKETS = 2**16
# Of a longer sentence only the start and the end are read, which is where people say what they want.
_HEAD, _TAIL = 200, 100
_PLAIN = str.maketrans("123456789“”„«»「」", '000000000"""""""', "'’`¿¡")
_NO_CLASS = "_"
_DROPS = {"forget": True, "erase": True, "keep": False, "remember": False}
_DOERS = frozenset({"i", "my", "you", "they", "kin", "how", "if"})
_BREAKS = frozenset({"comma", "colon", "question"})
_STRESS = "123"
"""A wish is one feature among many, so it is counted once for each of these."""

_LANGUAGES = tomllib.loads(files("memthru.text.intents").joinpath("word_classes.toml").read_text("utf-8"))
_CLASSES: dict[str, str] = {
    word: name
    for language in reversed(_LANGUAGES.values())
    for name, words in language.items()
    for word in fold(words).split()
}
_UNSPACED_WORDS = sorted(
    (word for word in _CLASSES if re.match(f"[{UNSPACED}].", word)), key=len, reverse=True
)
# A word, or any other character. Of a script without spaces, only the words that have a class are known.
_TOKEN = re.compile("|".join([rf"[^\W{UNSPACED}]+", *_UNSPACED_WORDS, r"\S"]))


class Features(NamedTuple):
    """A sparse matrix with a row for each sentence."""

    buckets: NDArray[np.intp]
    starts: NDArray[np.intp]
    """Where each sentence's buckets begin."""
    values: NDArray[np.float32]
    """What each of a sentence's buckets counts for: less in a long sentence."""


def features(sentences: Sequence[str]) -> Features:
    rows = [set(map(crc32, _grams(sentence).encode(errors="replace").split())) for sentence in sentences]
    sizes = [len(row) for row in rows]
    return Features(
        np.fromiter(chain.from_iterable(rows), np.intp, sum(sizes)) % BUCKETS,
        np.array([0, *accumulate(sizes)][:-1], np.intp),
        np.array(sizes, np.float32) ** np.float32(-0.5),
    )


def _grams(sentence: str) -> str:
    """The features by name, with spaces between them."""
    if len(sentence) > _HEAD + _TAIL:
        sentence = f"{sentence[:_HEAD]} {sentence[-_TAIL:]}"
    words = _TOKEN.findall(fold(sentence).translate(_PLAIN).rstrip(" .!。"))
    stems = [f"{word[:5]}-" for word in words if len(word) >= 5]
    classes = [name for name, _ in groupby(["^", *map(_class_of, words), "$"])]
    # Without the words that have no class, "wipe my home address from memory" is "erase my from memory".
    outline = [name for name, _ in groupby(name for name in classes if name != _NO_CLASS)]
    pairs = map("+".join, pairwise(["^", *words, "$"]))
    return " ".join(chain(words, stems, pairs, _runs(classes, "@"), _runs(outline, "%"), _wishes(outline)))


def _class_of(word: str) -> str:
    return _CLASSES.get(word) or _CLASSES.get(f"{word[:5]}-") or _CLASSES.get(f"{word[:4]}-", _NO_CLASS)


def _wishes(outline: list[str]) -> Iterator[str]:
    """Who is to keep or drop something, and the classes around it. "Don't keep" and "delete" are one wish here,
    which no sum of their words could show."""
    clauses = [list(clause) for at_break, clause in groupby(outline, _BREAKS.__contains__) if not at_break]
    for clause in clauses:
        for place, verb in enumerate(clause):
            if verb not in _DROPS:
                continue
            before, after = clause[:place], clause[place + 1 :]
            drops = _DROPS[verb] != ("not" in before or "not" in after[:3])
            doer = next((name for name in reversed(before) if name in _DOERS), "you")
            wish = f"{doer}!{'drop' if drops else 'keep'}"
            yield from (f"{name}{mark}" for name in (wish, wish + verb) for mark in _STRESS)
            yield from (f"{name}<{wish}" for name in before)
            yield from (f"{wish}>{name}" for name in after)
            yield from (f"{wish}&{name}" for name in outline)


def _runs(names: list[str], mark: str) -> list[str]:
    """Every run of one, two or three names."""
    ones = [mark + name for name in names]
    twos = list(map(str.__add__, ones, ones[1:]))
    return [*ones, *twos, *map(str.__add__, twos, ones[2:])]
