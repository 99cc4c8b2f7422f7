"""Whom a fact's subject, key or value names: "my Mum" and "mother" are one person."""

import re
from itertools import groupby

from memthru.text.kin import relation
from memthru.text.words import STOP_WORDS, fold, split_words, word_list, words

NAMING_KEYS = frozenset(key.replace("_", " ") for key in word_list("naming_keys"))
TIE_KEYS = word_list("tie_keys")
_OWNERS = {"user", "users", "s"}
_NAMING = {"name", "names", "s"}
_ONE_OF_MANY = {"favourite", "favorite", "main"}
_WORD = re.compile(r"[^\W\d_]+")
_POSSESSIVE = re.compile(r"['’][sS]\b")
_OWNER = re.compile(r"^(?:the[ _])?(?:(?:user(?:['’]s|s)?|my|our)[ _.]+(?=\w)(?!character$))?", re.IGNORECASE)
_CALLED = re.compile(r"\b(?:named|called) (\w+)", re.IGNORECASE)


def bare_words(text: str) -> list[str]:
    """With "Teo's" as "teo"."""
    return split_words(_POSSESSIVE.sub("", text))


def without_owner(subject: str) -> str:
    """The subject "the user's sister" as "sister", in its own spelling."""
    return _OWNER.sub("", subject)


def person(subject: str) -> str:
    """What the ways of writing one subject share: "My Mum" and "the user's mother" are both "mother"."""
    named = words(subject)
    while (
        len(named) > 1 and (named[0] in STOP_WORDS or named[0] in _OWNERS) and not _is_name(named[0], subject)
    ):
        del named[0]
    return (len(named) == 1 and relation(named[0])) or " ".join(named) or fold(subject)


def relation_of(key: str) -> str | None:
    """The relation whose bearer a key names, as "cousin" and "dog name" do, and "dog breed" does not."""
    named = [word for word in words(key) if word not in _NAMING]
    return relation(named[-1]) if named and named[0] not in _ONE_OF_MANY else None


def names_in(value: str) -> list[str]:
    """The names in a value such as "a husky named Segfault" or "girlfriend Marisol". A short value is one."""
    pieces = [
        word if not relation(fold(word)) and fold(word) not in STOP_WORDS else ""
        for word in _WORD.findall(value)
    ]
    runs = [" ".join(run) for capital, run in groupby(pieces, lambda word: word[:1].isupper()) if capital]
    named = list(filter(None, pieces))
    return _CALLED.findall(value) or runs[:1] or named[: len(named) == 1]


def _is_name(word: str, subject: str) -> bool:
    """ "Will Harris" and "Di Maria" begin with what is also a grammar word."""
    return subject.istitle() and word not in ("my", "our", "the") and not relation(words(subject)[-1])
