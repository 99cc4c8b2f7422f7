"""The linear heads of one embedder: scoring sentences with them, and keeping them in a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Self

import numpy as np
from numpy.typing import NDArray

from memthru.text.intents.features import features

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Heads:
    """A logistic head for each intent, over a sentence's vector and its hashed words. Each array's last axis is
    the intents."""

    by_vector: Floats
    """Has no rows in the heads that read words alone."""
    by_word: NDArray[np.int8]
    word_scale: Floats
    bias: Floats
    probes: Floats
    """What the embedder made of a few fixed sentences, by which it is recognised under any name."""
    digest: str
    """Of the examples that the heads were fitted to."""

    def scores(self, sentences: Sequence[str], vectors: Floats | None = None) -> Floats:
        """A row for each sentence, from vectors of length 1."""
        words = features(sentences)
        sums = np.add.reduceat(self.by_word[words.buckets], words.starts, dtype=np.float32)
        logits = sums * words.values[:, None] * self.word_scale + self.bias
        return sigmoid(logits if vectors is None else logits + vectors @ self.by_vector)

    def write(self, file: IO[bytes]) -> None:
        np.savez_compressed(file, **vars(self))

    @classmethod
    def read(cls, file: IO[bytes]) -> Self:
        with np.load(file) as stored:
            arrays = dict(stored)
        return cls(digest=str(arrays.pop("digest")), **arrays)


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(np.tanh(logits / 2) / 2 + 0.5, np.float32)
