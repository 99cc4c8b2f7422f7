"""The words of a text in any script, folded, and their stems. Word lists come from `languages/`."""

import re
import threading
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache

import Stemmer

from memthru.text import folding, languages

UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
)
"""Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces. Hangul joins its particles to the word."""
IS_UNSPACED = re.compile(f"[{UNSPACED}]")

# The scripts of India write vowels as marks, which \w leaves out.
_LETTER = rf"(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
_WORD = re.compile(rf"[{UNSPACED}]+|{_LETTER}{{1,40}}")
_TYPED_WORD = re.compile(rf"[{UNSPACED}]|(?:{_LETTER}|[\u0300-\u036f])++[+#]*+")
_ASCII_WORD = re.compile(r"[a-z0-9]{1,40}")
_VOWEL_POINTS = re.compile("[\u0591-\u05c7\u064b-\u065f]")
_SCRIPTS = [
    (re.compile(f"[{language['script']}]"), code)
    for code in languages.CODES
    if {"script", "stemmer"} <= (language := languages.data(code)).keys()
]

_threads = threading.local()


def fold(text: str) -> str:
    """The text in lower case, without accents or invisible characters: "Zoë’s" is "zoe's"."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _VOWEL_POINTS.sub("", folding.fold(text)))


def words(text: str) -> list[str]:
    """The folded words of a text. In a script without spaces, each unbroken run is one."""
    return (_ASCII_WORD if text.isascii() else _WORD).findall(fold(text))


def word_spans(text: str, start: int = 0, end: int | None = None) -> list[tuple[int, int]]:
    """Where each word stands. In a script without spaces each character is one, and "C++" keeps its signs."""
    return [word.span() for word in _TYPED_WORD.finditer(text, start, len(text) if end is None else end)]


def split_words(text: str) -> list[str]:
    """The words of `word_spans`, folded. They serve to compare two texts word by word."""
    return [fold(word) for word in _TYPED_WORD.findall(text)]


@cache
def word_list(name: str, *codes: str) -> frozenset[str]:
    """The folded words listed under `name` in these languages, or in all."""
    listed = (languages.data(code).get("words", {}).get(name, "") for code in codes or languages.CODES)
    return frozenset(fold(" ".join(listed)).split())


ENGLISH_STOP_WORDS = word_list("stop", "en")
STOP_WORDS = (word_list("stop") - word_list("keep")) | ENGLISH_STOP_WORDS
"""The grammar words of every language, but for those that mean something in another."""
_BASE_FORMS = {form: base for base, forms in languages.data("en")["forms"].items() for form in forms.split()}


def without_stop_words(found: Iterable[str], code: str | None) -> list[str]:
    """Where the language is known, its stop words go even if they mean something elsewhere, as German "war" does."""
    own = word_list("stop", code) if code and code in languages.CODES else frozenset()
    return [word for word in found if word not in STOP_WORDS and word not in own]


def are_listed(found: Iterable[str], name: str, code: str | None) -> bool:
    """Whether each of these folded words is a form of one under `name`, in English or in this language."""
    codes = (code, "en") if code and code in languages.CODES else languages.CODES
    return all(any(_is_listed(word, name, one) for one in codes) for word in found)


def _is_listed(word: str, name: str, code: str) -> bool:
    listed = word_list(name, code)
    if IS_UNSPACED.match(word):
        for one in sorted(listed, key=len, reverse=True):
            word = word.replace(one, "")
        return word_list("particles", code).issuperset(word)
    stemmed = code != "en" and "stemmer" in languages.data(code)
    return word in listed or (stemmed and stem_in(word, code) in _stems(name, code))


@cache
def _stems(name: str, code: str) -> frozenset[str]:
    return frozenset(stem_in(word, code) for word in word_list(name, code))


def stem(word: str) -> str:
    """What the forms of a folded word have in common, by its script's stemmer. In Latin script, English's."""
    if not word.isascii():
        for script, code in _SCRIPTS:
            if script.match(word):
                return stem_in(word, code)
    return english_stemmer()(word)


def english_stemmer() -> Callable[[str], str]:
    """For many words in a row, on this thread."""
    stem_word = _stemmer("english").stemWord
    return lambda word: stem_word(_BASE_FORMS.get(word, word))


def stem_in(word: str, code: str) -> str:
    """The stem of a folded word in this language."""
    language = languages.data(code)
    for ending, respelled in language.get("endings", {}).items():
        if word.endswith(ending):
            word = word.removesuffix(ending) + respelled
            break
    return str(_stemmer(language["stemmer"]).stemWord(word))


def _stemmer(language: str) -> "Stemmer.Stemmer":
    """One for each thread, as Snowball asks, and without its cache, which would keep forgotten words."""
    if not hasattr(_threads, language):
        setattr(_threads, language, Stemmer.Stemmer(language, 0))
    return getattr(_threads, language)
