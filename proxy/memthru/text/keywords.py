"""Finds a fragment's keywords in a text. They match as they were written, accents and signs included."""

import re
import unicodedata
from collections.abc import Iterable

import ahocorasick

from memthru.text.words import UNSPACED

_TYPOGRAPHY = {
    **dict.fromkeys(map(ord, "’‘ʼ´"), "'"),
    **dict.fromkeys(map(ord, "“”"), '"'),
    **dict.fromkeys(map(ord, "‐‑"), "-"),
    **dict.fromkeys(map(ord, "™®©\x00"), " "),
    **dict.fromkeys(map(ord, "\u00ad\u200b\u2060\ufe0e\ufe0f\ufeff")),
}
_UNSPACED = re.compile(f"[{UNSPACED}\u0f00-\u0fff\u2e80-\u33ff]")


def tidy(text: str) -> str:
    """The text with one spelling for each letter, quote and run of white space."""
    if not text.isascii() or "\x00" in text:
        text = unicodedata.normalize("NFKC", text.translate(_TYPOGRAPHY))
    return " ".join(text.split())


def caseless(tidied: str) -> str:
    return tidied.casefold().replace("i\u0307", "i")


class Words:
    """Finds any number of keywords in one pass over a text."""

    def __init__(self, keywords: Iterable[str]) -> None:
        self._automaton = ahocorasick.Automaton()
        for keyword in keywords:
            self._automaton.add_word(keyword, keyword)
        self._automaton.make_automaton()
        self.nbytes: int = self._automaton.get_stats()["total_size"]

    def __bool__(self) -> bool:
        return len(self._automaton) > 0

    def find(self, text: str) -> dict[str, bool]:
        """Each keyword that is in the text, and whether it stands as a whole word anywhere."""
        found: dict[str, bool] = {}
        for last, keyword in self._automaton.iter(text) if self else ():
            if not found.get(keyword):
                found[keyword] = _stands_alone(text, last + 1 - len(keyword), last)
        return found


def _stands_alone(text: str, first: int, last: int) -> bool:
    if _runs_on(text, first, -1) or _runs_on(text, last, 1):
        return False
    # "Don's" is about Don; "don't" is not.
    negation = text[last : last + 3].lower() == "n't" and not text[last + 3 : last + 4].isalpha()
    return not negation


def _runs_on(text: str, edge: int, step: int) -> bool:
    if not _is_letter(text[edge]):
        return False
    beside = edge + step
    # An underscore joins two words in snake_case, and is only emphasis in _Ada_.
    if 0 <= beside < len(text) and text[beside] == "_":
        beside += step
    return 0 <= beside < len(text) and _is_letter(text[beside])


def _is_letter(char: str) -> bool:
    if char.isascii():
        return char.isalnum()
    return (char.isalnum() or unicodedata.category(char)[0] == "M") and not _UNSPACED.match(char)
