"""Words as the keyword index knows them: folded, stemmed and hashed, in any script."""

import re
from collections.abc import Iterable
from zlib import crc32

from memthru.text.words import STOP_WORDS, UNSPACED, stem

_IS_UNSPACED = re.compile(f"[{UNSPACED}]")
_HAN_GRAMMAR = frozenset("的了是我你他她它们吗呢吧啊在有和就不也都很什么这那个一好叫要会说请些上下来去私何")


def terms(found: Iterable[str], known: dict[str, tuple[int, ...]] | None = None) -> list[int]:
    """The terms of these words, repeats included. `known` saves work across the texts of one batch."""
    known = {} if known is None else known
    result: list[int] = []
    for word in found:
        hashes = known.get(word)
        if hashes is None:
            hashes = known[word] = tuple(map(term_of, _pieces(word)))
        result += hashes
    return result


def term_of(piece: str) -> int:
    return crc32(piece.encode())


def _pieces(word: str) -> list[str]:
    if word in STOP_WORDS:
        return []
    if _IS_UNSPACED.match(word):
        # Pairs of characters stand in for words. One Han character, or one syllable of Hangul, can be a word.
        pairs = [word[place : place + 2] for place in range(len(word) - 1)]
        singles = [one for one in word if "\u3400" <= one < "\uac00" and one not in _HAN_GRAMMAR]
        singles += [word[0]] if "\uac00" <= word[0] <= "\ud7af" else []
        return [pair for pair in pairs if not all(map(_is_grammar, pair)) or len(word) == 2] + singles
    return [stem(word)]


def _is_grammar(character: str) -> bool:
    return character in _HAN_GRAMMAR or character in "のはをがにですかまたとも"
