"""Looks for a value in every table and file, and says where it is without repeating it."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from memthru.forget.bytesearch import count_in_files
from memthru.forget.cutting import fields_holding, strings_in, suggestions_holding
from memthru.forget.finder import Values
from memthru.notes import Note, Space, storable
from memthru.store import copies, folders, notes, spaces
from memthru.store.database import Connection, Database
from memthru.store.text_search import ids_matching_text

_SHORTEST_NEEDLE, _LONGEST_NEEDLE, _MOST_NEEDLES = 5, 64, 12
_HASH = re.compile(r"\b(?:[a-z]+_)?[0-9a-f]{12,}\b")


@dataclass(frozen=True)
class Place:
    store: Literal["table", "folder", "file"]
    where: str
    """A table's column, or a file."""
    copies: int = 1
    space: Space | None = None
    id: str | None = None
    """The row's."""
    live: bool = False
    """For a file of bytes: some live row has them too, in whatever space, so they are no copy of their own."""

    def public(self) -> dict[str, Any]:
        whose = str(self.space) if self.space else None
        return {
            "store": self.store,
            "where": self.where,
            "copies": self.copies,
            "space": whose,
            "id": self.id,
        }


def notes_holding(conn: Connection, space: Space, values: Values, since: int = 0) -> list[Note]:
    if not values.tombstones:
        return []
    likely = list(ids_matching_text(conn, space, values.may_be_in, since))
    return [note for note in notes.get(conn, space, likely).values() if fields_holding(note, values)]


def in_words(conn: Connection, space: Space, values: Values) -> Iterator[Place]:
    """The copies in what a space's person wrote or was told: its notes, its reviews and its synced folders."""
    for note in notes_holding(conn, space, values):
        for name in fields_holding(note, values):
            yield Place("table", f"notes.{name}", 1, space, note.id)
    for review in suggestions_holding(conn, space, values):
        yield Place("table", "reviews.detail", 1, space, review.id)
    for path in folders.files(conn, space):
        try:
            lines = path.read_text(encoding="utf-8", errors="replace").splitlines()
        except OSError:
            continue
        if found := sum(bool(values.hits(line)) for line in lines):
            yield Place("folder", str(path), found, space)


def in_other_columns(conn: Connection, space: Space | None, values: Values) -> Iterator[Place]:
    """The columns that should hold only ids, hashes and names."""
    for cell in copies.other_cells(conn, space):
        if isinstance(cell.content, str) and _HASH.fullmatch(cell.content):
            continue
        if any(values.hits(_HASH.sub(" ", text)) for text in strings_in(cell.content)):
            state = spaces.by_id(conn, cell.space) if cell.space else None
            yield Place("table", f"{cell.table}.{cell.column}", 1, state.space if state else None, cell.row)


def in_files(db: Database, data: Path, texts: Iterable[str]) -> list[Place]:
    """The files of the data folder whose bytes have one of these texts, exactly but for ASCII case."""
    needles = _needles(texts)
    paths = [Path(folder, name) for folder, _, names in os.walk(data) for name in names]
    found = count_in_files(needles, [path for path in paths if path.is_file() and os.access(path, os.R_OK)])
    if not found:
        return []
    with db.read() as conn:
        live = [
            any(counts[place] for counts in found.values()) and copies.in_any_row(conn, needle)
            for place, needle in enumerate(needles)
        ]
    places = []
    for path, counts in sorted(found.items()):
        stale = max((count for count, held in zip(counts, live, strict=True) if not held), default=0)
        places.append(Place("file", str(path), stale or max(counts), live=not stale))
    return places


def _needles(texts: Iterable[str]) -> list[str]:
    """A shorter run of bytes is found by chance among the vectors."""
    clipped = (storable(text).strip()[:_LONGEST_NEEDLE] for text in texts)
    distinct = {text.encode().lower(): text for text in clipped if len(text.encode()) >= _SHORTEST_NEEDLE}
    return list(distinct.values())[:_MOST_NEEDLES]


def surface_forms(values: Values, found: Iterable[Note]) -> list[str]:
    """The values as they were given, and as these notes spell them."""
    spelt = (note.text[hit.start : hit.end] for note in found for hit in values.hits(note.text))
    return list(dict.fromkeys([*values.values, *spelt]))


def audit(db: Database, data: Path, values: Values, within: Sequence[Space] | None) -> list[Place]:
    """Every place that holds a value: in some spaces, or with None in the whole installation."""
    places: list[Place] = []
    with db.read() as conn:
        for space in within if within is not None else [state.space for state in spaces.listed(conn)]:
            places += in_words(conn, space, values)
        for scope in within if within is not None else [None]:
            places += in_other_columns(conn, scope, values)
        holders = [(place.space, place.id) for place in places[:100] if place.where == "notes.text"]
        found = [
            note for space, id_ in holders if space and id_ for note in notes.get(conn, space, [id_]).values()
        ]
    return places + in_files(db, data, surface_forms(values, found))
