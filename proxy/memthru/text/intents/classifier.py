"""Scores sentences for every intent: by their vectors and words, or by their words where there is no vector."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memthru.text.intents import catalogue
from memthru.text.intents.examples import INTENTS, Intent
from memthru.text.intents.heads import Floats, Heads

Vectors = Floats | NDArray[np.int8]

CUTOFF = 0.5
"""The score from which an intent is heard. Each head's own cut-off is part of its bias, so this fits them all."""


class Intents:
    def __init__(self, heads: Heads | None = None) -> None:
        self.heads = heads
        """The embedder's heads. Without them every sentence is read by its words alone, which is less sure."""
        self._by_words = catalogue.by_words()
        self.digest = self._by_words.digest
        """Changes with the examples, and so with the scores."""

    def scores(self, sentences: Sequence[str], vectors: Vectors | None = None) -> dict[Intent, Floats]:
        """Each sentence's score from 0 to 1. The vectors may have any scale, and a row of zeros stands for none."""
        return dict(zip(INTENTS, self._scores(sentences, vectors).T, strict=True))

    def heard(self, sentences: Sequence[str], vectors: Vectors | None = None) -> list[frozenset[Intent]]:
        rows = (self._scores(sentences, vectors) >= CUTOFF).tolist()
        return [frozenset(intent for intent, on in zip(INTENTS, row, strict=True) if on) for row in rows]

    def _scores(self, sentences: Sequence[str], vectors: Vectors | None) -> Floats:
        if not sentences:
            return np.zeros((0, len(INTENTS)), np.float32)
        if self.heads is None or vectors is None:
            return self._by_words.scores(sentences)
        rows = np.asarray(vectors, np.float32).reshape(len(sentences), -1)
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        scores = self.heads.scores(sentences, rows / np.maximum(lengths, 1e-12))
        if unread := np.flatnonzero(lengths == 0).tolist():
            scores[unread] = self._by_words.scores([sentences[place] for place in unread])
        return scores
