"""Replies that repeat a value in part or in other words: "March 3rd" of a birthday, "Ada" of a full name."""

import re
from collections.abc import Iterable

from memthru.forget.finder import Finder, cut
from memthru.notes import Note, Space
from memthru.store import copies
from memthru.store.database import Connection
from memthru.text.folding import fold
from memthru.text.spellings import STREETS
from memthru.text.words import STOP_WORDS

_PIECES = re.compile(r"[^\W\d_]{3,}|\d{2,}")
_OTHER_NUMBER = re.compile(r"\d(?:[ ().-]{0,2}\d){8,}")
_TELL_NOTHING = STOP_WORDS | STREETS.keys() | {"forgotten"}


def echoes(conn: Connection, space: Space, messages: Iterable[Note], finder: Finder) -> list[Note]:
    """The replies to these messages that would still give a part of the value away once it was cut from them."""
    found = []
    for message in messages:
        if message.kind != "message" or message.source != "said":
            continue
        spelt = (message.text[hit.start : hit.end] for hit in finder.hits(message.text))
        # An email's parts are a name and a provider, which give away neither it nor each other.
        parts = [value for value in spelt if "@" not in value and _pieces(value) != {fold(value)}]
        if pieces := _pieces(" ".join(parts)):
            found += [
                reply
                for reply in copies.replies_to(conn, space, message)
                if pieces & _pieces(_OTHER_NUMBER.sub(" ", cut(reply.text, finder.hits(reply.text))))
            ]
    return found


def repeating(conn: Connection, space: Space, messages: Iterable[Note]) -> list[Note]:
    """The replies that share a word with their message, where nothing says which of its words matter."""
    said = (one for one in messages if one.kind == "message" and one.source == "said")
    return [
        reply
        for message in said
        for reply in copies.replies_to(conn, space, message)
        if _pieces(message.text) & _pieces(reply.text)
    ]


def _pieces(text: str) -> set[str]:
    return set(_PIECES.findall(fold(text))) - _TELL_NOTHING
