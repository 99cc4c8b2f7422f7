"""Fits the heads: logistic regression by L-BFGS, and each cut-off from examples that were left out in turn."""

from collections import deque
from collections.abc import Callable
from hashlib import sha256
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memthru.text.intents.examples import FOLDS, INTENTS, Example, Intent
from memthru.text.intents.features import BUCKETS, features
from memthru.text.intents.heads import Floats, Heads, sigmoid

Flags = NDArray[np.bool_]

_PENALTY = 0.1
# The length of a vector, once the examples' mean is taken from it. A sentence's words have the length 1.
_VECTOR_WEIGHT = 0.5
# How many missed sentences one false alarm is as bad as, where it is not one.
_ALARM_COST: dict[Intent, float] = {"forget": 2, "identity": 0.5, "state": 0.5, "advice": 0.4, "resume": 0.6}
_STEPS, _HISTORY, _TOLERANCE = 100, 6, 0.1


class Fitted(NamedTuple):
    heads: Heads
    left_out: Floats
    """Each example's scores from heads that were fitted without it."""


class _Inputs:
    """The matrix of all examples: the columns of the vector, a column of ones, and the buckets in use."""

    def __init__(self, examples: list[Example], vectors: Floats) -> None:
        self.mean = vectors.mean(axis=0)
        spread = float(np.linalg.norm(vectors - self.mean, axis=1).mean())
        self.gain = _VECTOR_WEIGHT / max(spread, 1e-6)
        self._dense = np.hstack([(vectors - self.mean) * self.gain, np.ones((len(vectors), 1), np.float32)])
        self._words = features([one.sentence for one in examples])
        self.buckets, self._columns = np.unique(self._words.buckets, return_inverse=True)
        self._sizes = np.diff(self._words.starts, append=len(self._columns))
        self._split = self._dense.shape[1]
        self.width = self._split + len(self.buckets)

    def times(self, weights: Floats) -> Floats:
        words = np.add.reduceat(weights[self._split :].take(self._columns), self._words.starts)
        return np.asarray(self._dense @ weights[: self._split] + words * self._words.values, np.float32)

    def transposed_times(self, errors: Floats) -> Floats:
        words = np.bincount(self._columns, np.repeat(errors * self._words.values, self._sizes))
        return np.concatenate([errors @ self._dense, words], dtype=np.float32)


def digest_of(examples: list[Example]) -> str:
    """Differs whenever a sentence, a label or a feature does."""
    lines = (f"{one.sentence}{sorted(one.intents)}{sorted(one.undecided)}" for one in examples)
    buckets = np.sort(features([one.sentence for one in examples]).buckets).astype("<u4")
    return sha256("\n".join(lines).encode() + buckets.tobytes()).hexdigest()[:16]


def fit(
    examples: list[Example],
    vectors: Floats,
    probes: Floats,
    digest: str,
    stopped: Callable[[], bool] = lambda: False,
) -> Fitted | None:
    """With vectors of no width, the heads read words alone."""
    inputs = _Inputs(examples, vectors)
    folds = np.array([one.fold for one in examples])
    weights = np.zeros((inputs.width, len(INTENTS)), np.float32)
    left_out = np.zeros((len(examples), len(INTENTS)), np.float32)
    width = vectors.shape[1]
    for column, intent in enumerate(INTENTS):
        truth = np.array([intent in one.intents for one in examples])
        labelled = np.array([intent not in one.undecided for one in examples])
        for fold in range(FOLDS):
            if stopped():
                return None
            part = _regression(inputs, truth, labelled & (folds != fold))
            left_out[folds == fold, column] = inputs.times(part)[folds == fold]
            weights[:, column] += part / FOLDS
        cutoff = _cutoff(left_out[labelled, column], truth[labelled], _ALARM_COST.get(intent, 1))
        weights[width, column] -= cutoff
        left_out[:, column] -= cutoff

    by_vector = weights[:width] * inputs.gain
    word_scale = np.maximum(np.abs(weights[width + 1 :]).max(axis=0), 1e-6) / 127
    by_word = np.zeros((BUCKETS, len(INTENTS)), np.int8)
    by_word[inputs.buckets] = np.rint(weights[width + 1 :] / word_scale)
    by_word[np.abs(by_word) == 1] = 0  # They change no score to speak of, and would double the file.
    bias = weights[width] - inputs.mean @ by_vector
    return Fitted(Heads(by_vector, by_word, word_scale, bias, probes, digest), sigmoid(left_out))


def _regression(inputs: _Inputs, truth: Flags, used: Flags) -> Floats:
    # An intent's few examples count for more than its many counterexamples.
    balance = np.sqrt((used & ~truth).sum() / max(1, (used & truth).sum()))
    counts = (used * np.where(truth, balance, 1)).astype(np.float32)

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits = inputs.times(weights)
        value = counts @ np.logaddexp(0, np.where(truth, -logits, logits)) + _PENALTY / 2 * weights @ weights
        return float(value), inputs.transposed_times((sigmoid(logits) - truth) * counts) + _PENALTY * weights

    return _minimise(loss, np.zeros(inputs.width, np.float32))


def _minimise(loss: Callable[[Floats], tuple[float, Floats]], point: Floats) -> Floats:
    """L-BFGS with a backtracking line search (Nocedal and Wright, algorithm 7.5)."""
    value, slope = loss(point)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_HISTORY)
    scale = 1 / max(float(np.linalg.norm(slope)), 1.0)
    for _ in range(_STEPS):
        step, shares = -slope, []
        for moved, turned, product in reversed(history):
            shares.append(moved @ step / product)
            step -= shares[-1] * turned
        step *= scale
        for (moved, turned, product), share in zip(history, reversed(shares), strict=True):
            step += (share - turned @ step / product) * moved
        if -(slope @ step) < _TOLERANCE and history:
            break
        while (tried := loss(point + step))[0] > value + 1e-4 * (slope @ step) and step @ step > 1e-12:
            step /= 2
        turned = tried[1] - slope
        if (product := float(step @ turned)) <= 0:
            break
        history.append((step, turned, product))
        point, (value, slope), scale = point + step, tried, product / float(turned @ turned)
    return point


def _cutoff(logits: Floats, truth: Flags, alarm_cost: float) -> float:
    """The logit at which mistakes cost least. One near the line counts in part, so that chance moves it little."""
    lines = np.linspace(-4, 6, 101, dtype=np.float32)
    heard = sigmoid((logits - lines[:, None]) * 2)
    costs = (1 - heard[:, truth]).sum(axis=1) + alarm_cost * heard[:, ~truth].sum(axis=1)
    return float(lines[costs.argmin()])
