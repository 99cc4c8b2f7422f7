"""Finds where a message states a personal detail, and whose detail it is."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memthru.forget.attributes import ATTRIBUTES, BY_NAME, Attribute
from memthru.forget.descriptions import ANY_CODE, SMALL_WORDS, USER, Description, is_person, stems
from memthru.forget.extents import convincing, is_ordinary, value_at, widened
from memthru.forget.speech import sentences_of
from memthru.text.folding import fold
from memthru.text.kin import relation
from memthru.text.values import Typed, is_year, typed_values

SOMEONE_ELSE = frozenset({"someone else"})

_TOKEN = re.compile(r"[\w-]+(?:'\w+)?")
_SELF = frozenset(("i", "me", "my", "mine", "we", "our", "us"))
_THIRD = frozenset(("he", "she", "they", "his", "her", "hers", "their", "him", "them", "your"))
_NOT_NAMES = SMALL_WORDS | {"here", "there", "let", "today", "who", "one", "call", "text", "please", "which"}
_AFTER_A_NAME = frozenset(("is", "was", "lives", "works", "moved", "can", "at", "on", "earns", "has", "said"))
_COMPANY = re.compile(r" with (?:my|our) [\w-]+", re.IGNORECASE)
_I_AM = re.compile(r"\bi(?:'m| am)(?: at| on)? $", re.IGNORECASE)
_OLD = re.compile(r"\b(?:old|previous|former|used to|lived|worked|was)\b", re.IGNORECASE)
_NEW = re.compile(r"\b(?:new|now|current|changed|moved)\b", re.IGNORECASE)
_LINK = re.compile(
    r"(?P<which> (?:for|of|to|at|on) [\w' ]{1,30}?)?(?: is| was| are|'s| ?[:=]| (?:has )?changed to)"
    r"(?: now| still| actually)?(?: called| named)?:?[ \n]",
    re.IGNORECASE,
)
_NAMED = re.compile(r"(?:,| is (?:called|named)| named| called| is)? (?=[A-Z])")
_SHORTENED = re.compile(r"(?:\d [NSEW]|[A-Z]\w+ [A-Z]|\b(?:[JS]r|Mt|Ft|Apt|Ste|No))\.$")
_OPENER = re.compile(r"(?:I|My|We|Our|It|The|This|That|And|But|Please|Can|What|He|She|They)\b")
_ADDRESS_LINE = re.compile(r"(?!(?:I|My|Thanks|Thank|Cheers|Please)\b)(?:[A-Z\d][\w.'#-]*+,? ?){1,6}")
_GREETING = re.compile(r"(?:hi|hello|hey)\W+i(?:'?m| am) ([a-z]+)(?=[,.!]|$| (?:and|btw|here)\b)")
# "Call the hotel on", "the shop's phone is" and "cc" lead to a number or an address that is not the speaker's.
_THEIRS = re.compile(
    r"(?i)\bthe (?!best|new|old|right|correct|same|phone|mobile|number|e-?mail|address|record)[\w -]+ (?:at|on|is) $"
    r"|^(?:please )?(?:call|ring|text|e-?mail|contact|write to) $"
)
_COPIED_IN = re.compile(r"(?i)\bb?cc:? $")


class Statement(NamedTuple):
    value: str
    owners: frozenset[str]
    """The names of its one owner, such as "sister" and "maria". Empty if the words do not say."""
    sure: bool
    """The words say that it is the detail asked for."""
    lead: str
    """The words before it."""

    @property
    def old(self) -> bool | None:
        return True if _OLD.search(self.lead) else False if _NEW.search(self.lead) else None


def statements(text: str, wanted: Description, question: str = "") -> Iterator[Statement]:
    """`question` is what the assistant had asked, which says what a bare answer is."""
    before = question
    for sentence in _sentences(text.replace("’", "'"), wanted.attribute is BY_NAME["address"]):
        if len(sentence) < 2000:
            found = list(_by_shape(sentence, wanted, before)) if wanted.attribute else []
            for one in found or _by_wording(sentence, wanted, before):
                yield one._replace(value=widened(one.value, sentence))
        before = sentence[-300:]


def _sentences(text: str, address: bool) -> list[str]:
    """An initial's full stop does not end a value, and an address can run over several short lines."""
    found: list[str] = []
    for line in text.splitlines():
        for place, sentence in enumerate(sentences_of(line)):
            last = found[-1] if found and len(found[-1]) < 300 else "."
            if place and _SHORTENED.search(last) and not _OPENER.match(sentence):
                found[-1] += f" {sentence}"
            elif address and not place and last[-1] not in ".!?" and _ADDRESS_LINE.fullmatch(line.strip()):
                found[-1] += f"\n{sentence}"
            else:
                found.append(sentence)
    return found


