"""Splits a text into sentences, in time that grows with its length alone.

A line break always ends a sentence, because people leave the full stop out of chat messages and lists.
A fenced block of code is one sentence, closed or not.
"""

import re
from collections.abc import Iterator

import sentencex

Span = tuple[int, int]

# sentencex takes quadratic time on Chinese and Japanese, so it is given a long line a window at a time.
_WINDOW = 600
_LINE = re.compile(r"^[ \t]*+(?P<fence>```|~~~)(?s:.*?)(?:(?P=fence)[`~]*+|\Z)|[^\r\n]++", re.MULTILINE)
_MARK = re.compile(r"[.!?…。！？؟।]")
# In lower case, sentencex reads on after "yes! lol" and takes "ok." for Oklahoma. A question mark stops it.
_SURE_END = re.compile(
    r"[!?]++|(?:(?<=\b(?:ok|no|me))|(?<=\b(?:sat|sun|wed|ill|max|may))|(?<=\bmiss))\.(?= \D)", re.I
)
# The number of a list's item, or a day as in "am 3. März".
_ORDINAL = re.compile(r"(?:^|\b(?:[aA]m|[dD]e[mnr]|[vV]om|[zZ]um|[sS]eit|bis) )\d{1,2}\.\s+$")


def sentences(text: str) -> list[str]:
    """The sentences of `text`, without the white space around them."""
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_spans(text: str) -> Iterator[Span]:
    """Where each sentence starts and ends. It reads no further than the caller does."""
    for line in _LINE.finditer(text):
        for start, end in [line.span()] if line["fence"] else _split_line(text, *line.span()):
            part = text[start:end]
            if stripped := part.strip():
                first = start + len(part) - len(part.lstrip())
                yield first, first + len(stripped)


def sentence_at(text: str, position: int) -> Span:
    """The sentence that holds `position`, or the next one if it lies between two."""
    return next((span for span in sentence_spans(text) if position < span[1]), (0, len(text)))


def _split_line(text: str, start: int, end: int) -> Iterator[Span]:
    while end - start > _WINDOW:
        window = text[start : start + _WINDOW]
        # The last sentence may go on past the window. One that fills it is cut between two words.
        ends = _ends(window)[:-1] or [window.rfind(" ", _WINDOW // 2) + 1 or _WINDOW]
        yield from _spans(start, ends)
        start += ends[-1]
    yield from _spans(start, _ends(text[start:end]))


def _spans(start: int, ends: list[int]) -> Iterator[Span]:
    return ((start + first, start + last) for first, last in zip([0, *ends], ends, strict=False))


def _ends(line: str) -> list[int]:
    ends = [0]
    if _MARK.search(line, 0, len(line) - 1):
        readable = (
            _SURE_END.sub(lambda end: "?".rjust(len(end[0]), "x"), line).encode(errors="replace").decode()
        )
        for found in sentencex.get_sentence_boundaries("en", readable)[:-1]:
            end = found["end_index"]
            # A full stop with no space after it is part of a word: "os.Path", "т.е."
            if line[end - 1] != "." and not _ORDINAL.search(line[ends[-1] : end].lstrip()):
                ends.append(end)
    return [*ends[1:], len(line)]
