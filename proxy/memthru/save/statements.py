"""Finds the sentences in which a user gives an instruction, speaks of themselves or tells of a change.

They are what the profile is made of where no extractor has read a message. A change is tied to the earlier statement
on the same matter, so that the old one is never shown alone.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from memthru.notes import Note, Role, Statement
from memthru.recall.embedders import Floats
from memthru.text.intents import CUTOFF, Intent
from memthru.text.quotes import is_pasted
from memthru.text.sentences import Span
from memthru.text.terms import terms
from memthru.text.values import typed_values
from memthru.text.words import words

Scores = Mapping[Intent, float]

_LONGEST = 320  # characters
_WIDE = 0.3  # a change that is missed leaves something outdated, so it is heard from a lower score
_SAME_MATTER = 0.42
_RARE_WORD = 0.2  # what a shared word adds to the cosine, if few statements have it
_MOST_UPDATED = 2


class Sentence(NamedTuple):
    """A sentence of a user's message, as it was read."""

    message: Note
    span: Span
    scores: Scores
    vector: Floats
    """Of length 1, or all zeros."""

    @property
    def text(self) -> str:
        return self.message.text[slice(*self.span)]


class Stated(NamedTuple):
    """An earlier statement, as a later one is compared with it."""

    message: Note
    statement: Statement
    terms: frozenset[int]
    vector: Floats

    @classmethod
    def of(cls, message: Note, statement: Statement, vector: Floats) -> "Stated":
        return cls(message, statement, _terms(message.text[statement.start : statement.end]), vector)


def is_sensitive(text: str, scores: Scores, cutoff: float = CUTOFF) -> bool:
    """Whether it is heard as private, or holds a phone number, an email, a street address or a card number."""
    shapes = (typed.shape for typed in typed_values(text))
    return scores["sensitive"] >= cutoff or any(
        shape in ("phone", "email", "address", "card") for shape in shapes
    )


def role_of(scores: Scores) -> tuple[Role, float]:
    """The role that a sentence's scores suggest, and how sure that is."""
    if (score := max(scores["instruction"], scores["revoke"])) >= CUTOFF:
        return "instruction", score
    if max(scores["identity"], scores["state"]) < CUTOFF:
        return "detail", 0.0
    return (
        ("profile", scores["identity"])
        if scores["identity"] >= scores["state"]
        else ("state", scores["state"])
    )


def is_statement(sentence: Sentence) -> bool:
    scores, (start, end) = sentence.scores, sentence.span
    told = role_of(scores)[0] != "detail" or max(scores["statement"], scores["change"]) >= _WIDE
    if not told or end - start > _LONGEST or max(scores["relayed"], scores["unreal"]) >= CUTOFF:
        return False
    return not any(is_pasted(sentence.message.text, (at, end)) for at in (start, (start + end) // 2, end - 2))


def statement_of(sentence: Sentence, earlier: Sequence[Stated]) -> Statement:
    role, score = role_of(sentence.scores)
    updated = list(_updated(sentence, earlier))
    if role == "detail" and updated:
        role, score = updated[0].statement.role, sentence.scores["change"]
    sensitive = role != "instruction" and is_sensitive(sentence.text, sentence.scores)
    updates = tuple((one.message.id, one.statement.start) for one in updated)
    return Statement(*sentence.span, role, round(score, 2), sensitive, updates)


def _updated(sentence: Sentence, earlier: Sequence[Stated]) -> Iterator[Stated]:
    """The earlier statements that a revocation or a change is most likely about."""
    revokes = sentence.scores["revoke"] >= CUTOFF
    if not revokes and sentence.scores["change"] < _WIDE:
        return
    said = (sentence.message.time, sentence.message.seq)
    rivals = [
        one
        for one in earlier
        if (one.statement.role == "instruction") == revokes and (one.message.time, one.message.seq) < said
    ]
    own = _terms(sentence.text)
    counts = Counter(term for one in earlier for term in one.terms & own)
    rare = {term for term, count in counts.items() if count <= 2 + len(earlier) // 50}
    nearness = [
        float(np.dot(one.vector, sentence.vector)) + _RARE_WORD * len(one.terms & rare) for one in rivals
    ]
    for place in np.argsort(nearness)[::-1][: 1 if revokes else _MOST_UPDATED]:
        if nearness[place] >= (_SAME_MATTER if sentence.vector.any() else _RARE_WORD):
            yield rivals[place]


def _terms(text: str) -> frozenset[int]:
    return frozenset(terms(words(text)))
