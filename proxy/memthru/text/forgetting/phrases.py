"""The words of asking and forgetting, from `languages/forgetting/`, and what a message says without them."""

import re
from collections.abc import Sequence

from memthru.text import languages
from memthru.text.details import ENGLISH, phrases, stems
from memthru.text.sentences import Span
from memthru.text.subjects import beginning
from memthru.text.words import words

FORM = {name: phrases(listed) for name, listed in ENGLISH["form"].items()}
CONTEXT = {name: re.compile(phrases(listed), re.IGNORECASE) for name, listed in ENGLISH["context"].items()}
MEMORY = re.compile(r"(?: ?(?:from|out of|off) )?(?:all )?{memory}(?: of\b)?".format(**FORM), re.IGNORECASE)
_SMALL_TALK = re.compile(r"{fillers}|{courtesy}".format(**FORM), re.IGNORECASE)
_OTHERS = {name: " ".join(table.values()) for name, table in languages.data("forgetting/others").items()}
REMEMBERING, FOREIGN = (
    re.compile("|".join(map(beginning, " ".join(lists).split())))
    for lists in ((ENGLISH["context"]["remembering"], _OTHERS["remembering"]), _OTHERS.values())
)
CUE = re.compile(rf"(?i)\b(?:{'|'.join(ENGLISH['context']['cues'].split())})")


def without_asking(text: str) -> str:
    """A request less its words of asking and forgetting, which leaves what it is about."""
    kept = (word for word in text.split() if stems(word) or not word.isascii())
    return " ".join(REMEMBERING.sub(" ", " ".join(kept).lower()).split())


def rest_of(text: str, spans: Sequence[Span]) -> str:
    """The rest of the message, or nothing if that is only a greeting or a word of thanks."""
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    pieces = (
        text[start:end].lstrip(" ,;.!?)").rstrip(" ,;")
        for start, end in zip(edges[::2], edges[1::2], strict=True)
    )
    rest = " ".join(filter(None, pieces)).strip()
    return rest if words(_SMALL_TALK.sub("", rest)) else ""
