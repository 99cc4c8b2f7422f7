"""The ranker's three regressions: a softmax that orders a prompt's candidates, and two logistic ones.

The first of those tells whether any candidate bears on the prompt, and the second how likely each one then is.
"""

from collections import Counter
from functools import cached_property

import numpy as np
from scipy.optimize import Bounds, minimize
from sklearn.linear_model import LogisticRegression

from benchmarks.recall.trials import Trial
from memthru.policy.recall import Weights
from memthru.recall import signals
from memthru.recall.signals import Candidates, Flags

_EVEN, _PUBLISHED = 0.7, 2.5
# A weight that depends on the prompt is held nearer to 0 than one that always counts.
_SHRINK, _SHRINK_DEPENDENT = 0.0003, 0.005
# More of these never counts against a line, so that a policy's weight for them means what it says.
_RISING = ("keywords.", "topic.", "time.", "conversation.")


class Asked:
    """One prompt's candidates, with what each is worth to it."""

    def __init__(self, trial: Trial, found: Candidates, among: Flags, worth: np.ndarray, whole: bool) -> None:
        """With `whole`, a label is on a message, and does not say which of its sentences matters."""
        self.set, self.published = trial.set, trial.published
        self.found, self.among, self.worth = found, among, worth * among
        labelled = (found["first"] if whole else found.rows)[among]
        self.opens = np.diff(labelled, prepend=-1) > 0
        """Which of the rows `among` are the first under their label."""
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
    """What each prompt counts for, 1 on average. A large set counts little more than a small one, and
    questions that others wrote count more than ours.
    """
    sizes = Counter(one.set for one in asked)
    shares = np.array([sizes[one.set] ** -_EVEN * _PUBLISHED**one.published for one in asked], np.float32)
    return shares / shares.mean()


def _order(asked: list[Asked]) -> np.ndarray:
    """A row for each feature, and a column for each thing about the prompt that its weight depends on."""
    sizes = [int(one.among.sum()) for one in asked]
    starts, shares = np.cumsum([0, *sizes[:-1]]), _shares(asked) / len(asked)
    features = np.concatenate([one.features[one.among] for one in asked])
    rest = np.concatenate([one.rest[one.among] for one in asked]).astype(np.float32)
    wanted = np.concatenate([one.worth[one.among] / one.worth.sum() for one in asked])
    opens = np.concatenate([one.opens for one in asked])
    labels, labelled = np.cumsum(opens) - 1, np.flatnonzero(opens)
    wanted = np.add.reduceat(wanted, labelled)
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
        chances = np.exp(scores)
        of_label = np.add.reduceat(chances, labelled) + np.float32(1e-20)
        errors = row_shares * chances * (1 - (wanted / of_label)[labels])
        slope = features.T @ (by_row * errors[:, None]) + shrink * weights
        value = (
            -(row_shares[labelled] * wanted).astype(float) @ np.log(of_label)
            + (shrink * weights**2).sum() / 2
        )
        return value, (slope / spread).ravel()

    lowest = np.full(shrink.shape, -np.inf)
    lowest[[name.startswith(_RISING) for name in signals.fitted(asked[0].found)], 0] = 0
    found = minimize(
        loss, np.zeros(shrink.size), jac=True, bounds=Bounds(lowest.ravel(), np.inf), options={"ftol": 1e-5}
    )
    return found.x.reshape(shrink.shape) / spread


def _logistic(names, rows, truth, shares) -> dict[str, float]:
    model = LogisticRegression(C=3, fit_intercept=False, solver="newton-cholesky").fit(rows, truth, shares)
    return dict(zip(names, model.coef_[0].round(3).tolist(), strict=True))
