"""The fitted model: a score for each candidate, and the probability that it bears on the prompt.

`python -m benchmarks.recall.fit` writes the files in `weights/`.
"""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any, Literal

import numpy as np

from memthru.policy.recall import RecallPolicy, RequestWeights, Weights
from memthru.recall import signals
from memthru.recall.embedders import Floats
from memthru.recall.search import Search
from memthru.recall.signals import Candidates, Flags

Reading = Literal["english", "multilingual", "keywords"]
"""How a prompt is compared with notes: by which kind of embedder, or by none. Each has its own weights."""

SIGNALS = tuple(Weights.model_fields)
_DEFAULTS, _REQUEST_DEFAULTS = vars(Weights()), vars(RequestWeights())


class Ranker:
    def __init__(self, weights: Mapping[str, Any]) -> None:
        self._features = list(weights["rank"])
        self._depends = list(weights["rank"][self._features[0]])
        self._rank = np.array([[*weights["rank"][name].values()] for name in self._features], np.float32)
        self._signal_of = np.array(
            [[name.startswith(f"{signal}.") for name in self._features] for signal in SIGNALS], np.float32
        )
        self._match: dict[str, float] = weights["match"]
        self._line: dict[str, float] = weights["line"]

    def parts(self, found: Candidates) -> Floats:
        """What each signal gives each candidate under the default policy, with a row for each of `SIGNALS`."""
        features, prompt = signals.fitted(found), signals.of_prompt(found.search)
        weights = self._rank @ np.array([prompt[name] for name in self._depends], np.float32)
        parts: Floats = (self._signal_of * weights) @ np.array(
            [features[name] for name in self._features], np.float32
        )
        for name, values in signals.chosen(found).items():
            parts[SIGNALS.index(name)] = values * _DEFAULTS[name]
        return parts

    def match(self, found: Candidates, scores: Floats, among: Flags) -> float:
        """The probability that any of these candidates bears on the prompt."""
        if not among.any():
            return 0.0
        features = signals.of_match(found, scores, among)
        return float(_sigmoid(sum(weight * features[name] for name, weight in self._match.items())))

    def lines(self, found: Candidates, scores: Floats, among: Flags) -> Floats:
        """If any of them does, the probability that each one does."""
        if not among.any():
            return np.zeros(len(scores), np.float32)
        features = signals.of_line(found, scores, among)
        return _sigmoid(sum(weight * features[name] for name, weight in self._line.items())) * among


def emphasis(policy: RecallPolicy, request: bool) -> Floats:
    """A column of how many times its usual part each signal has under a policy."""
    times = {name: weight / _DEFAULTS[name] for name, weight in vars(policy.weights).items()}
    if request:
        times |= {
            name: weight / _REQUEST_DEFAULTS[name] for name, weight in vars(policy.request_weights).items()
        }
    return np.array([[times[name]] for name in SIGNALS], np.float32)


def reading_of(search: Search) -> Reading:
    if search.vector is None or search.index.vectors is None:
        return "keywords"
    return "multilingual" if search.index.vectors.meaning.multilingual else "english"


@cache
def shipped(reading: Reading) -> Ranker:
    return Ranker(json.loads(files("memthru.recall").joinpath("weights", f"{reading}.json").read_bytes()))


def _sigmoid(logits: Any) -> Floats:
    return np.asarray(np.tanh(logits / 2) / 2 + 0.5, np.float32)
