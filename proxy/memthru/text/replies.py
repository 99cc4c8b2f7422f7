"""What the opening of an English reply shows about the message that it answers."""

import re
from typing import Literal

_OPENING = 120  # characters
_AGREES = re.compile(
    r"(?:^|[.!] )(?:understood|(?:duly )?noted|got it|will do|fair enough)[.!,]", re.IGNORECASE
)
_WILL = re.compile(r"\bI(?:['’]ll| will| shall| won['’]t)\b")
_LASTS = re.compile(r"\b(?:from now|from here on|going forward|in (?:the )?future|for good)\b", re.IGNORECASE)
_GREETS = re.compile(
    r"(?:Hello|Hi|Hey|Welcome|Good (?:morning|afternoon|evening)|\w{1,12} to meet you),? ([A-Z][^\W\d]{1,20})[.!,]"
)


def assent(reply: str) -> Literal["promised", "agreed"] | None:
    """Whether the assistant took a wish on: "Understood." agrees, and "I'll be brief from now on" promises."""
    opening = reply[:_OPENING]
    agrees = _AGREES.search(opening)
    if _LASTS.search(opening) and (agrees or _WILL.search(opening)):
        return "promised"
    return "agreed" if agrees else None


def name_greeted(reply: str) -> str | None:
    greeting = _GREETS.match(reply)
    return greeting[1] if greeting else None
