"""Cuts a value out of one note, whichever of its fields hold it."""

import hashlib
import re
from collections.abc import Container, Iterator
from typing import Any

from memthru.forget.finder import Finder, cut
from memthru.notes import FORGOTTEN, Note, Space
from memthru.store import reviews
from memthru.store.copies import NOTE_WORDS
from memthru.store.database import Connection
from memthru.store.reviews import Review
from memthru.text.folding import squash

FORGET = "forget"
"""The kind of a review that is a held forget."""

# Options that are memthru's own bookkeeping, so that forgetting the word "hidden" leaves them alone.
_FLAGS = frozenset(("settled", "status", "logic", "merged_into"))
_LONG_NUMBER = 100_000
"""A number in JSON from this size on may be a phone's or a code."""
_OPAQUE = re.compile(r"(?:[a-z]+_)?[0-9a-f]{12,}")


def strings_in(content: Any, flags: Container[str] = _FLAGS) -> Iterator[str]:
    """With no `flags`, the names in an object are someone's words too, as in an app's metadata."""
    if isinstance(content, str) or is_long_number(content):
        yield str(content)
    elif isinstance(content, dict):
        yield from () if flags else content
        yield from strings_in([item for key, item in content.items() if key not in flags], flags)
    elif isinstance(content, list | tuple):
        for item in content:
            yield from strings_in(item, flags)


def is_long_number(content: Any) -> bool:
    return isinstance(content, int) and abs(content) >= _LONG_NUMBER


def _flags(field: str) -> Container[str]:
    return _FLAGS if field == "options" else ()


def fields_holding(note: Note, finder: Finder) -> list[str]:
    names = [
        name for name in NOTE_WORDS if any(map(finder.hits, strings_in(getattr(note, name), _flags(name))))
    ]
    own = {"conversation": _OPAQUE.fullmatch(note.conversation or ""), "subject": note.subject == "user"}
    return [name for name in names if not own.get(name)]


def without(note: Note, finder: Finder) -> dict[str, Any] | None:
    """The fields that change when the values are cut out. None if nothing worth keeping is left."""
    changes = {
        name: _without(getattr(note, name), finder, _flags(name)) for name in fields_holding(note, finder)
    }
    if note.kind == "summary" or changes.keys() & {"subject", "key", "value"}:
        return None
    if "text" in changes and not squash(changes["text"].replace(FORGOTTEN, "")):
        return None
    if changes.get("keywords") == () and not note.options.get("always"):
        return None
    if "conversation" in changes:
        # The messages of one conversation must stay together, and apart from those of any other.
        changes["conversation"] = hashlib.sha256(changes["conversation"].encode()).hexdigest()[:24]
    return changes


def _without(content: Any, finder: Finder, flags: Container[str]) -> Any:
    """A keyword or a cue that holds the value goes whole, or the note would be found by the marker."""
    if isinstance(content, dict):
        items = {
            key: item if key in flags else _without(item, finder, flags) for key, item in content.items()
        }
        return items if flags else {_without(key, finder, ()): item for key, item in items.items()}
    if isinstance(content, list | tuple):
        return type(content)(item for item in content if not any(map(finder.hits, strings_in(item, flags))))
    hits = [hit for text in strings_in(content) for hit in finder.hits(text)]
    return cut(str(content), hits) if hits else content


def suggestions_holding(conn: Connection, space: Space, finder: Finder) -> list[Review]:
    """A held forget, and a suggestion that has been decided, hold only ids and hashes."""
    return [
        review
        for review in reviews.listed(conn, space)
        if review.kind != FORGET
        and any(finder.hits(text) for text in strings_in(review.detail) if not _OPAQUE.fullmatch(text))
    ]
