"""When two wordings say the same. The word lists are English; other languages match word for word."""

import re

from memthru.notes import FORGOTTEN
from memthru.text import quotes, terms
from memthru.text.folding import plain
from memthru.text.sentences import sentence_spans
from memthru.text.words import ENGLISH_STOP_WORDS, word_list, words

Gist = frozenset[int]

LONGEST_SENTENCE = 300

_SPELLED_OUT = [
    (re.compile(pattern), full)
    for pattern, full in (
        (r"\bcan(?:'t|not)\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"n't\b", " not"),
        (r"'m\b", " am"),
        (r"'re\b", " are"),
        (r"'ve\b", " have"),
        (r"\b(it|he|she|that)'s\b", r"\1 is"),
    )
]
# A last "A" is a label, as in "vitamin A".
_ARTICLE = re.compile(r"\b(?:a|an|the) (?=\S)")
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|stopped|quit)\b|n['’]t\b", re.IGNORECASE)


def wording(text: str) -> str:
    """The text without case, punctuation, contractions and articles. Order, tense and numbers stay."""
    bare = plain(text)
    if "'" in bare or "cannot" in bare:
        for pattern, full in _SPELLED_OUT:
            bare = pattern.sub(full, bare)
    return _ARTICLE.sub("", bare)


def gist(text: str) -> Gist:
    """The stems of the words that carry meaning, in no order and without any negation."""
    return frozenset(terms.terms(word for word in words(text) if _carries_meaning(word)))


def _carries_meaning(word: str) -> bool:
    return word not in ENGLISH_STOP_WORDS and word not in word_list("reminding")


def is_negative(text: str) -> bool:
    return _NEGATION.search(text) is not None


def is_question(sentence: str) -> bool:
    return sentence.rstrip("\"'”’)").endswith(("?", "？"))


def own_sentences(text: str) -> list[str]:
    """The sentences of a message that are the user's own, and short enough to quote."""
    pasted = quotes.pasted_spans(text)
    found = [
        " ".join(text[start:end].split())
        for start, end in sentence_spans(text[: quotes.VERY_LONG])
        if end - start <= LONGEST_SENTENCE and not any(first <= start < last for first, last in pasted)
    ]
    return [sentence for sentence in found if FORGOTTEN not in sentence]
