"""Syncing a Markdown folder: what a person changed there flows into memory, and then memory is written out."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from memthru.errors import BadRequest, Conflict, MemthruError, NotFound
from memthru.files.folders import Folders, names_in
from memthru.fingerprints import Fingerprints
from memthru.forget.forgetter import Forgetter
from memthru.forget.guard import Guards
from memthru.forget.targets import Target
from memthru.memory.choices import PolicyOf
from memthru.memory.notes import Notes
from memthru.memory.sync_changes import Changes, Missing, Synced
from memthru.notes import Space
from memthru.settings import Settings
from memthru.store import folders, spaces
from memthru.store.database import Database

__all__ = ["Missing", "Synced", "SyncedFolders"]


@dataclass(frozen=True)
class SyncedFolders:
    _space: Space
    _db: Database
    _settings: Settings
    _fingerprints: Fingerprints
    _policy_of: PolicyOf
    _guards: Guards
    _forgetter: Forgetter
    _folders: Folders
    _notes: Notes

    def sync(self, folder: Path, missing: Missing = "keep") -> Synced:
        folder = folder.resolve()
        with self._folders.holding(self._space):
            self._claim(folder)
            changes = Changes(
                self._space,
                folder,
                self._db,
                self._settings,
                self._fingerprints,
                self._policy_of(self._space),
                self._guards,
                self._folders,
                self._notes,
            )
            try:
                removed = changes.take_in(missing)
            finally:
                with self._db.transaction() as conn:
                    folders.save(conn, self._space, folder, changes.agreed)
                changes.done.files_written = self._folders.write(self._space, folder, changes.taken)
        # Outside the lock, because a forget rewrites the folders.
        if removed:
            self._forgetter.forget([self._space], Target(ids=tuple(removed)), confirm=True)
            changes.done.forgotten = len(removed)
        elif changes.done.edited:
            self._forgetter.finish()
            self._folders.rewrite(self._space)
        return changes.done

    def stop(self, folder: Path) -> None:
        """Leave a folder as it is. Forgets no longer reach it."""
        with self._db.transaction() as conn:
            if not folders.remove(conn, self._space, folder.resolve()):
                raise NotFound(f"{folder} is not synced with the space {self._space}")

    def watch(self, folder: Path, stopped: threading.Event, poll: float) -> Iterator[Synced | MemthruError]:
        """Sync whenever memory or a file has changed. A failure is given out, and the watch goes on."""
        synced, files = None, None
        while not stopped.wait(poll):
            try:
                # A file that is half saved would read as lines removed, so the files must first be still.
                earlier, files = files, _file_times(folder)
                with self._db.read() as conn:
                    stamp = (spaces.state(conn, self._space).version, files)
                if files == earlier and stamp != synced:
                    yield self.sync(folder)
                    synced = stamp
            except MemthruError as error:
                yield error
            except OSError as error:
                yield BadRequest(f"{error.filename or folder}: {error.strerror}")

    def _claim(self, folder: Path) -> None:
        if folder.exists() and not folder.is_dir():
            raise BadRequest(f"{folder} is a file; name a folder")
        with self._db.read() as conn:
            owner = spaces.by_id(conn, folders.owner(conn, folder) or self._space.id)
        if owner and owner.space != self._space:
            raise Conflict(
                f"{folder} is synced with the space {owner.space}; name that space, or another folder"
            )
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if owner is None:
            # A space must exist for its folder to have an owner.
            with self._db.write(self._space):
                pass


def _file_times(folder: Path) -> dict[str, tuple[int, int]]:
    found = {name: (folder / name).stat() for name in names_in(folder)}
    return {name: (file.st_mtime_ns, file.st_size) for name, file in found.items()}
