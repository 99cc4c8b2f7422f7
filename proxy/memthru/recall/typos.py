"""A rare word that no note has is looked for one slip of the finger away, since either side may be mistyped."""

from dataclasses import replace
from string import ascii_lowercase

import numpy as np

from memthru import tokens
from memthru.recall.postings import Postings
from memthru.recall.prompts import Prompt
from memthru.text import terms
from memthru.text.words import stem as stem_of
from memthru.text.words import words

_SHORTEST, _LONGEST, _MOST_WORDS = 5, 14, 3


def corrected(prompt: Prompt, postings: Postings) -> Prompt:
    """The prompt with each such term replaced by its neighbour that most passages hold."""
    lacking = {
        term
        for term, spread in zip(prompt.terms, postings.spread([*prompt.terms]), strict=True)
        if not spread
    }
    weights, tried = dict(prompt.terms), 0
    for word in dict.fromkeys(words(prompt.text)) if lacking else ():
        stem = stem_of(word) if word.isascii() and word.isalpha() else ""
        if not _SHORTEST <= len(stem) <= _LONGEST or (term := terms.term_of(stem)) not in lacking:
            continue
        # A word with a token of its own is a common one, and its neighbour is another word: "dinner", "diner".
        if term not in weights or tokens.count(f" {word}") == 1:
            continue
        near = [*map(terms.term_of, _slips(stem))]
        spreads = postings.spread(near)
        if spreads.any():
            weights.setdefault(near[int(np.argmax(spreads))], weights.pop(term))
        if (tried := tried + 1) == _MOST_WORDS:
            break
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
