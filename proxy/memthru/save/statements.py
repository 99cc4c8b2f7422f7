"""Finds the sentences in which a user gives an instruction, speaks of themselves or tells of a change.

They are what the profile is made of where no extractor has read a message. A change is tied to the earlier statement
on the same matter, so that the old one is never shown alone.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from memthru.notes import Note, Role, Statement
from memthru.recall.embedders import Floats
from memthru.text import replies
from memthru.text.detection import is_english
from memthru.text.fact_keys import is_protective, is_vital
from memthru.text.intents import CUTOFF, MATTERS, Intent
from memthru.text.quotes import is_pasted
from memthru.text.sentences import Span
from memthru.text.terms import terms
from memthru.text.values import typed_values
from memthru.text.words import fold, word_list, words

Scores = Mapping[Intent, float]

_LONGEST = 400  # characters
_WIDE = 0.3  # a change that is missed leaves something outdated, so it is heard from a lower score
_PERHAPS, _CLEAR, _SURE = 0.4, 0.55, 0.85
_DOUBT, _NOT_OWN = 0.35, 0.65
_SAME_MATTER = 0.38  # the cosine with an earlier statement; more if the change is in doubt
_RARE_WORD = 0.1  # what a shared word adds to it, if few statements have it; a name adds as much again
_MOST_SHARED, _MOST_OVERTAKEN = 3, 4
_SITTING, _LATELY = timedelta(hours=12), timedelta(days=60)
_INSTRUCTS = 0.6
# The score from which a sentence is an instruction, by how the assistant answered it.
_FAINT_WISH = {"promised": 0.05, "agreed": 0.3}
_ONE_AT_A_TIME: tuple[Intent, ...] = ("of_home", "of_work", "of_diet", "of_vehicle")
_LASTING: tuple[Intent, ...] = ("of_home", "of_work", "of_diet", "of_partner", "of_pet")
_SPEAKER = re.compile(r"^[^\W\d][\w .'’-]{0,24}(?::\s|：)", re.MULTILINE)
_FIRST_PERSON, _OTHERS = word_list("first_person", "en"), word_list("pronouns", "en")


class ReadSentence(NamedTuple):
    """A sentence of a user's message, as it was read."""

    message: Note
    span: Span
    scores: Scores
    vector: Floats
    """Of length 1, or all zeros."""
    scaled: Callable[[Floats], Floats]
    """Puts a cosine of its embedder on the usual scale."""

    @property
    def text(self) -> str:
        return self.message.text[slice(*self.span)]


class EarlierStatement(NamedTuple):
    """An earlier statement, as a later one is compared with it."""

    message: Note
    statement: Statement
    terms: frozenset[int]
    vector: Floats

    @property
    def text(self) -> str:
        return self.message.text[self.statement.start : self.statement.end]

    @classmethod
    def of(cls, message: Note, statement: Statement, vector: Floats) -> "EarlierStatement":
        return cls(message, statement, _terms(message.text[statement.start : statement.end]), vector)


def is_sensitive(text: str, scores: Scores, cutoff: float = CUTOFF) -> bool:
    """Whether it is heard as private, or holds a phone number, an email, a street address or a card number."""
    shapes = (typed.shape for typed in typed_values(text))
    return scores["sensitive"] >= max(cutoff, _SURE * is_protective(text)) or any(
        shape in ("phone", "email", "address", "card") for shape in shapes
    )


def role_of(scores: Scores) -> tuple[Role, float]:
    """The role that a sentence's scores suggest, and how sure that is."""
    # "I always pay in advance" has the words of an instruction, and is more of a statement.
    score = max(scores["instruction"], scores["revoke"])
    of_a_life = min(scores["identity"], max(scores[matter] for matter in _LASTING))
    if score >= max(CUTOFF, of_a_life, min(_SURE, max(scores["statement"], scores["identity"]))):
        return "instruction", score
    if max(scores["identity"], scores["state"]) < CUTOFF:
        return "detail", 0.0
    lasting = scores["identity"] >= min(_SURE, scores["state"])
    return ("profile", scores["identity"]) if lasting else ("state", scores["state"])


def matter_of(scores: Scores, least: float) -> Intent | None:
    matter = max(MATTERS, key=scores.__getitem__)
    return matter if scores[matter] >= least else None


def as_answered(sentences: Sequence[ReadSentence], reply: str) -> list[ReadSentence]:
    """A message's sentences, with a faint wish among them heard if the reply took it on or used a name in it."""
    least, name = _FAINT_WISH.get(replies.assent(reply) or "", 1.0), replies.name_greeted(reply)
    wishes = [one for one in sentences if one.scores["instruction"] >= max(least, one.scores["statement"])]
    heard = sorted(wishes, key=lambda one: one.scores["instruction"])[-1:]
    heard += [one for one in sentences if name and fold(name) in words(one.text)][:1]
    spans = {one.span for one in heard if _role_in_profile(one)[0] == "detail"}
    taken_on: Scores = {"instruction": _SURE - 0.05, "statement": 0.0, "identity": 0.0}
    return [
        one._replace(scores={**one.scores, **taken_on}) if one.span in spans else one for one in sentences
    ]


