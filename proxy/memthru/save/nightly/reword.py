"""Asking a model to word a suggestion better, and distrusting its answer."""

import re
from dataclasses import replace

from memthru.save.answers import without_thinking
from memthru.save.nightly.suggestion import Suggestion
from memthru.save.prompts import tagged
from memthru.text.gist import gist
from memthru.text.words import words

_WANTED = {
    "fragment": "Define the name in the <known> block, from the messages.",
    "update": "Rewrite the note in the <known> block to agree with the messages. Keep what still holds.",
    "merge": "The messages say the same. Say it once.",
}
_LONGEST_KNOWN = 2000
_MOST_QUOTES = 10
_ROOM = 400
# Words with a capital that does not open a sentence, and anything with a digit.
_SPECIFIC = re.compile(r"(?<=[\w,] )[A-ZÀ-Þ]\w+|\b[^\W\d]*+\d\w*")


def request_for(suggestion: Suggestion) -> str | None:
    """What to send the model, or None where a model has nothing to add."""
    known = _known(suggestion)
    if suggestion.kind not in _WANTED or len(known) > _LONGEST_KNOWN:
        return None
    blocks = [tagged("known", known)] if known else []
    blocks += [tagged("message", quote) for quote in suggestion.quotes[:_MOST_QUOTES]]
    return "\n\n".join([_WANTED[suggestion.kind], *blocks])


def worded(suggestion: Suggestion, answer: str) -> Suggestion:
    """The suggestion in the model's words, unless they stray from the evidence."""
    text, known = without_thinking(answer).strip(), _known(suggestion)
    material = " ".join([known, *suggestion.quotes])
    invented = set(words(" ".join(_SPECIFIC.findall(text)))) - {"user", *words(material)}
    stems = gist(text)
    grounded = len(stems) > 1 and 3 * len(stems & gist(material)) >= len(stems)
    if invented or not grounded or len(text) > len(known) + _ROOM or text.startswith(("{", "[", "```")):
        return suggestion
    return replace(suggestion, detail=suggestion.detail | {"text": text})


def _known(suggestion: Suggestion) -> str:
    return suggestion.about[0].text if suggestion.kind == "update" else str(suggestion.detail.get("name", ""))
