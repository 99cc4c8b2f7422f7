"""Finds the forms under which notes hold a prompt's words: another language's stem, or one slip of the finger away."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray

from memthru import tokens
from memthru.text.detection import language_of
from memthru.text.prompts import ParsedQuery
from memthru.text.terms import other_terms, term_of
from memthru.text.words import STOP_WORDS, words
from memthru.text.words import stem as stem_of

Spread = Callable[[Sequence[int]], NDArray[np.intp]]
"""How many sentences hold each of some terms."""

_SHORTEST, _LONGEST, _MOST_WORDS = 5, 14, 3


def corrected(prompt: ParsedQuery, spread_of: Spread) -> ParsedQuery:
    """The prompt with each term replaced by the form of it that most sentences hold."""
    spreads = dict(zip(prompt.terms, spread_of([*prompt.terms]).tolist(), strict=True))
    said = words(prompt.text)
    english = language_of(said) == "en"
    weights, tried = dict(prompt.terms), 0
    for word in dict.fromkeys(said) if not (english and all(spreads.values())) else ():
        if word in STOP_WORDS or not (word.isascii() and word.isalpha()):
            continue
        if (term := term_of(stem := stem_of(word))) not in weights:
            continue
        near = [] if english else other_terms(word)
        # A word with a token of its own is a common one, and its neighbour is another word: "dinner", "diner".
        rare = spreads.get(term) == 0 and _SHORTEST <= len(stem) <= _LONGEST and tokens.count(f" {word}") > 1
        if rare and (tried := tried + 1) <= _MOST_WORDS:
            near += map(term_of, _slips(stem))
        if near and (found := spread_of(near)).max() > spreads.get(term, 0):
            weights.setdefault(near[int(np.argmax(found))], weights.pop(term))
    return prompt if weights == prompt.terms else replace(prompt, terms=weights)


def _slips(stem: str) -> list[str]:
    """A letter dropped, added or changed, or two swapped. The first letter is seldom the wrong one."""
    found = [stem + other for other in ascii_lowercase]
    for place in range(1, len(stem)):
        head, letter, tail = stem[:place], stem[place], stem[place + 1 :]
        found += [head + tail, head + tail[:1] + letter + tail[1:]]
        found += [head + other + letter + tail for other in ascii_lowercase]
        found += [head + other + tail for other in ascii_lowercase if len(stem) > _SHORTEST]
    return found
