"""Whom a claim is really about. The brother's employer is not the user's."""

import re
from collections.abc import Sequence

from memthru.notes import USER, Note
from memthru.save.extraction.batch import Batch, Evidence
from memthru.save.extraction.claims import Claim
from memthru.save.people import known_as
from memthru.text import grammar, roleplay
from memthru.text.detection import is_english
from memthru.text.kin import relation
from memthru.text.people import relation_of, without_owner
from memthru.text.quotes import relayed_from
from memthru.text.words import split_words, word_list

SPEAKER = word_list("speaker")
_NOT_A_SUBJECT = word_list("assistant")
# "We use pnpm" is about the work at hand, which nobody needs to name.
_AT_HAND = word_list("work_at_hand")


def subject_of(
    claim: Claim, evidence: Evidence, batch: Batch, known: Sequence[Note], instructs: bool
) -> tuple[str | None, bool]:
    """The subject, and whether the words bear the extractor out. None: nobody who can be named."""
    message, text = evidence.message, evidence.message.text
    subject = roleplay.real_subject(without_owner(claim.subject))
    if subject.casefold() in _NOT_A_SUBJECT:
        return None, False
    own_names = [fact.value for fact in known if (fact.subject, fact.key) == (USER, "name")]
    if subject.casefold() in SPEAKER or subject in (message.speaker, *own_names):
        subject = USER

    if subject == USER and (speaker := relayed_from(text, evidence.focus)):
        return speaker, False

    names = {fact.subject.casefold() for fact in known if fact.subject} - {USER}
    names |= {
        (fact.value or "").casefold()
        for fact in known
        if (fact.value or "").istitle() and relation_of(fact.key or "")
    }
    spoken_of = grammar.spoken_of(text, evidence.focus, names) if evidence.value and not instructs else None
    right = True
    if subject != USER:
        right = _is_meant(subject, evidence, batch, names, of_self=spoken_of == USER)
    elif spoken_of is not None and spoken_of != USER and not _is_about(claim.key, spoken_of):
        subject, right = spoken_of, False
    if not subject:
        return None, False

    if subject == USER and batch.is_a_group and message.speaker:
        subject = message.speaker
    earlier = [note.text for note in batch.before(message) if note.source == "said"]
    acted = claim.story or roleplay.in_story(text, evidence.focus, earlier, batch.roleplay)
    if acted and not roleplay.is_aside(text, evidence.focus):
        subject = roleplay.story_subject(subject)
    return known_as(subject, known), right


def _is_meant(subject: str, evidence: Evidence, batch: Batch, names: set[str], of_self: bool) -> bool:
    """Whether the words can be about this subject, who is not the user."""
    if _mentions(subject, evidence.sentence) or not is_english(evidence.sentence):
        return True
    if _AT_HAND.issuperset(split_words(subject)[-1:]):
        return True
    if (
        of_self
        and re.match(r"\W*I\b", evidence.sentence)
        and (relation(subject.casefold()) or subject.istitle())
    ):
        # "I call him Bean" is about the dog, and "I work at Acme" about nobody else.
        return bool({"him", "her", "it", "them", "his", "its"} & set(split_words(evidence.sentence)))
    recent = " ".join(note.text[-2000:] for note in (*batch.before(evidence.message)[-3:], evidence.message))
    return subject.casefold() in names or _mentions(subject, recent)


def _is_about(key: str, other: str) -> bool:
    """Whether a key of the user's already says whose the value is, as "brother" and "dog_breed" do."""
    named = split_words(key)
    return other.casefold() in named or any(map(relation, named))


def _mentions(subject: str, text: str) -> bool:
    found = set(split_words(text))
    found |= set(filter(None, map(relation, found)))
    return any(word in found or relation(word) in found for word in split_words(subject))
