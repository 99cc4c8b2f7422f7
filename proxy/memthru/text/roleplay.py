"""Telling role-play from the user's own life."""

import re
from collections.abc import Sequence

from memthru.text.sentences import Span, sentence_at

CHARACTER = "user's character"
_IN_THE_STORY = " (in the story)"

_BEGINS = re.compile(
    r"\b(?:let['’]?s (?:do (?:an?|some) |start an? )?(?:role-?\s?play|rp\b|pretend|play pretend)"
    r"|role-?\s?play (?:as|with me|time)|(?:stay|back) in character|back to the (?:story|scene))",
    re.IGNORECASE,
)
_ENDS = re.compile(
    r"\b(?:(?:end|stop|enough|done with|pause)(?: of)?(?: the)? (?:role-?\s?play|rp\b|pretend|story|scene)"
    r"|back to (?:real life|reality))",
    re.IGNORECASE,
)
_ACTION = re.compile(
    r"(?:(?<![*\w])\*[^\W\d][^*\n ]*+ [^*\n]++(?<!\s)\*|^\*[^\W\d_]+\*)(?![*\w])", re.MULTILINE
)
_ASIDE = re.compile(
    r"\(\((?:[^()]|\((?!\()|\)(?!\)))*+\)\)|[(\[]\s*ooc\b[^)\]]*|\b(?:ooc|out of character)\b[^\n*]*",
    re.IGNORECASE | re.DOTALL,
)
_REAL = re.compile(r"\b(?:in real life|irl|for real|in reality)\b", re.IGNORECASE)


def is_aside(text: str, span: Span) -> bool:
    """Whether these words are said out of character."""
    asides = (aside.start() <= span[0] < aside.end() for aside in _ASIDE.finditer(text))
    return any(asides) or bool(_REAL.search(text, *sentence_at(text, span[0])))


def in_story(text: str, span: Span, earlier: Sequence[str], actions: bool) -> bool:
    """Whether a role-play has been begun and not ended; with `actions`, also whether the message *acts*."""
    for said in (text[: span[0]], *reversed(earlier)):
        began, ended = (
            max((m.end() for m in marker.finditer(said[:4000])), default=0) for marker in (_BEGINS, _ENDS)
        )
        if began > ended:
            return True
        if ended:
            break
    return actions and bool(_ACTION.search(text))


def since_the_last_ended(earlier: Sequence[str]) -> Sequence[str]:
    """The user's messages after the last one that ended a role-play, or all of them."""
    return earlier[max((at + 1 for at, said in enumerate(earlier) if _ENDS.search(said[:4000])), default=0) :]


def story_subject(subject: str) -> str:
    """A subject of its own, so that the knight's castle never replaces the user's flat."""
    if subject in ("user", CHARACTER):
        return CHARACTER
    return subject.removesuffix(_IN_THE_STORY) + _IN_THE_STORY


def real_subject(subject: str) -> str:
    return "user" if subject == CHARACTER else subject.removesuffix(_IN_THE_STORY)
