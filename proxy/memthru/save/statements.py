"""Finds the sentences in which a user gives an instruction, speaks of themselves or tells of a change.

They are what the profile is made of where no extractor has read a message. A change is tied to the earlier statement
on the same matter, so that the old one is never shown alone.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from memthru.notes import Note, Role, Statement
from memthru.recall.embedders import Floats
from memthru.text.detection import is_english
from memthru.text.intents import CUTOFF, Intent
from memthru.text.quotes import is_pasted
from memthru.text.sentences import Span
from memthru.text.terms import terms
from memthru.text.values import typed_values
from memthru.text.words import word_list, words

Scores = Mapping[Intent, float]

_LONGEST = 320  # characters
_WIDE = 0.3  # a change that is missed leaves something outdated, so it is heard from a lower score
_SURE = 0.85
_SAME_MATTER = 0.38  # the cosine with an earlier statement; more if the change is in doubt
_RARE_WORD = 0.1  # what a shared word adds to it, if few statements have it; a name adds as much again
_FIRST_PERSON = word_list("first_person", "en")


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
    # "I always pay in advance" has the words of an instruction, and is more of a statement.
    score = max(scores["instruction"], scores["revoke"])
    if score >= max(CUTOFF, min(_SURE, scores["statement"])):
        return "instruction", score
    if max(scores["identity"], scores["state"]) < CUTOFF:
        return "detail", 0.0
    lasting = scores["identity"] >= min(_SURE, scores["state"])
    return ("profile", scores["identity"]) if lasting else ("state", scores["state"])


def is_statement(sentence: Sentence) -> bool:
    scores, (start, end) = sentence.scores, sentence.span
    told = role_of(scores)[0] != "detail" or max(scores["statement"], scores["change"]) >= CUTOFF
    if not (told or scores["revoke"] >= _WIDE) or end - start > _LONGEST:
        return False
    if max(scores["relayed"], scores["unreal"]) >= CUTOFF:
        return False
    return not any(is_pasted(sentence.message.text, (at, end)) for at in (start, (start + end) // 2, end - 2))


def statement_of(sentence: Sentence, earlier: Sequence[Stated]) -> Statement:
    """One that only revokes or changes another gets that one's role, and a score of 0."""
    scores, (role, score) = sentence.scores, role_of(sentence.scores)
    if role != "instruction" and is_english(sentence.text) and _FIRST_PERSON.isdisjoint(words(sentence.text)):
        role, score = "detail", 0.0
    updated = _updated(sentence, role, earlier)
    if updated and (role == "detail" or (role == "instruction" and scores["instruction"] < CUTOFF)):
        role, score = updated.statement.role, 0.0
    sensitive = is_sensitive(sentence.text, scores) and not (role == "instruction" and score >= _SURE)
    updates = ((updated.message.id, updated.statement.start),) if updated else ()
    return Statement(*sentence.span, role, round(score, 2), sensitive, updates)


def _updated(sentence: Sentence, role: Role, earlier: Sequence[Stated]) -> Stated | None:
    """The earlier statement that a revocation or a change is most likely about."""
    scores = sentence.scores
    revokes = role == "instruction" or scores["revoke"] > max(_WIDE, scores["change"])
    told = max(scores["revoke"], scores["change"]) if revokes else scores["change"]
    said = (sentence.message.time, sentence.message.seq)
    rivals = [
        one
        for one in earlier
        if (one.statement.role == "instruction") == revokes and (one.message.time, one.message.seq) < said
    ]
    if not rivals or told < _WIDE:
        return None
    own = _terms(sentence.text)
    counts = Counter(term for one in earlier for term in one.terms & own)
    rare = {term for term, count in counts.items() if count <= 2 + len(earlier) // 50}
    names = rare & _terms(" ".join(word for word in sentence.text.split()[1:] if word[0].isupper()))

    def nearness(one: Stated) -> float:
        shared = len(one.terms & rare) + len(one.terms & names)
        # With no vectors to compare, the words count double.
        return float(one.vector @ sentence.vector) + _RARE_WORD * shared * (
            1 if one.vector.any() and sentence.vector.any() else 2
        )

    nearest = max(reversed(rivals), key=nearness)
    return nearest if nearness(nearest) >= _SAME_MATTER + max(0.0, _SURE - told) / 4 else None


def _terms(text: str) -> frozenset[int]:
    return frozenset(terms(words(text)))
