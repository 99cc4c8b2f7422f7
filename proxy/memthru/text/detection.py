"""Which language a text is in, told by its script and its everyday words.

It needs no model, so an English installation pays nothing for it. Where a text gives too little to go by, as
"ok", a name or a line of code do, it counts as English.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

import stopwordsiso

from memthru.text import languages
from memthru.text.words import ENGLISH_STOP_WORDS, IS_UNSPACED, word_list, words

UNKNOWN = "und"
"""Not English, and in a script that no language's file claims."""

_MOST_WORDS = 200
_MOST_CHARACTERS = 2000
_LATIN = re.compile("[a-z\u00c0-\u024f\u1e00-\u1eff]")
_ACCENTED_WORD = re.compile(r"\b[a-z]*+[ß-öø-ɏ\u1e00-\u1eff]\w*+")
# Japanese is written with Chinese characters too, and its code comes first.
_SCRIPTS = {
    code: re.compile(f"[{script}]")
    for code in languages.CODES
    if (script := languages.data(code).get("script"))
}
_LISTED = frozenset(code for code in languages.CODES if word_list("stop", code))
_ENGLISH = ENGLISH_STOP_WORDS | word_list("common", "en")
_ENGLISH_TOO = word_list("keep", "en")
_ONLY_ENGLISH = _ENGLISH - word_list("stop", *_LISTED - {"en"})
_FOREIGN = (word_list("stop") | word_list("common")) - _ENGLISH - _ENGLISH_TOO


def is_english(text: str) -> bool:
    """False only where the text shows another language."""
    text = text[:_MOST_CHARACTERS]
    code = language_of(words(text))
    # Names keep their accents in English, and so does the odd "café".
    return code == "en" or (code is None and len(_ACCENTED_WORD.findall(text)) < 2)


def language_of(found: Sequence[str]) -> str | None:
    """The ISO 639-1 code of the language that these folded words are in, or None if they do not show it."""
    found = [word for word in found[:_MOST_WORDS] if not word.isdigit()]
    if script := _by_script(found):
        return script
    distinct = set(found)
    english = len(distinct & _ENGLISH)
    # Most English stops here, before the other languages are loaded or counted.
    if len(distinct & _ONLY_ENGLISH) >= 2 and 4 * english >= len(distinct) and distinct.isdisjoint(_FOREIGN):
        return "en"
    hits = Counter(code for word in distinct for code in _languages_by_word().get(word, ()))
    for code, count in sorted(hits.items(), key=lambda hit: (-hit[1], hit[0] not in _LISTED, hit[0])):
        if count > english and _is_shown(code, distinct, count):
            return code
    return "en" if english > max((hits[code] for code in _LISTED), default=0) else None


def _by_script(found: list[str]) -> str | None:
    other = [word for word in found if not word.isascii() and not _LATIN.match(word)]
    if not other:
        return None
    # Two characters of a script without spaces are about a word. A lone Greek letter is a symbol.
    count = sum(len(word) / 2 if IS_UNSPACED.match(word) else len(word) > 1 for word in other)
    if count <= len(_ENGLISH.intersection(found)) or 4 * count < len(found) - len(other):
        return None
    letters = "".join(other)
    return next((code for code, script in _SCRIPTS.items() if script.search(letters)), UNKNOWN)


def _is_shown(code: str, distinct: set[str], count: int) -> bool:
    """Whether enough of the words are this language's, and not English as well."""
    own = [word for word in distinct if code in _languages_by_word().get(word, ())]
    telling = [word for word in own if len(word) > 1 and word not in _ENGLISH and word not in _ENGLISH_TOO]
    if code not in _LISTED:
        return len(telling) >= 2 and 4 * count >= len(distinct) and max(map(len, telling)) > 2
    if count == 1:
        return bool(telling) and len(distinct) <= 8 and len(telling[0]) > 2
    return bool(telling or count >= 3) and 6 * count >= len(distinct)


@cache
def _languages_by_word() -> dict[str, tuple[str, ...]]:
    """The everyday words of the languages in Latin script: from their files, or else from stopwordsiso."""
    table: dict[str, tuple[str, ...]] = {}
    for code in sorted({*stopwordsiso.langs(), *_LISTED} - {"en"}):
        if code in _LISTED:
            listed = word_list("stop", code) | word_list("common", code)
        else:
            listed = frozenset(
                words(" ".join(word for word in stopwordsiso.stopwords(code) if word.isalpha()))
            )
        for word in filter(str.isascii, listed):
            table[word] = (*table.get(word, ()), code)
    return table