def _by_shape(sentence: str, wanted: Description, before: str) -> Iterator[Statement]:
    attribute = wanted.attribute
    assert attribute is not None
    typed = typed_values(sentence) if attribute.shapes else []
    for place, value in enumerate(typed):
        if value.shape not in attribute.shapes:
            continue
        lead = _COMPANY.sub("", sentence[typed[place - 1].end if place else 0 : value.start])
        trail = re.match(r"(?i),? (?:is|that's|which is) [^,;]*", sentence[value.end :])
        # "And mine is" and "It's" lean on earlier words. "My plumber is on" does not.
        leans = len(lead) < 32 and not re.search(r"(?i)\b(?:my|our|the) [\w-]+ ", lead)
        contexts = (lead, trail[0] if trail else "", *((sentence[: value.start], before) if leans else ()))
        context, named = next(((words, cue) for words in contexts if (cue := _last_cue(words))), (lead, None))
        if _fits(value, attribute, named):
            owners = owners_in(lead, before) or owners_in(context, before)
            owners = owners or owners_in(sentence[: value.start], before)
            if not attribute.narrow and (_COPIED_IN.search(lead) or (not owners and _THEIRS.search(lead))):
                owners = SOMEONE_ELSE
            if named is None and owners == {USER}:
                owners = _other_than_me(lead)
            sure = named is not None or USER not in owners or bool(_I_AM.search(lead))
            yield Statement(value.value, owners, sure, context)


def _fits(value: Typed, attribute: Attribute, named: Attribute | None) -> bool:
    if value.shape in ("email", "address", "card") and value.shape == attribute.name:
        return True
    if named is not None:
        return named is attribute and not (is_year(value.value) and not attribute.narrow)
    return value.shape == attribute.name == "phone" and sum(map(str.isdigit, value.value)) >= 9


def _last_cue(words: str) -> Attribute | None:
    """The attribute that these words name last. Of two that end together, the longer name counts."""
    cues = [
        (match.end(), -match.start(), -order, attribute)
        for order, attribute in enumerate(ATTRIBUTES)
        if attribute.shapes
        for pattern in filter(None, (attribute.nouns, attribute.told))
        for match in pattern.finditer(words)
    ]
    return max(cues, key=lambda cue: cue[:3])[3] if cues else None


def _other_than_me(lead: str) -> frozenset[str]:
    """ "My plumber is on" is not "I am on"."""
    mine = re.findall(r"(?i)\b(?:my|our) ([\w-]+)", lead)
    return frozenset({fold(mine[-1]) if mine else USER})


def _by_wording(sentence: str, wanted: Description, before: str) -> Iterator[Statement]:
    if sentence.endswith("?"):
        return
    attribute = wanted.attribute
    starts = []
    for noun in (attribute.nouns if attribute else _TOKEN).finditer(sentence):
        link = _LINK.match(sentence, noun.end())
        if link and (attribute or stems(noun[0]) & wanted.stems):
            starts.append(link.end())
    if attribute and attribute.told:
        starts += [verb.end() + 1 for verb in attribute.told.finditer(sentence)]
    if attribute and attribute.name == "name":
        kin = (word for word in _TOKEN.finditer(sentence) if relation(fold(word[0])))
        starts += [named.end() for word in kin if (named := _NAMED.match(sentence, word.end()))]
        if (greeting := _GREETING.match(sentence)) and not is_ordinary(greeting[1]):
            yield Statement(greeting[1], frozenset({USER}), False, "")
    for start in dict.fromkeys(starts):
        lead = re.split(r"(?i)[,;] (?!$)| (?:and|but) (?=(?:my|i|the|our|his|her)\b)", sentence[:start])[-1]
        if value := value_at(sentence[start:], attribute):
            owners = owners_in(lead, f"{before} {sentence[:start]}") or owners_in(sentence[:start], before)
            sure = sentence[start] in '"“' or convincing(value, sentence, attribute)
            # People join clubs as well as firms.
            sure &= not lead.endswith("joined ") or bool(
                re.search(r"(?i)\b(?:as|job|work|company)\b", sentence)
            )
            yield Statement(value, owners, sure, lead)


def owners_in(lead: str, before: str) -> frozenset[str]:
    """The person whom these words name last."""
    owners: frozenset[str] = frozenset()
    third = owners
    tokens = _TOKEN.findall(lead)
    for place, token in enumerate(tokens):
        base, _, ending = token.partition("'")
        word, previous = fold(base), fold(tokens[place - 1]) if place else ""
        following = fold(tokens[place + 1]) if place + 1 < len(tokens) else ""
        if "with" in map(fold, tokens[max(place - 2, 0) : place]):
            continue
        if word in _SELF:
            owners = frozenset({USER})
        elif word in _THIRD:
            asked = word == "your" and lead == before
            owners = frozenset({USER}) if asked else third or owners_in(before, "") - {USER} or SOMEONE_ELSE
        elif kin := relation(word):
            owners = third = frozenset({kin})
        elif (
            word in _NOT_NAMES
            or word.isdigit()
            or word == "id"
            or any(one.nouns.fullmatch(word) for one in ATTRIBUTES)
        ):
            continue
        elif base[0].isupper() and relation(previous):
            owners = third = owners | {word}
        elif (ending == "s" and not ANY_CODE.fullmatch(word)) or (
            is_person(base) and following in _AFTER_A_NAME and previous not in ("my", "our", "the")
        ):
            owners = third = frozenset({word})
    return owners
