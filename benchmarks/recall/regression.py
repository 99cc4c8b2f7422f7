"""The ranker's three regressions: a softmax that orders a prompt's candidates, and two logistic ones.

The first of those tells whether any candidate bears on the prompt, and the second how likely each one then is.
"""

from collections import Counter
from functools import cached_property

import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from memthru.policy.recall import Weights
from memthru.recall import signals
from memthru.recall.signals import Candidates, Flags

# A weight that depends on the prompt is held nearer to 0 than one that always counts.
_EVEN = 0.7
_SHRINK, _SHRINK_DEPENDENT = 0.0003, 0.0015


class Asked:
    """One prompt's candidates, with what each is worth to it."""

    def __init__(self, set: str, found: Candidates, among: Flags, worth: np.ndarray) -> None:
        self.set, self.found, self.among, self.worth = set, found, among, worth * among
        self.prompt = signals.of_prompt(found.search)
        self.rest = sum(values * getattr(Weights(), name) for name, values in signals.chosen(found).items())

    @cached_property
    def features(self) -> np.ndarray:
        return np.array([*signals.fitted(self.found).values()], np.float32).T

    def scores(self, weights: np.ndarray) -> np.ndarray:
        return self.features @ (weights @ [*self.prompt.values()]) + self.rest


def fit(asked: list[Asked]) -> dict:
    """Weights as `Ranker` reads them."""
    asked = [one for one in asked if one.among.any()]
    answered = [one for one in asked if one.worth.any()]
    weights = _order(answered)
    matches = [signals.of_match(one.found, one.scores(weights), one.among) for one in asked]
    lines = [signals.of_line(one.found, one.scores(weights), one.among) for one in answered]
    rows = [
        np.stack(np.broadcast_arrays(*line.values()), axis=1)[one.among]
        for line, one in zip(lines, answered, strict=True)
    ]
    return {
        "rank": {
            name: dict(zip(answered[0].prompt, own.round(3).tolist(), strict=True))
            for name, own in zip(signals.fitted(answered[0].found), weights, strict=True)
        },
        "match": _logistic(
            matches[0],
            [[*one.values()] for one in matches],
            [one.worth.any() for one in asked],
            _shares(asked),
        ),
        "line": _logistic(
            lines[0],
            np.concatenate(rows),
            np.concatenate([one.worth[one.among] > 0 for one in answered]),
            np.repeat(_shares(answered), [*map(len, rows)]),
        ),
    }


def _shares(asked: list[Asked]) -> np.ndarray:
    """What each prompt counts for, 1 on average. A set counts by the square root of its size."""
    sizes = Counter(one.set for one in asked)
    shares = np.array([sizes[one.set] ** -_EVEN for one in asked], np.float32)
    return shares / shares.mean()


def _order(asked: list[Asked]) -> np.ndarray:
    """A row for each feature, and a column for each thing about the prompt that its weight depends on."""
    sizes = [int(one.among.sum()) for one in asked]
    starts, shares = np.cumsum([0, *sizes[:-1]]), _shares(asked) / len(asked)
    features = np.concatenate([one.features[one.among] for one in asked])
    rest = np.concatenate([one.rest[one.among] for one in asked]).astype(np.float32)
    wanted = np.concatenate([one.worth[one.among] / one.worth.sum() for one in asked])
    prompts = np.array([[*one.prompt.values()] for one in asked], np.float32)
    by_row, row_shares = np.repeat(prompts, sizes, axis=0), np.repeat(shares, sizes)
    # The search is over weights for features of one spread, where it converges far sooner.
    spread = features.std(axis=0)[:, None] + 0.05
    shrink = (
        np.array([_SHRINK] + [_SHRINK_DEPENDENT] * (prompts.shape[1] - 1)) * np.minimum(spread * 3, 1) ** 2
    )

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(shrink.shape) / spread
        scores = np.einsum("ij,ij->i", features @ weights.astype(np.float32), by_row) + rest
        scores -= np.repeat(np.maximum.reduceat(scores, starts), sizes)
        scores -= np.repeat(np.log(np.add.reduceat(np.exp(scores), starts)), sizes)
        slope = features.T @ (by_row * (row_shares * (np.exp(scores) - wanted))[:, None]) + shrink * weights
        value = -(row_shares * wanted).astype(float) @ scores + (shrink * weights**2).sum() / 2
        return value, (slope / spread).ravel()

    found = minimize(loss, np.zeros(shrink.size), jac=True, method="L-BFGS-B", options={"ftol": 1e-5})
    return found.x.reshape(shrink.shape) / spread


def _logistic(names, rows, truth, shares) -> dict[str, float]:
    model = LogisticRegression(C=3, fit_intercept=False, solver="newton-cholesky").fit(rows, truth, shares)
    return dict(zip(names, model.coef_[0].round(3).tolist(), strict=True))