def is_statement(sentence: ReadSentence) -> bool:
    scores, (start, end) = sentence.scores, sentence.span
    told = role_of(scores)[0] != "detail" or max(scores["statement"], scores["change"]) >= CUTOFF
    if not (told or scores["revoke"] >= _WIDE or matter_of(scores, CUTOFF)) or end - start > _LONGEST:
        return False
    if max(scores["relayed"], scores["unreal"]) >= _NOT_OWN:
        return False
    text = sentence.message.text
    # Several lines that open with a name are a copied chat.
    if _SPEAKER.match(text, text.rfind("\n", 0, start) + 1) and len(_SPEAKER.findall(text)) > 1:
        return False
    return not any(is_pasted(text, (at, end)) for at in (start, (start + end) // 2, end - 2))


def may_update(sentence: ReadSentence) -> bool:
    """False where `statement_of` would take no notice of earlier statements."""
    scores = sentence.scores
    told = max(scores["revoke"], scores["change"]) >= _WIDE
    return told or any(scores[matter] >= _CLEAR for matter in _ONE_AT_A_TIME)


def statement_of(sentence: ReadSentence, earlier: Sequence[EarlierStatement]) -> Statement:
    role, score = _role_in_profile(sentence)
    said = (sentence.message.time, sentence.message.seq)
    before = [one for one in earlier if (one.message.time, one.message.seq) < said]
    updated = _revoked(sentence, before) if role == "instruction" else _overtaken(sentence, before)
    # A line of the profile is in every chat, so a doubt is enough to keep it out.
    private = is_sensitive(sentence.text, sentence.scores, CUTOFF if role == "instruction" else _DOUBT)
    sensitive = private and not (role == "instruction" and score >= _SURE)
    updates = tuple((one.message.id, one.statement.start) for one in updated)
    return Statement(
        *sentence.span, role, round(score, 2), sensitive, updates, matter_of(sentence.scores, _PERHAPS) or ""
    )


def _role_in_profile(sentence: ReadSentence) -> tuple[Role, float]:
    """A bare sentence is in every chat only if a change to it would be noticed, or it protects the person."""
    scores, (role, score) = sentence.scores, role_of(sentence.scores)
    if role == "instruction":
        return (role, score) if score >= _INSTRUCTS else ("detail", 0.0)
    said, matter = words(sentence.text), matter_of(scores, _CLEAR)
    mine = not is_english(sentence.text) or not _FIRST_PERSON.isdisjoint(said)
    if mine and scores["identity"] >= CUTOFF and is_vital(sentence.text):
        return "profile", scores["identity"]
    # "Just moved to Leeds" names nobody, and is the user's.
    if not (mine or (_OTHERS.isdisjoint(said) and matter_of(scores, CUTOFF))):
        return "detail", 0.0
    if matter in _LASTING and max(scores["identity"], scores["change"]) >= CUTOFF:
        return "profile", scores[matter]
    if matter_of(scores, CUTOFF) == "of_plan" or (scores["state"] >= _SURE and matter not in _LASTING):
        return "state", max(scores["state"], scores["of_plan"])
    return "detail", 0.0


def _revoked(sentence: ReadSentence, before: Sequence[EarlierStatement]) -> list[EarlierStatement]:
    told = max(sentence.scores["revoke"], sentence.scores["change"])
    rivals = [one for one in before if one.statement.role == "instruction"]
    return _nearest(sentence, rivals, before, told)


def _overtaken(sentence: ReadSentence, before: Sequence[EarlierStatement]) -> list[EarlierStatement]:
    """What earlier sittings said of the same matter, and the statement that a change is nearest to."""
    scores, matter = sentence.scores, matter_of(sentence.scores, _PERHAPS)
    rivals = [one for one in before if one.statement.role != "instruction"]
    found = _nearest(sentence, rivals, before, scores["change"])
    if matter and (scores["change"] >= _PERHAPS or (matter in _ONE_AT_A_TIME and scores[matter] >= _CLEAR)):
        # What was said lately has seldom changed already, and an allergy does not go with a diet.
        clear = scores[matter] >= _CLEAR and scores["change"] >= CUTOFF
        latest = sentence.message.time - (_SITTING if clear else _LATELY)
        same = [one for one in rivals if one.statement.matter == matter and one.message.time < latest]
        same = [one for one in same if not is_protective(one.text)]
        found += sorted(same, key=lambda one: one.message.time)[-_MOST_OVERTAKEN:]
    return list({id(one): one for one in found}.values())


def _nearest(
    sentence: ReadSentence,
    rivals: Sequence[EarlierStatement],
    before: Sequence[EarlierStatement],
    told: float,
) -> list[EarlierStatement]:
    """The one rival that is near enough in meaning and rare words, given how surely a change is `told`."""
    if not rivals or told < _WIDE:
        return []
    own = _terms(sentence.text)
    counts = Counter(term for one in before for term in one.terms & own)
    rare = {term for term, count in counts.items() if count <= 2 + len(before) // 50}
    names = rare & _terms(" ".join(word for word in sentence.text.split()[1:] if word[0].isupper()))

    vectors = np.array([one.vector for one in rivals])
    shared = np.array([len(one.terms & rare) + len(one.terms & names) for one in rivals])
    nearness = np.where(
        vectors.any(axis=1) & sentence.vector.any(),
        sentence.scaled(vectors @ sentence.vector) + _RARE_WORD * np.minimum(shared, _MOST_SHARED),
        2 * _RARE_WORD * shared,
    )
    nearest = len(rivals) - 1 - int(nearness[::-1].argmax())
    return [rivals[nearest]] if nearness[nearest] >= _SAME_MATTER + max(0.0, _SURE - told) / 4 else []


def _terms(text: str) -> frozenset[int]:
    return frozenset(terms(words(text)))
