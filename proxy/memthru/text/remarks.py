"""The kinds of English sentence that the nightly pass, summaries and the extractor's checks look for."""

import re
from collections.abc import Iterator

from memthru.text.gist import is_negative, is_question

_CLAUSE_ENDS = re.compile(r"[,;:]\s| - | — | (?:so|but|because) ")
_STANDING = re.compile(r"\b(?:i|my|me|we|our|always|never)\b|^(?:please )?(?:don't|do not)\b", re.IGNORECASE)
_PASSING = re.compile(
    r"\b(?:you|today|tonight|tomorrow|yesterday|question|help|back|tell|give|show|write|see|wonder\w*)\b",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(r"^(?:(?:and|also|please|just|remember|that|again|note|btw|fyi)\s+)+", re.IGNORECASE)
_SHORTEST = 3
_CHANGE = re.compile(
    r"\b(?:no longer|any ?more|now|nowadays|these days|instead|moved|quit|resigned|retired|changed|renamed"
    r"|switched|became|promoted|married|divorced|broke up|died|passed away|sold|closed|cancell?ed|postponed"
    r"|replaced|graduated|stopped|new (?:job|name|address|role|owner))\b",
    re.IGNORECASE,
)
_DOUBT = re.compile(
    r"\b(?:if|might|maybe|wish|imagine|suppose|right now|for now|just now)\b|^now\b", re.IGNORECASE
)
# "I live in Ghent", "My locker is 12": a statement that ends in its one value, a name or a number.
_ONE_VALUE = re.compile(
    r"(?P<stem>.{0,200}?\b(?i:is|(?:lives?|living|works?|working|based) (?:in|at|for)))"
    r" (?P<value>[A-Z0-9À-Þ][\w'’:/-]*(?: [A-Z0-9À-Þ][\w'’:/-]*)*)(?: now)?[.!]?"
)
_LASTING = re.compile(
    r"\b(?:always|never|from now on|going forward|decided?|decision|agreed?|let'?s (?:go|use)|we(?:'ll| will)"
    r"|must|rule|to-?do|still (?:need|have) to|need to|remind|remember|deadline|next step|don'?t)\b",
    re.IGNORECASE,
)
_ENDS_A_THING = re.compile(
    r"(?:I|We) (?:sold|lost|quit|left|finished|cancell?ed) (?:my|our|the) \w+\W*", re.I
)
_PRONOUN = re.compile(r"(?:it|this|that|he|she|there|here|today)\b", re.IGNORECASE)
_FIRST_PERSON = re.compile(r"(?:(?:actually|no|well|btw),? )?(?:i|my|we|our)\b", re.IGNORECASE)


def standing_clauses(sentence: str) -> Iterator[str]:
    """The clauses that say something lasting of the user, as "I don't eat pork" does."""
    clauses = _CLAUSE_ENDS.split(sentence)
    for clause in clauses[:-1] if is_question(sentence) else clauses:
        clause = _LEAD_IN.sub("", clause.strip(" .!"))
        if len(clause) > _SHORTEST and _STANDING.search(clause) and not _PASSING.search(clause):
            yield clause


def tells_of_change(sentence: str) -> bool:
    return bool(_CHANGE.search(sentence)) and not is_question(sentence) and not _DOUBT.search(sentence)


def opens_in_first_person(sentence: str) -> bool:
    return _FIRST_PERSON.match(sentence) is not None


def one_value(sentence: str) -> tuple[str, str] | None:
    """Of "I live in Ghent", "I live in" and "Ghent"."""
    match = _ONE_VALUE.fullmatch(sentence.strip())
    if match is None or _PRONOUN.match(sentence) or is_negative(sentence):
        return None
    return match["stem"], match["value"]


def is_lasting(text: str) -> bool:
    """Whether it seems to hold an instruction, a decision or an open task."""
    return bool(_LASTING.search(text))


def ends_a_thing(sentence: str) -> bool:
    """As "I sold my car." does."""
    return bool(_ENDS_A_THING.fullmatch(sentence))
