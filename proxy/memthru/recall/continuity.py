"""Going back to something: the chat that a prompt resumes, and the piece of work that it asks for again."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from itertools import islice

import numpy as np

from memthru import tokens
from memthru.notes import Note
from memthru.recall import block, traits
from memthru.recall.block import Shown
from memthru.recall.index import HEARD, Index
from memthru.recall.scores import IsHeld
from memthru.recall.search import DAY, Search
from memthru.recall.signals import Flags

# In messages: a chat is resumed with its first turn, its last three, and the last in which the user told something.
_OPENING, _CLOSING, _TOLD = 2, 6, 2
_ROWS_OF_A_MESSAGE = 4
_CHATS_BACK = 5
# "Let's go on with the tax return" resumes the chat that has a line this near, and not the last one.
_SAME_SUBJECT = 0.5
# A later reply in the same chat is a revision if it has this share of the length.
_REVISION = 0.7
_LINE = re.compile(r"^([ \t]*+)(\S[^\n]{0,119})\n?", re.MULTILINE)
_OUTLINED_CHARACTERS = 100_000


def resumed(search: Search, allowed: Flags, held: IsHeld, ranked: Sequence[int]) -> list[list[int]]:
    """The rows of the chat that the prompt resumes, and of the last open matter if that was a passing question."""
    index = search.index
    sitting, flags = index["sitting"], index["flags"]
    messages = allowed & (flags & traits.KINDS["message"] > 0)
    idle = np.max([index.heard(head) for head in ("small_talk", "past", "resume")], axis=0)
    told = np.max([index.heard(head) for head in ("state", "statement", "change")], axis=0)
    spoke = messages & (flags & traits.REPLY == 0) & (idle < HEARD)
    of_self = flags & (traits.FIRST_PERSON | traits.QUESTION) == traits.FIRST_PERSON
    matter = spoke & (told >= HEARD // 2)
    named = [sitting[row] for row in ranked[:3] if spoke[row] and search.cosines[row] >= _SAME_SUBJECT]
    chats = named[:1] or list(islice(_chats(index, spoke, held), _CHATS_BACK))
    substance = (
        chat for chat in chats if _has_substance(index, sitting == chat, spoke, matter | spoke & of_self)
    )
    chosen = dict.fromkeys((*chats[:1], *islice(substance, 1)))
    return [_gist(index, messages & (sitting == chat), spoke, matter) for chat in chosen]


def last_words(index: Index) -> list[int]:
    """The rows of the user's latest message."""
    said = index["flags"] & (traits.KINDS["message"] | traits.REPLY) == traits.KINDS["message"]
    return np.flatnonzero(said & (index["time"] == index["time"][said].max(initial=0))).tolist()


def is_awaited(search: Search) -> bool:
    """Whether the last chat ended on words such as "I'll look tomorrow", and that day has come."""
    index = search.index
    return any(
        index["time"][row] < index["meant_to"][row] <= index["time"][row] + 2 * DAY
        and index["meant_from"][row] <= search.now <= index["meant_to"][row] + DAY / 2
        for row in last_words(index)
    )


def work(index: Index, ranked: Sequence[int]) -> int:
    """A row of the best long reply among these, or of its last revision. 0 if no reply is long."""
    flags, siblings, sitting = index["flags"], index["siblings"], index["sitting"]
    long = [
        row for row in ranked if flags[row] & traits.REPLY and (siblings[row] > 1 or flags[row] & traits.CODE)
    ]
    revisions = (
        row
        for row in long
        if sitting[row] == sitting[long[0]] and siblings[row] >= _REVISION * siblings[long[0]]
    )
    return max(revisions, key=lambda row: (index["time"][row], index["seq"][row]), default=0)


def outlined(note: Note, shown: Shown, budget: int, zone: tzinfo) -> Shown:
    """As much as fits of: the lines that open a block or a section, the passage that was found, and the other lines."""
    lines = list(_LINE.finditer(note.text, 0, _OUTLINED_CHARACTERS))
    depths = [len(line[1]) for line in lines]
    opens = [
        depth < below or line[2].startswith("#")
        for line, depth, below in zip(lines, depths, [*depths[1:], 0], strict=True)
    ]
    ranked = sorted(range(len(lines)), key=lambda place: (depths[place] > 0, not opens[place], depths[place]))
    headings = sum(opens[place] and not depths[place] for place in ranked)
    spans = [lines[place].span() for place in ranked]
    spans[headings:headings] = shown.spans

    def cost(size: int) -> int:
        return tokens.count(block.line(note, shown._replace(spans=tuple(spans[:size])), zone) + "\n")

    fits = bisect_right(range(1, len(spans) + 1), budget, key=cost)
    return shown._replace(spans=tuple(sorted(spans[: max(fits, 1)])))


def _chats(index: Index, spoke: Flags, held: IsHeld) -> Iterator[int]:
    """The sittings of these rows, newest first, but for the one that the prompt is a part of."""
    rows, seen = np.flatnonzero(spoke), set()
    for row in map(int, rows[np.lexsort((-index["seq"][rows], -index["time"][rows]))]):
        if (chat := index["sitting"][row]) not in seen:
            seen.add(chat)
            # The profile may hold what the user said, but never the reply to it.
            if not all(map(held, (row, *index.note_rows(index["after"][row])))):
                yield chat


def _has_substance(index: Index, chat: Flags, spoke: Flags, matter: Flags) -> bool:
    """The user told something, or said more than one thing."""
    return bool((chat & matter).any()) or len(set(index["first"][chat & spoke].tolist())) > 1


def _gist(index: Index, chat: Flags, spoke: Flags, matter: Flags) -> list[int]:
    """What a chat was about and where it stopped. Each message's first row comes before any one's second."""
    first, before = index["first"], index["before"]
    asked = set(first[chat & spoke].tolist())
    notes = sorted(set(first[chat].tolist()), key=lambda row: (index["time"][row], index["seq"][row]))
    turns = [
        row for row in notes if row in asked or (before[row] in asked and index["flags"][row] & traits.REPLY)
    ]
    chosen = (*turns[:1], *turns[::-1][:_CLOSING], *turns[1:_OPENING], *first[chat & matter][-_TOLD:])
    # Of a long message, the start and the end.
    parts = [[*rows[:-1][: _ROWS_OF_A_MESSAGE - 1], rows[-1]] for rows in map(index.note_rows, chosen)]
    return [rows[place] for place in range(_ROWS_OF_A_MESSAGE) for rows in parts if place < len(rows)]
