"""Common kinds of fact: the English keys that name each, and the words that people state it with."""

import re
from typing import NamedTuple

from memthru.text.kin import ANIMALS, WIDER, relation
from memthru.text.people import relation_of
from memthru.text.words import fold, split_words, word_list


class Topic(NamedTuple):
    keys: frozenset[str]
    said_with: re.Pattern[str]
    many: bool
    strict: bool
    """Nobody states this without one of its words."""


def _topic(keys: str, said_with: str, *, many: bool = False, strict: bool = False) -> Topic:
    return Topic(frozenset(keys.split()), re.compile(rf"\b(?:{said_with})", re.IGNORECASE), many, strict)


_TOPICS = (
    _topic(
        "employer company workplace job work works occupation profession role",
        r"work|job|employ|hire|join|start|compan|office|career|boss|promot|quit|intern|position|role|offer"
        r"|i(?:['’]?m| am) (?:an?|at|with|the)\b",
    ),
    _topic(
        "city home residence location lives address town country hometown",
        r"live|living|mov|home|based|relocat|from\b|address|flat\b|apartment|house|settl|grew up|born|resid|in\b",
    ),
    _topic(
        "name nickname",
        r"name|call|i(?:['’]?m| am)\b|this is|it['’]?s\b|go(?:es)? by|here\b"
        r"|said|says|sign|known|answer to|been|will do",
        strict=True,
    ),
    _topic("age", r"\d|old\b|age|turn|(?:twen|thir|for|fif|six|seven|eigh|nine)t", strict=True),
    _topic("birthday birthdate born", r"birth|born|b-?day|turn", strict=True),
    _topic("phone mobile telephone", r"\d", strict=True),
    _topic("email", r"@|mail", strict=True),
    _topic(
        "allergy allergies allergic",
        r"allerg|react|intoleran|can(?:no|['’])?t (?:eat|have)|hives|epi",
        many=True,
    ),
    _topic("car vehicle", r"car\b|driv|bought|vehicle|truck|van\b|leas"),
    _topic(
        "hobby hobbies plays play instrument instruments sport sports game games interest interests activity",
        r"play|hobb|enjoy|love|like|took up|taken up|pick|practi|learn|into\b|fun\b|keep|collect|weekend",
        many=True,
    ),
    _topic("language languages speaks", r"speak|fluent|learn|language|native|tongue", many=True),
    _topic(
        "medication medications condition conditions",
        r"tak|prescri|diagnos|have|medic|dose|mg\b|on\b",
        many=True,
    ),
)
_LISTS = word_list("list_keys")
_ONE_AT_A_TIME = word_list("one_at_a_time")
_ONE_OF_MANY = word_list("one_of_many")
_PROTECTIVE = word_list("protective")


def is_protective(text: str) -> bool:
    """Whether a key or a sentence speaks of an allergy or the like."""
    folded = fold(text)
    return any(part in folded for part in _PROTECTIVE)


def is_vital(text: str) -> bool:
    """Whether it is what a profile can least do without: that, or a name."""
    return is_protective(text) or "name" in split_words(text)


_LEADS = re.compile(r"\b(?:live in|work (?:at|for)|allergic to|speak|drive an?)\s+$", re.IGNORECASE)
_OWNS = re.compile(r"\b(?:have|got|keep|own|bought|my|our)\b", re.IGNORECASE)
_TIES = re.compile(
    r"\b(?:marri|wed|dating|engaged|adopt|rescue|birth|born|(?:he|she|his|her|him|they|named?|called)\b)",
    re.IGNORECASE,
)


def _of(key: str) -> Topic | None:
    named = split_words(key)
    # "dog_name" and "project name" are not the topic "name".
    return next(
        (t for t in _TOPICS if named and named[-1] in t.keys and (len(named) == 1 or not t.strict)), None
    )


def holds_a_list(key: str) -> bool:
    """For an extractor that does not say: whether a second value of this key stands beside the first."""
    named, tie, topic = split_words(key), relation_of(key), _of(key)
    if not _ONE_OF_MANY.isdisjoint(named):
        return False
    if tie:
        return tie not in _ONE_AT_A_TIME
    return topic.many if topic else not _LISTS.isdisjoint(named[-1:])


class Spoken:
    """The keys that some words speak of: by a word of the key's, or by one that its topic is stated with."""

    def __init__(self, text: str) -> None:
        self.words = set(split_words(text))
        self._stems = {word[:5] for word in self.words}
        self._ties = set(filter(None, map(relation, self.words)))
        self._wider = {WIDER.get(tie) for tie in self._ties}
        self._topics = [topic for topic in _TOPICS if topic.said_with.search(text)]

    def __contains__(self, key: str) -> bool:
        tie = relation_of(key)
        if tie and (tie in self._ties or tie in self._wider or WIDER.get(tie) in self._ties):
            return True
        return _of(key) in self._topics or any(
            len(word) > 2 and word[:5] in self._stems for word in split_words(key)
        )


def speaks_of(key: str, text: str) -> bool:
    return key in Spoken(text)


def contradicts(key: str, lead: str, sentence: str, context: str) -> bool:
    """Whether English words are plainly about something other than the key, as "I live in Lisbon" is of "son".

    `lead` is the text before the value, and `context` the message with the reply before it.
    """
    tie, topic = relation_of(key), _of(key)
    if (tie or topic) and _LEADS.search(lead[-40:]) and not speaks_of(key, sentence):
        return True
    if speaks_of(key, context):
        return False
    if tie in ANIMALS:
        return not _TIES.search(sentence) and not _OWNS.search(sentence)
    if tie in WIDER or tie in WIDER.values():
        return not _TIES.search(sentence)
    return bool(topic and topic.strict and not (key == "name" and any(map(relation, split_words(sentence)))))
