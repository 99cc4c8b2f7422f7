"""How far a stated value runs, and whether it looks like one."""

import re

from memthru import tokens
from memthru.forget.attributes import SENSITIVE, Attribute
from memthru.forget.descriptions import stems
from memthru.text.values import AFTER_STREET, typed_values

_PROPER = ("name", "employer", "school", "home", "birthplace")
_EVERYDAY = 10_000
_ARTICLE = re.compile(r"(?:an?|the) ", re.IGNORECASE)
_CAPITAL = r"(?!I\b)(?:[A-Z]\.(?= [A-Z])|(?:[ae]l-|[dl]')?[^\W\da-z_][\w&'-]*)"
_PARTICLE = (
    r"(?:of(?: the)?|de(?: la| los)?|del|della|d[aiou]s?|l[ae]|v[ao]n(?: de[nr]?)?|te[nr]|bint?|ibn|y|&)"
)
# In "Procter and Gamble" the name goes on. In "Corvid and Maria works at Vale" it has ended.
_AND = r"and(?= [A-Z][\w'-]*+(?: [A-Z][\w'-]*+)*+(?:[,.!]|$| (?:as|in|now|since|for|and)\b))"
_NAME, _FIRM = (
    re.compile(rf"(?:(?:St|Dr|Mt)\. )?{_CAPITAL}(?: (?:{joint} )?{_CAPITAL})*")
    for joint in (_PARTICLE, f"(?:{_PARTICLE}|{_AND})")
)
_PHRASE_END = re.compile(
    r"[,;!?(\n]|(?<!\b[NSEW])(?<!\b[JS]r)\.(?!\w)|\.$| [-–—] | (?:and|but|because|as|since|so|which|where|who|with|in"
    r"|for|on|at|now|these days|until|from|last|this|when|by the way|btw|though|too)\b|$",
    re.IGNORECASE,
)
_NO_VALUE = re.compile(
    r"(?i)(?:not|no|home|night|least|it|that|my|your|being|going|very|really|too|so|what|free|ages|myself"
    r"|(?:on|in|at|under|about|like|also|just|spel[lt]\w*|pronounced)(?= ))\b|\["
)
_A_WHILE = re.compile(
    r"(?:(?:about|over|almost|a|an|few|many|several|long|one|two|three|four|five|six|ten|\d+) )*"
    r"(?:hours?|days?|weeks?|months?|years?|while)\b"
)
_PASSWORD = re.compile(r"(?i)\bpass(?:word|phrase|code)\b")


def value_at(rest: str, attribute: Attribute | None) -> str | None:
    """The value with which these words begin."""
    name = attribute.name if attribute else None
    if _NO_VALUE.match(rest) or (name in _PROPER and _A_WHILE.match(rest)):
        return None
    rest = _ARTICLE.sub("", rest, 1) if _ARTICLE.match(rest) else rest
    if quoted := re.match(r"[\"“'`]([^\"”'`]+)", rest):
        return quoted[1]
    typed = [one for one in typed_values(rest[:200])[:1] if one.start <= 1]
    # A house number has the shape of a code, and is only the beginning.
    if typed and (name != "address" or typed[0].shape == "address"):
        return typed[0].value
    capitals = (_FIRM if name in ("employer", "school") else _NAME).match(rest)
    if name in _PROPER and capitals and not capitals[0].islower():
        return capitals[0].removesuffix("'s")
    end = _PHRASE_END.search(rest)
    value = re.sub(r"(?i) years? old$", "", rest[: end.start() if end else None].strip())
    if attribute and attribute.shapes and not attribute.narrow and not re.search(r"\d|^[A-Z]", value):
        return None
    if not (0 < len(value.split()) <= 8 and stems(value)):
        return None
    more = AFTER_STREET.match(rest, len(value)) if name == "address" else None
    return value + more[0] if more else value


def widened(value: str, sentence: str) -> str:
    """A password can hold any punctuation, so it runs from one space to the next."""
    around = re.search(rf"[^\s:=\"“'`(]*{re.escape(value)}[^\s\"”'`]*", sentence)
    return around[0].rstrip(".,;)") if around and _PASSWORD.search(sentence) else value


def convincing(value: str, sentence: str, attribute: Attribute | None) -> bool:
    """ "My company is hiring" names no company, and "my password is expired" may give no password."""
    if attribute is None:
        return not value.replace(" ", "").islower() or bool(
            SENSITIVE.search(sentence) or re.search(r"\d", value)
        )
    if attribute.name in _PROPER:
        # Someone who uses no capitals at all still names things.
        named = not (value.endswith(("ing", "ed")) or all(map(is_everyday, value.split())))
        return not value.islower() or (sentence.islower() and named)
    return not (attribute.shapes and is_ordinary(value))


def is_ordinary(value: str) -> bool:
    """Lower-case words that could stand in any sentence."""
    plain = value.islower() and value.replace(" ", "").isalpha()
    return plain and (" " in value or len(tokens.load().encode_ordinary(f" {value}")) == 1)


def is_everyday(word: str) -> bool:
    """The tokenizer's ranks follow frequency, so they tell which words are everyday ones."""
    rank, *more = tokens.load().encode_ordinary(f" {word.lower()}")
    return not more and rank < _EVERYDAY
