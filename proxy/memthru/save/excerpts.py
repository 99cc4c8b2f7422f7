"""Fitting messages into a model's small context."""

from collections.abc import Sequence

from memthru import tokens
from memthru.notes import Note
from memthru.text.remarks import is_lasting
from memthru.text.sentences import sentence_spans

MESSAGE_OVERHEAD = 16
"""Tokens for the delimiters and the date of one message."""

_GAP = " … "


def clip(text: str, most: int, head: float = 0.5) -> str:
    """At most so many tokens: the beginning and the end, for the end is what is newest."""
    keep = min(len(text), most * 8)
    while True:
        clipped = text if keep == len(text) else _ends(text, int(keep * head), keep - int(keep * head))
        if (size := tokens.count(clipped)) <= most or not keep:
            return clipped if size <= most else ""
        keep = min(keep - 1, keep * most // size)


def _ends(text: str, head: int, tail: int) -> str:
    start, end = text[:head], text[len(text) - tail :]
    # Half a sentence can say the opposite of the whole one, and half a word something else.
    first, last = list(sentence_spans(start)), list(sentence_spans(end))
    start = start[: first[-2][1]] if len(first) > 1 else start.rpartition(" ")[0] or start
    end = end[last[1][0] :] if len(last) > 1 else end.partition(" ")[2] or end
    return (start.strip() + _GAP + end.strip()).strip()


def shown(message: Note, room: int) -> str:
    """A message as a summariser gets it. The user's words get more room than a reply."""
    return clip(message.text, max(room // (2 if message.source == "said" else 5), 1))


def size(message: Note, room: int) -> int:
    return tokens.count(shown(message, room)) + MESSAGE_OVERHEAD


def telling(messages: Sequence[Note], room: int) -> list[Note]:
    """As many as fit, in order: the first and last, then instructions, decisions and the user's own words."""

    def worth(place: int) -> tuple[bool, float, int]:
        message = messages[place]
        lasting = is_lasting(message.text[:4000])
        score = (message.importance or 0) + (message.source == "said") * (1 + lasting) + lasting / 2
        return place in (0, len(messages) - 1), score, place

    chosen: list[int] = []
    left = room
    for place in sorted(range(len(messages)), key=worth, reverse=True):
        cost = size(messages[place], room)
        if cost <= left or len(chosen) < 2:
            chosen.append(place)
            left -= cost
        if left < 2 * MESSAGE_OVERHEAD and len(chosen) > 1:
            break
    return [messages[place] for place in sorted(chosen)]
