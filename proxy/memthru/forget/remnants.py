"""Whether pieces of erased text are still in SQLite's files. Only then is a VACUUM worth its cost at once."""

import re
from collections.abc import Iterable
from pathlib import Path

from memthru.forget.bytesearch import count_in_files
from memthru.forget.cutting import strings_in
from memthru.notes import Note
from memthru.store import copies
from memthru.store.copies import NOTE_WORDS
from memthru.store.database import Database
from memthru.text.values import is_ordinary, typed_values

Pieces = frozenset[str]

SMALL_STORE = 2 * 2**20
"""Bytes up to which rewriting a database costs less than searching it."""
_PIECE, _SHORTEST_TEXT, _SHORTEST_WORD = 32, 8, 5
_MOST_PIECES, _MOST_FOUND = 96, 24
# A JSON column escapes these, so a piece that had one could be missed.
_ESCAPED = re.compile(r'["\\\x00-\x1f]')
_JSON_FIELDS = ("cues", "keywords", "options", "metadata")


def pieces_of(changes: Iterable[tuple[Note, Note | None]], values: Iterable[str] = ()) -> Pieces | None:
    """What to search for, given each note before and after. None if a search could not decide."""
    found = {value for value in values if len(value) >= _SHORTEST_WORD}
    for old, new in changes:
        for name in NOTE_WORDS:
            left = "\n".join(strings_in(getattr(new, name))) if new else ""
            for text in strings_in(getattr(old, name)) if name != "conversation" or new else ():
                if text in left or (name != "text" and len(text) < _PIECE and text in f"user {old.text}"):
                    continue  # It stays, or it lies in the same row as a piece of the text.
                if not _SHORTEST_TEXT <= len(text) <= _PIECE * _MOST_PIECES * 10 and name == "text":
                    return None
                for part in _ESCAPED.split(text) if name in _JSON_FIELDS else [text]:
                    found |= {piece for piece in _pieces(part) if piece not in left}
            if len(found) > _MOST_PIECES:
                return None
    return frozenset(found)


def _pieces(text: str) -> list[str]:
    """Overlapping stretches, since a row can be split across pages, and the rare words, which may be left alone."""
    last = max(0, len(text) - _PIECE)
    stretches = [text[start : start + _PIECE] for start in (*range(0, last, _PIECE // 2), last)]
    rare = [word for word in re.findall(r"\w+", text) if not is_ordinary(word.lower())]
    pieces = [*stretches, *rare, *(typed.value for typed in typed_values(text))]
    return [piece for piece in pieces if len(piece) >= _SHORTEST_WORD]


def any_left(db: Database, pieces: Pieces) -> bool:
    """Whether the files have a piece that no live row has. It takes no lock."""
    needles = sorted(pieces)
    counts = count_in_files(needles, [Path(f"{db.path}{suffix}") for suffix in ("", "-wal")]).values()
    found = [needle for place, needle in enumerate(needles) if any(count[place] for count in counts)]
    with db.read() as conn:
        return len(found) > _MOST_FOUND or not all(copies.in_any_row(conn, needle) for needle in found)
