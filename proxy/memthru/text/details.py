"""Personal details, such as a phone number or an employer, and the English words that name one."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

from memthru.text import languages
from memthru.text.kin import ANIMALS, PEOPLE, WIDER, relation
from memthru.text.values import is_year, typed_values
from memthru.text.words import STOP_WORDS, fold, stem, words

ENGLISH = languages.data("forgetting/en")
WORDS = {name: frozenset(listed.split()) for name, listed in ENGLISH["words"].items()}
SOMEONE = "someone"
"""Stands for the person whom "his" or "her" refers to."""

_TOKEN = re.compile(r"\w++(?:'\w++)?")
_QUOTED = re.compile(r'["“]([^"“”]{1,1000}+)["”]')
_NAMED = re.compile(r"(?i)(?:the )?(?:word|name|phrase|term|value) (?!of\b)(.+)")
_CLAIM = re.compile(r"(?i)(?:the (?:fact|memory|note) )?(?:that (?=my\b|our\b)|(?:that )?(?=(?:i|we)\b))")
_DIGITS_OR_AT = re.compile(r"\d\d|@|\d\w? [A-Z]")
_MY_NAME = re.compile(r"\b(?i:my|our|a) [\w ,-]{1,40} [A-Z]")
_NAME = re.compile(r"\b[A-Z][a-z]++")
_PREFIX = re.compile(r"\b(e|wi|co)-")
_FIRST_OR_LAST = re.compile(r"(?i)\b(?:(first) name|last name|family name|surname)\b")


def phrases(listed: str) -> str:
    """A pattern for any of these comma-separated phrases, the longest first, as whole words."""
    each = sorted((" ".join(one.split()) for one in listed.split(",") if one.strip()), key=len, reverse=True)
    escaped = (re.escape(one).replace(r"\*", r"[\w-]{1,30}(?: [\w-]{1,30}){0,3}?") for one in each)
    return r"(?<![\w'])(?:" + ("|".join(escaped).replace(r"\ ", ",? ") or "(?!)") + r")(?!\w)"


@dataclass(frozen=True)
class Detail:
    name: str
    nouns: re.Pattern[str]
    told: re.Pattern[str]
    asked: tuple[frozenset[str], ...]
    shapes: tuple[str, ...]
    also: tuple[str, ...]
    proper: bool
    """Its value is a name, and has a capital."""

    @property
    def identifies(self) -> bool:
        """Its value is a number, an email or an address that leads to the person or opens something."""
        return not {"phone", "email", "address", "card"}.isdisjoint(self.shapes)

    def may_be_in(self, text: str) -> bool:
        """A glance that spares most notes the real reading."""
        shaped = (self.shapes and _DIGITS_OR_AT.search(text)) or (self is NAME and _MY_NAME.search(text))
        return bool(shaped or self.nouns.search(text) or self.told.search(text))


DETAILS = {
    name: Detail(
        name,
        re.compile(phrases(entry["nouns"]), re.IGNORECASE),
        re.compile(phrases(entry.get("told", "")), re.IGNORECASE),
        tuple(frozenset(one.split()) for one in entry.get("asked", "").split(",") if one),
        tuple(entry.get("shapes", ())),
        tuple(entry.get("also", ())),
        entry.get("proper", False),
    )
    for name, entry in ENGLISH["details"].items()
}
CODE, NAME = DETAILS["code"], DETAILS["name"]


def stems(text: str) -> frozenset[str]:
    """The words that say what a text is about. They are cut short, so that "pregnant" meets "pregnancy"."""
    text = _PREFIX.sub(r"\1", fold(text))
    for spelt, same in ENGLISH["same"].items():
        text = re.sub(rf"\b{spelt}\b", same, text) if spelt in text else text
    kept = (word for word in words(text) if word not in STOP_WORDS and word not in WORDS["framing"])
    return frozenset(stem(relation(word) or word)[:6] for word in kept)


def may_hold(wanted: frozenset[str]) -> Callable[[str], bool]:
    """A quick test that every text with these stems passes, and few others do."""
    spellings = [(one[: max(3, len(one) - 2)], *_other_words().get(one, ())) for one in wanted]

    def glance(text: str) -> bool:
        folded = fold(text).replace("-", "")
        return all(any(map(folded.__contains__, beginnings)) for beginnings in spellings)

    return glance


@cache
def _other_words() -> dict[str, list[str]]:
    """By stem, the words that mean it and do not begin with it: "mum" for "mother", "went" for "go"."""
    forms = " ".join(languages.data("en")["forms"].values()).split()
    table = defaultdict(list)
    for word in (*PEOPLE, *ANIMALS, *ENGLISH["same"], *forms):
        for one in stems(f"{word} {WIDER.get(relation(word) or '', '')}"):
            table[one].append(fold(word))
    return table


NEUTRAL = stems(" ".join(WORDS["neutral"] | WORDS["old"] | WORDS["new"]))
_AGES = stems(" ".join(WORDS["old"] | WORDS["new"])) - stems("work")
_ANY_CODE = stems("code number combination combo id")


class Label(NamedTuple):
    """What words such as "my sister's old work number" say of a value."""

    detail: Detail | None
    stems: frozenset[str]
    """Which one it is: "sister" and "work"."""
    people: frozenset[str]
    """Those of the stems that say whose it is."""
    mine: bool
    old: bool | None
    part: Literal["first", "last"] | None = None
    """Of a name."""


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(fold(text))


def label(text: str, cue: tuple[Detail, re.Match[str]] | None) -> Label:
    """`cue` is the place in the text that names the detail."""
    detail, said = cue[0] if cue else None, set(tokens(text))
    if cue is None:
        which = stems(text)
    elif detail is CODE:
        which = stems(text) - _ANY_CODE
    else:
        which = stems(f"{text[: cue[1].start()]} {text[cue[1].end() :]}") - stems("name")
    owners = [word for word in said if relation(word.removesuffix("'s")) or word.endswith("'s")]
    people = stems(" ".join(owners)) & which
    if detail is CODE:  # in "my gym's door code", the gym only says which code
        named = re.findall(r"\b[A-Z][a-z]++(?='s)", text)
        people = stems(" ".join([*named, *(word for word in owners if relation(word.removesuffix("'s")))]))
    if "ex" in people:  # "my ex-boyfriend" is also "my ex"
        people, which = frozenset({"ex"}), (which - people) | {"ex"}
    if not people and said & WORDS["theirs"]:
        people = frozenset({SOMEONE})
    old = True if said & WORDS["old"] else False if said & WORDS["new"] else None
    part = _FIRST_OR_LAST.search(text)
    first_or_last: Literal["first", "last"] | None = part and ("first" if part[1] else "last")
    return Label(detail, which - _AGES, people, bool(said & WORDS["mine"]), old, first_or_last)


def last_noun(text: str, among: Iterable[Detail] = DETAILS.values()) -> tuple[Detail, re.Match[str]] | None:
    """The detail that the text names last. "My employer's name" is the employer."""
    found = [(detail, noun) for detail in among for noun in detail.nouns.finditer(text)]
    if not found:
        return None
    detail, noun = max(found, key=lambda one: (one[0] is not NAME, one[1].end(), -one[1].start()))
    before = "".join(tokens(text[: noun.start()])[-1:])
    # "My number", "my sister's number" and "my work number" are a phone's, and "my passport number" is not.
    which = not (before.endswith("'s") or relation(before)) and stems(before) - NEUTRAL
    return CODE if which and noun[0].lower() == "number" else detail, noun


@dataclass(frozen=True)
class Description:
    """What a request to forget is about."""

    words: str
    label: Label
    values: tuple[str, ...] = ()
    """What the words spell out."""
    claim: bool = False
    """The words are a whole statement: "that I have asthma"."""
    broad: bool = False
    """They ask for all that is known of a subject: "everything about Tom"."""

    @property
    def stems(self) -> frozenset[str]:
        return stems(self.words)

    @property
    def narrower(self) -> list[str]:
        """What it covers, if it is a wide subject such as health."""
        said = tokens(self.words)
        covered = (listed for names, listed in ENGLISH["subjects"].items() if set(names.split()) & set(said))
        return [one.strip() for listed in covered for one in listed.split(",")]

    @property
    def names(self) -> list[str]:
        """The name, if it is all that the words are about."""
        named = [word for word in _NAME.findall(self.words) if stems(word) and not relation(word.lower())]
        return named if len(named) == 1 and self.stems - self.label.people <= stems(named[0]) else []


def describe(text: str) -> Description:
    text = text.replace("’", "'").strip()
    values = _spelt_out(text)
    rest = text
    for value in values:
        rest = rest.replace(value, " ")
    said = set(tokens(rest))
    found = label(rest, last_noun(rest))
    for detail in DETAILS.values():
        asked = next((asked for asked in detail.asked if asked <= said), None)
        if asked and (detail is not NAME or found.detail is None):
            which = label(" ".join(word for word in tokens(rest) if word not in asked), None)
            found = which._replace(detail=detail, stems=which.stems - stems("name place school"))
            break
    broad = bool(said & WORDS["broad"])
    claim = None if broad else _CLAIM.match(text)
    return Description(text[claim.end() :] if claim else text, found, values, bool(claim), broad)


def _spelt_out(text: str) -> tuple[str, ...]:
    """A year or a day only dates the thing, unless it is the thing."""
    if quoted := _QUOTED.findall(text):
        return tuple(quoted)
    if named := _NAMED.fullmatch(text):
        return (named[1],)
    names_a_detail = last_noun(text)
    return tuple(
        typed.value
        for typed in typed_values(text)
        if typed.value == text or names_a_detail or not (typed.shape == "date" or is_year(typed.value))
    )
