"""Cuts a note into the units that are ranked: sentences, or for a reply passages of about 110 tokens."""

import re
from importlib.metadata import version
from itertools import count

from memthru import threads
from memthru.notes import Note
from memthru.text.sentences import Span, sentence_spans

# Stored vectors follow these cuts, so a change here needs a new number: it is part of the vectors' label.
RECIPE = f"3-{version('sentencex')}"
_LONGEST, _SHORTEST = 520, 120
# A sentence shorter than this ("Thanks!", "It's true.") is joined to its neighbour. Both are in bytes.
_SCRAP, _JOINED = 25, 300
# The rest of a longer note is cut into passages, so that a pasted log does not become a row for each line.
_MOST_SENTENCES = 200
_BREAKS = (re.compile(r"[.!?]['\")\]]?\s|[。！？]|\n"), re.compile(r"[,;:]\s|[，、；]"), re.compile(r"\s"))


def spans_of(note: Note) -> list[Span]:
    """A reply is seldom recalled and reads badly in pieces, and a fact is one statement."""
    return split(note.text) if note.source == "replied" or note.kind == "fact" else _sentences(note.text)


def split(text: str, start: int = 0, end: int | None = None) -> list[Span]:
    """Passages of about 110 tokens or less, cut at the end of a sentence where there is one."""
    end = len(text) if end is None else end
    spans: list[Span] = []
    for _ in threads.giving_way(count(), every=100):
        room = _room(text[start : min(end, start + _LONGEST)])
        if end - start <= room:
            break
        # The last two passages share what is left, so that neither is a scrap.
        cut = _cut(text, start, start + min(room, (end - start) * 2 // 3), room * _SHORTEST // _LONGEST)
        spans.append((start, cut))
        start = cut
    return [*spans, (start, end)]


def _sentences(text: str) -> list[Span]:
    spans: list[Span] = []
    last = 0
    for start, end in sentence_spans(text):
        if len(spans) >= _MOST_SENTENCES:
            return spans + split(text, start)
        size = _bytes(text[start:end])
        if spans and min(last, size) < _SCRAP and last + size <= _JOINED:
            spans[-1], last = (spans[-1][0], end), last + size + 1
        else:
            spans += split(text, start, end)
            last = size
    return spans or [(0, len(text))]


def _bytes(text: str) -> int:
    return len(text.encode(errors="replace"))


def _room(text: str) -> int:
    """Scripts that take more bytes take more tokens too."""
    return _LONGEST if text.isascii() else _LONGEST * len(text) // _bytes(text)


def _cut(text: str, start: int, limit: int, shortest: int) -> int:
    for pattern in _BREAKS:
        ends = [match.end() for match in pattern.finditer(text, start + shortest, limit)]
        if ends:
            return ends[-1]
    return limit
