"""The linear heads of one embedder: scoring sentences with them, and keeping them in a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO, Self

import numpy as np
from numpy.typing import NDArray

from memthru.text.intents.examples import INTENTS, Intent
from memthru.text.intents.features import features

Floats = NDArray[np.float32]

CUTOFF = 0.5
"""The score from which an intent is heard. Each head's own cut-off is part of its bias, so this fits them all."""


@dataclass(frozen=True, eq=False)
class Intents:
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

    def scores(self, sentences: Sequence[str], vectors: Floats | NDArray[np.int8]) -> dict[Intent, Floats]:
        """Each sentence's score from 0 to 1. The vectors may have any scale; a row of zeros scores 0."""
        return dict(zip(INTENTS, self._scores(sentences, vectors).T, strict=True))

    def heard(self, sentences: Sequence[str], vectors: Floats | NDArray[np.int8]) -> list[frozenset[Intent]]:
        rows = (self._scores(sentences, vectors) >= CUTOFF).tolist()
        return [frozenset(intent for intent, on in zip(INTENTS, row, strict=True) if on) for row in rows]

    def _scores(self, sentences: Sequence[str], vectors: Floats | NDArray[np.int8]) -> Floats:
        if not sentences:
            return np.zeros((0, len(INTENTS)), np.float32)
        rows = np.asarray(vectors, np.float32).reshape(len(sentences), -1)
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        words = features(sentences)
        sums = np.add.reduceat(self.by_word[words.buckets], words.starts, dtype=np.float32)
        logits = sums * words.values[:, None] * self.word_scale + self.bias
        if len(self.by_vector):
            logits += rows @ self.by_vector / np.maximum(lengths, 1e-12)
        return np.asarray(sigmoid(logits) * (lengths > 0), np.float32)

    def write(self, file: BinaryIO) -> None:
        np.savez_compressed(file, **vars(self))

    @classmethod
    def read(cls, file: BinaryIO) -> Self:
        with np.load(file) as stored:
            arrays = dict(stored)
        return cls(digest=str(arrays.pop("digest")), **arrays)


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(np.tanh(logits / 2) / 2 + 0.5, np.float32)
