"""Reading and writing the folders that are synced. Nothing here changes a note."""

import io
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from memthru.errors import BadRequest, Conflict
from memthru.files import encodings, markdown, pages
from memthru.files.export import every_note
from memthru.files.markdown import Item, Page
from memthru.files.merge import Merge
from memthru.fingerprints import Fingerprints
from memthru.forget.guard import Guard, Guards
from memthru.notes import Note, Space, storable
from memthru.settings import Settings
from memthru.store import folders, spaces
from memthru.store.database import Database

Taken = Mapping[str, Mapping[tuple[str | None, str], str]]


@dataclass(frozen=True)
class Sheet:
    """A file as it was read."""

    data: bytes | None
    text: str
    page: Page


def names_in(folder: Path) -> list[str]:
    """The files that are synced. A log named with a slug, and anything else there, is left alone."""
    days = (f"{pages.DAYS}/{file.name}" for file in sorted((folder / pages.DAYS).glob("????-??-??.md")))
    return [name for name in (*pages.STANDING, *filter(pages.day_of, days)) if (folder / name).is_file()]


def slugged_in(folder: Path) -> list[str]:
    """The logs that look as if they were synced, and are not."""
    days = (f"{pages.DAYS}/{file.name}" for file in sorted((folder / pages.DAYS).glob("????-??-???*.md")))
    return list(filter(pages.day_of, days))


def read_sheet(path: Path) -> Sheet:
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return Sheet(None, "", [])
    encoding = encodings.detected(io.BytesIO(data)) or "utf-8"
    text = storable(data.decode(encoding, "replace"))
    return Sheet(data, text, markdown.parse(text.replace("\r\n", "\n").replace("\r", "\n")))


def write_privately(path: Path, pieces: Iterator[bytes] | list[bytes]) -> None:
    """Replace a file all at once. A new one is for its owner alone; an old one keeps its mode and links."""
    path = Path(os.path.realpath(path))
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    draft = _draft_of(path)
    try:
        draft.unlink(missing_ok=True)
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.writelines(pieces)
        if path.exists():
            draft.chmod(path.stat().st_mode & 0o777)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.memthru")


class Folders:
    def __init__(self, db: Database, settings: Settings, fingerprints: Fingerprints, guards: Guards) -> None:
        self._db, self._settings, self._fingerprints, self._guards = db, settings, fingerprints, guards

    def mark(self, line: str) -> str:
        return self._fingerprints.mark("line", line)[:13]

    def guard(self, space: Space) -> Guard:
        with self._db.read() as conn:
            return self._guards.of(spaces.state(conn, space), conn)

    def notes(self, space: Space) -> dict[str, Note]:
        return {note.id: note for batch in every_note(self._db, space) for note in batch}

    @contextmanager
    def holding(self, space: Space, patience: float = 120) -> Iterator[None]:
        """One process at a time works on a space's folders."""
        try:
            with self._lock(space).acquire(patience):
                yield
        except Timeout:
            raise Conflict("another sync of this space is still running; try again when it is done") from None

    def rewrite(self, space: Space) -> None:
        """Take what was forgotten out of every folder. A sync that is under way does so itself, at its end."""
        with self._db.read() as conn:
            paths = [path for path in folders.paths(conn, space) if path.is_dir()]
        if not paths or self._lock(space).is_locked:
            return
        faults = []
        # Other forgets wait behind this one, and a failure here is tried again.
        with self.holding(space, patience=10):
            for path in paths:
                try:
                    self.write(space, path, {})
                except (BadRequest, OSError) as fault:
                    faults.append(fault)
        if faults:
            raise faults[0]

    def write(self, space: Space, folder: Path, taken: Taken) -> int:
        """Bring the files up to date with memory, keeping unsynced edits. Returns how many changed."""
        with self._db.read() as conn:
            state = folders.lines(conn, space, folder)
        notes, guard = self.notes(space), self.guard(space)
        once_here = {id_ for lines in state.values() for id_ in lines}

        def forgotten(id_: str) -> bool:
            if id_ in notes:
                return notes[id_].hidden == "held"
            return id_ in once_here or guard.erased_note(id_)

        for draft in (*folder.glob(".*.md.memthru"), *folder.glob(f"{pages.DAYS}/.*.md.memthru")):
            draft.unlink(missing_ok=True)
        wanted, changed, faults = self._wanted(notes), 0, []
        try:
            for name in dict.fromkeys((*pages.STANDING, *wanted, *state, *names_in(folder))):
                merge = Merge(
                    name, wanted[name], state.get(name, {}), taken.get(name, {}), forgotten, guard, self.mark
                )
                try:
                    changed += _merge_into(folder / name, merge)
                    state[name] = merge.agrees
                except OSError as error:
                    faults.append(f"cannot write {folder / name}: {error.strerror}")
        finally:
            with self._db.transaction() as conn:
                folders.save(conn, space, folder, {name: lines for name, lines in state.items() if lines})
        if faults:
            raise BadRequest(faults[0])
        return changed

    def _wanted(self, notes: Mapping[str, Note]) -> defaultdict[str, dict[str, Item]]:
        zone = self._settings.zone
        wanted: defaultdict[str, dict[str, Item]] = defaultdict(dict)
        for note in notes.values():
            for name in pages.files_of(note, zone):
                wanted[name][note.id] = pages.item_of(note, name, zone)
        return wanted

    def _lock(self, space: Space) -> FileLock:
        path = self._settings.data / "locks" / f"sync-{space.id}"
        return FileLock(path, is_singleton=True)


def _merge_into(path: Path, merge: Merge) -> bool:
    while True:
        sheet = read_sheet(path)
        page = merge.of(sheet.page)
        if sheet.data is None and merge.name in pages.STANDING and not merge.agreed:
            page = page or pages.heading(merge.name)
        if page == sheet.page:
            return False
        text = markdown.written(page)
        # An editor may have saved the file while it was being merged.
        if sheet.data is None or path.read_bytes() == sheet.data:
            write_privately(path, [text.replace("\n", "\r\n" if "\r\n" in sheet.text else "\n").encode()])
            return True
