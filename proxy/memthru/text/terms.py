"""Words as the keyword index holds them: stemmed and hashed, in any script.

Every word has one term that does not depend on the language of its text, so a note and a question that spell a
word alike always meet. In a note whose language is known, a word also has that language's stem, under which
"Hunden" finds "Hunde". A question is too short to tell its language for sure, so it tries each language's.
"""

from collections.abc import Iterable, Sequence
from zlib import crc32

from memthru.text import languages
from memthru.text.detection import language_of
from memthru.text.words import IS_UNSPACED, STOP_WORDS, english_stemmer, stem, stem_in, word_list

_PARTICLES = word_list("particles")
# A language with a script of its own needs no second stem: `stem` tells it by its letters.
_STEMMED = tuple(
    code
    for code in languages.CODES
    if code != "en" and "stemmer" in languages.data(code) and "script" not in languages.data(code)
)


def terms(found: Iterable[str], known: dict[str, tuple[int, ...]] | None = None) -> list[int]:
    """The terms of these folded words, repeats included. `known` saves work across the texts of one batch."""
    known = {} if known is None else known
    result: list[int] = []
    english = english_stemmer()
    for word in found:
        if word in STOP_WORDS:
            continue
        hashes = known.get(word)
        if hashes is None:
            hashes = (
                (crc32(english(word).encode()),) if word.isascii() else tuple(map(term_of, _pieces(word)))
            )
            known[word] = hashes
        result += hashes
    return result


def language_terms(found: Sequence[str]) -> list[int]:
    """The further terms of a note that is not in English: its words by the stems of its own language."""
    code = language_of(found)
    if code not in _STEMMED:
        return []
    return [_language_term(word, code) for word in found if word not in STOP_WORDS and word.isalpha()]


def other_terms(word: str) -> list[int]:
    """The terms under which notes in other languages may hold a form of this word of a question."""
    return [_language_term(word, code) for code in _STEMMED] if word.isascii() and word.isalpha() else []


def term_of(piece: str) -> int:
    return crc32(piece.encode())


def _language_term(word: str, code: str) -> int:
    return term_of(f"{code}:{stem_in(word, code)}")


def _pieces(word: str) -> list[str]:
    if IS_UNSPACED.match(word):
        # Pairs of characters stand in for words. One Han character, or one syllable of Hangul, can be a word.
        pairs = [word[place : place + 2] for place in range(len(word) - 1)]
        singles = [one for one in word if "\u3400" <= one < "\uac00" and one not in _PARTICLES]
        singles += [word[0]] if "\uac00" <= word[0] <= "\ud7af" else []
        return [pair for pair in pairs if not _PARTICLES.issuperset(pair) or len(word) == 2] + singles
    return [stem(word)]
