"""Joins examples in pairs. People run several things together, and one clause is enough to have an intent."""

import re
from functools import reduce
from itertools import groupby
from zlib import crc32

from memthru.text.intents.examples import Example

_JOINTS = (", ", " ", ", and ", " ", ". ", " and ", ", anyway ", " so ", ". ", " btw ")
# These change what the words around them mean.
_NOT_JOINED = frozenset({"relayed", "unreal", "story"})
_LONGEST = 110


def with_run_ons(examples: list[Example]) -> list[Example]:
    """The examples, then the joined ones. Each of those is of one language and one fold."""
    usable = [one for one in examples if len(one.sentence) < _LONGEST and not one.intents & _NOT_JOINED]
    # In this order most examples keep their partners when others are added.
    usable.sort(key=lambda one: (_group(one), crc32(one.sentence.encode()[::-1])))
    joined = list(examples)
    for _, group in groupby(usable, _group):
        lines = list(group)
        # What stands beside a near miss of "forget" could turn it into a request, so those take plain partners.
        partners = [
            one for one in lines if one.file != "forget" and "forget" not in one.intents | one.undecided
        ]
        place = 0
        for one in lines if partners else ():
            place += one is partners[place % len(partners)]
            if one.intents or one.file == "forget" or _coin(one):
                joined.append(_join(one, partners[place % len(partners)]))
        # Without these, nearly every long sentence would have an intent, and length alone would be learned.
        plain = [one for one in partners if len(one.undecided) < 3 and one.intents <= {"advice"}]
        joined += [reduce(_join, plain[at : at + 3]) for at in range(0, len(plain) - 2, 2)]
    return joined


def _group(example: Example) -> tuple[str, int]:
    return example.language, example.fold


def _coin(example: Example) -> bool:
    return bool(crc32(example.sentence.encode()) & 64)


def _join(one: Example, other: Example) -> Example:
    first, second = (one, other) if _coin(one) else (other, one)
    chance = crc32(f"{first.sentence}{second.sentence}".encode())
    joint = _JOINTS[chance % len(_JOINTS)] if one.language == "en" else ", "
    sentence = f"{first.sentence.rstrip('.!。')}{joint}{second.sentence}"
    if joint == " ":
        sentence = re.sub("[,.?!]", "", sentence)
    intents, undecided = one.intents | other.intents, one.undecided | other.undecided
    if "small_talk" not in one.intents & other.intents:
        intents -= {"small_talk"}
    if "resume" in intents:
        # It is no longer vague.
        intents, undecided = intents - {"resume"}, undecided | {"resume"}
    return one._replace(sentence=sentence, intents=intents, undecided=undecided - intents, file="")
