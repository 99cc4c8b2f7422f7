"""Fits the heads: logistic regression by L-BFGS, and each cut-off from examples that were left out in turn."""

from collections import deque
from collections.abc import Callable
from hashlib import sha256
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memthru.text.intents.examples import FOLDS, INTENTS, Example, Intent
from memthru.text.intents.features import BUCKETS, Features, features
from memthru.text.intents.heads import Floats, Heads, sigmoid

Flags = NDArray[np.bool_]

_PENALTY = 0.1
# An intent with thousands of examples and near misses bears a closer fit.
_CLOSENESS: dict[Intent, float] = {"forget": 5}
# The length of a vector, once the examples' mean is taken from it. A sentence's words have the length 1.
_VECTOR_WEIGHT = 0.5
# How many missed sentences one false alarm is as bad as, where it is not one.
_ALARM_COST: dict[Intent, float] = {
    "forget": 2,
    "identity": 0.5,
    "state": 0.5,
    "advice": 0.4,
    "resume": 0.6,
    "sensitive": 0.7,
}
# Of the counterexamples whose logit is under `_PLAIN`, one in `_SAMPLE` is fitted to.
_PLAIN, _SAMPLE = -4, 12
_STEPS, _HISTORY, _TOLERANCE = 100, 6, 0.4


class Fitted(NamedTuple):
    heads: Heads
    left_out: Floats
    """Each example's scores from heads that were fitted without it."""


class _Inputs:
    """A matrix of examples: the columns of the vector, a column of ones, and the buckets that they use."""

    def __init__(self, dense: Floats, words: Features) -> None:
        self._dense, self._words, self._split = dense, words, dense.shape[1]
        used = np.bincount(words.buckets, minlength=BUCKETS) > 0
        self._columns = (np.cumsum(used) - 1)[words.buckets]
        self._sizes = np.diff(words.starts, append=len(words.buckets))
        self.places = np.flatnonzero(np.concatenate([np.ones(self._split, bool), used]))
        """Where its columns are among all that there could be."""

    def rows(self, chosen: Flags) -> "_Inputs":
        sizes, buckets = self._sizes[chosen], self._words.buckets[np.repeat(chosen, self._sizes)]
        words = Features(buckets, np.cumsum(sizes) - sizes, self._words.values[chosen])
        return _Inputs(self._dense[chosen], words)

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
    mean, width = vectors.mean(axis=0), vectors.shape[1]
    gain = _VECTOR_WEIGHT / max(float(np.linalg.norm(vectors - mean, axis=1).mean()), 1e-6)
    dense = np.hstack([(vectors - mean) * gain, np.ones((len(vectors), 1), np.float32)])
    inputs = _Inputs(dense, features([one.sentence for one in examples]))
    folds = np.array([one.fold for one in examples])
    weights = np.zeros((width + 1 + BUCKETS, len(INTENTS)), np.float32)
    left_out = np.zeros((len(examples), len(INTENTS)), np.float32)
    for column, intent in enumerate(INTENTS):
        truth = np.array([intent in one.intents for one in examples])
        labelled = np.array([intent not in one.undecided for one in examples])
        counts = _counts(inputs, truth, labelled, len(weights)) * _CLOSENESS.get(intent, 1)
        for fold in range(FOLDS):
            if stopped():
                return None
            part = _regression(inputs, truth, counts * (folds != fold), len(weights))
            left_out[folds == fold, column] = inputs.times(part[inputs.places])[folds == fold]
            weights[:, column] += part / FOLDS
        cutoff = _cutoff(left_out[labelled, column], truth[labelled], _ALARM_COST.get(intent, 1))
        weights[width, column] -= cutoff
        left_out[:, column] -= cutoff

    by_vector = weights[:width] * gain
    word_scale = np.maximum(np.abs(weights[width + 1 :]).max(axis=0), 1e-6) / 127
    by_word = np.rint(weights[width + 1 :] / word_scale).astype(np.int8)
    by_word[np.abs(by_word) == 1] = 0  # They change no score to speak of, and would double the file.
    bias = weights[width] - mean @ by_vector
    return Fitted(
        Heads(by_vector.astype(np.float32), by_word, word_scale, bias, probes, digest), sigmoid(left_out)
    )


def _counts(inputs: _Inputs, truth: Flags, labelled: Flags, width: int) -> Floats:
    """What each example counts for. An intent's few examples count for more than its many counterexamples.

    Most counterexamples are so plain that a sample can stand for them, which a rough first fit shows.
    """
    balance = np.sqrt((labelled & ~truth).sum() / max(1, truth.sum()))
    counts = labelled * np.where(truth, balance, 1).astype(np.float32)
    sample = np.float32(_SAMPLE) * (np.arange(len(truth)) % _SAMPLE == 0)
    rough = _regression(inputs, truth, np.where(truth, counts, counts * sample), width)
    plain = ~truth & (inputs.times(rough[inputs.places]) < _PLAIN)
    return np.where(plain, counts * sample, counts)


def _regression(every: _Inputs, labels: Flags, all_counts: Floats, width: int) -> Floats:
    """The weights of all columns, from the examples that count."""
    used = all_counts > 0
    inputs, truth, counts = every.rows(used), labels[used], all_counts[used]

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits = inputs.times(weights)
        value = counts @ np.logaddexp(0, np.where(truth, -logits, logits)) + _PENALTY / 2 * weights @ weights
        return float(value), inputs.transposed_times((sigmoid(logits) - truth) * counts) + _PENALTY * weights

    weights = np.zeros(width, np.float32)
    weights[inputs.places] = _minimise(loss, weights[inputs.places])
    return weights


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
