"""A sentence's words and word pairs, hashed. They carry what an embedding blurs, such as "don't" and who asks."""

import re
from collections.abc import Sequence
from itertools import accumulate, chain, pairwise
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

BUCKETS = 2**15
# Of a longer sentence only the start and the end are read, which is where people say what they want.
_HEAD, _TAIL = 200, 100
_STEM = 5
# A Chinese or Japanese character, a word, or one mark of punctuation.
_TOKEN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+|\S")
_PLAIN = str.maketrans("123456789“”„«»？：，", '000000000"""""?:,', "'’`´")


class Features(NamedTuple):
    """A sparse matrix with a row for each sentence."""

    buckets: NDArray[np.intp]
    starts: NDArray[np.intp]
    """Where each sentence's buckets begin."""
    values: NDArray[np.float32]
    """What each of a sentence's buckets counts for: less in a long sentence."""


def features(sentences: Sequence[str]) -> Features:
    rows = [_buckets(sentence) for sentence in sentences]
    sizes = [len(row) for row in rows]
    return Features(
        np.fromiter(chain.from_iterable(rows), np.intp, sum(sizes)),
        np.array([0, *accumulate(sizes)][:-1], np.intp),
        np.array(sizes, np.float32) ** np.float32(-0.5),
    )


def _buckets(sentence: str) -> set[int]:
    if len(sentence) > _HEAD + _TAIL:
        sentence = f"{sentence[:_HEAD]} {sentence[-_TAIL:]}"
    words = _TOKEN.findall(sentence.casefold().translate(_PLAIN).rstrip(" .!。！"))
    grams = [*words, *(f"{word[:_STEM]}-" for word in words if len(word) >= _STEM)]
    grams += map(" ".join, pairwise(["^", *words, "$"]))
    return {crc32(gram.encode(errors="replace")) % BUCKETS for gram in grams}
