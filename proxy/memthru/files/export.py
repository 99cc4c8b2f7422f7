"""A space as JSON Lines, or as a zip of Markdown. Both are made as they are sent."""

import io
import zipfile
from collections.abc import Iterator
from datetime import tzinfo

from memthru.files import markdown, pages
from memthru.files.markdown import Page
from memthru.files.readers import exported
from memthru.notes import Note, Space
from memthru.store import imports
from memthru.store.database import Database


def every_note(db: Database, space: Space) -> Iterator[list[Note]]:
    """Oldest first, in batches, with no connection held between them."""
    last = None
    while True:
        with db.read() as conn:
            batch = imports.in_time_order(conn, space, last)
        if not batch:
            return
        yield batch
        last = batch[-1]


def as_jsonl(db: Database, space: Space) -> Iterator[bytes]:
    """Everything but what is held: someone has asked to forget that, and an export is out of reach."""
    yield f"{exported.HEADER}\n".encode()
    for batch in every_note(db, space):
        yield "".join(
            f"{exported.line_of(note)}\n" for note in batch if note.hidden not in ("held", "expired")
        ).encode()


def as_markdown(db: Database, space: Space, zone: tzinfo) -> Iterator[tuple[str, Page]]:
    """Each file of the folder: the days in order, then the three that hold what is current."""
    standing = {name: pages.heading(name) for name in pages.STANDING}
    day: tuple[str, Page] | None = None
    for batch in every_note(db, space):
        for note in batch:
            for name in pages.files_of(note, zone):
                if name in standing:
                    standing[name].append(pages.item_of(note, name, zone))
                    continue
                # Where clocks go back at midnight a day can return, and it must not get a second file.
                if day is None or name > day[0]:
                    yield from [day] if day else []
                    day = (name, pages.heading(name))
                day[1].append(pages.item_of(note, name, zone))
    yield from [day] if day else []
    yield from standing.items()


def as_zip(db: Database, space: Space, zone: tzinfo) -> Iterator[bytes]:
    sink = _Sink()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, page in as_markdown(db, space, zone):
            archive.writestr(name, markdown.written(page))
            yield sink.drain()
    yield sink.drain()


class _Sink(io.RawIOBase):
    """Cannot seek, so zipfile never goes back to what has been sent."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def write(self, data: bytes, /) -> int:  # type: ignore[override]
        self._parts.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        data, self._parts = b"".join(self._parts), []
        return data
