"""What an embedder says of a request to forget: whether it is one, and which sentences it is near."""

import logging
from collections.abc import Sequence

import numpy as np

from memthru.errors import MemthruError
from memthru.recall.meaning import Meaning
from memthru.text.intents import Intent

log = logging.getLogger(__name__)


def intent_scores(meaning: Meaning, intent: Intent, texts: Sequence[str]) -> list[float]:
    """One head's score for each text. An embedder that fails hears nothing."""
    distinct = list(dict.fromkeys(texts))
    try:
        scores = dict(zip(distinct, meaning.intents_of(distinct, urgent=True)[intent].tolist(), strict=True))
    except MemthruError as error:
        log.warning("a message could not be read for a request to forget: %s", error)
        scores = {}
    return [scores.get(text, 0.0) for text in texts]


def similarities(meaning: Meaning, asked: Sequence[str], texts: Sequence[str]) -> list[float]:
    """Of each text to the nearest of the asked phrases, on the scale that all embedders share.

    A text in a language that this embedder cannot read gets 0.
    """
    queries = np.array([vector for phrase in asked if (vector := meaning.of_query(phrase)) is not None])
    vectors = (meaning.of_query(text) if len(queries) else None for text in texts)
    return [0.0 if vector is None else float(meaning.scaled(queries @ vector).max()) for vector in vectors]
