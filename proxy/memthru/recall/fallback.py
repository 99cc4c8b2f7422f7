"""A small index for one prompt, found with SQL, that serves while a large space's own is being read."""

import time
from datetime import tzinfo

from memthru.notes import Note, Space
from memthru.recall.index import Index
from memthru.store import notes
from memthru.store.containing import folded
from memthru.store.database import Connection
from memthru.text.words import ENGLISH_STOP_WORDS, words

_WORDS, _NOTES_EACH = 4, 40
# A rare word costs a walk through the whole space, so no new walk is begun after this long.
_SECONDS = 2.0


def fallback_index(conn: Connection, space: Space, prompt: str, zone: tzinfo) -> Index:
    """The newest notes, and the newest that hold each of the prompt's longest words."""
    said = (word for word in words(prompt[:1000]) if word not in ENGLISH_STOP_WORDS)
    longest = sorted(dict.fromkeys(said), key=len, reverse=True)[:_WORDS]
    found: dict[str, Note] = {}
    deadline = time.monotonic() + _SECONDS
    for wanted in ([], *([_beginning(word)] for word in longest)):
        if time.monotonic() < deadline:
            found |= {note.id: note for note in notes.page(conn, space, limit=_NOTES_EACH, containing=wanted)}
    index = Index(space, zone)
    index.apply(sorted(found.values(), key=lambda note: note.seq))
    return index


def _beginning(word: str) -> str:
    """Without the letters that an ending may have changed."""
    return folded(word[: max(4, len(word) - 2)])
