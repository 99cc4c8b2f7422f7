"""Syncing a Markdown folder: what a person changed there flows into memory, and then memory is written out."""

import threading
from collections.abc import Iterator
from pathlib import Path

from memthru.errors import BadRequest, Conflict, MemthruError, NotFound
from memthru.files.folders import names_in
from memthru.forget.targets import Target
from memthru.memory.parts import Memory
from memthru.memory.sync_changes import Changes, Missing, Synced
from memthru.notes import Space
from memthru.store import folders, spaces

__all__ = ["Missing", "Synced", "stop", "sync", "watch"]


def sync(memory: Memory, space: Space, folder: Path, missing: Missing = "keep") -> Synced:
    folder = folder.resolve()
    with memory.folders.holding(space):
        _claim(memory, space, folder)
        changes = Changes(memory, space, folder)
        try:
            removed = changes.take_in(missing)
        finally:
            with memory.db.transaction() as conn:
                folders.save(conn, space, folder, changes.agreed)
            changes.done.files_written = memory.folders.write(space, folder, changes.taken)
    # Outside the lock, because a forget rewrites the folders.
    if removed:
        memory.forgetter.forget([space], Target(ids=tuple(removed)), confirm=True)
        changes.done.forgotten = len(removed)
    elif changes.done.edited:
        memory.forgetter.finish()
        memory.folders.rewrite(space)
    return changes.done


def stop(memory: Memory, space: Space, folder: Path) -> None:
    """Leave a folder as it is. Forgets no longer reach it."""
    with memory.db.transaction() as conn:
        if not folders.remove(conn, space, folder.resolve()):
            raise NotFound(f"{folder} is not synced with the space {space}")


def watch(
    memory: Memory, space: Space, folder: Path, stopped: threading.Event, poll: float
) -> Iterator[Synced | MemthruError]:
    """Sync whenever memory or a file has changed. A failure is given out, and the watch goes on."""
    synced, files = None, None
    while not stopped.wait(poll):
        try:
            # A file that is half saved would read as lines removed, so the files must first be still.
            earlier, files = files, _file_times(folder)
            with memory.db.read() as conn:
                stamp = (spaces.state(conn, space).version, files)
            if files == earlier and stamp != synced:
                yield sync(memory, space, folder)
                synced = stamp
        except MemthruError as error:
            yield error
        except OSError as error:
            yield BadRequest(f"{error.filename or folder}: {error.strerror}")


def _file_times(folder: Path) -> dict[str, tuple[int, int]]:
    found = {name: (folder / name).stat() for name in names_in(folder)}
    return {name: (file.st_mtime_ns, file.st_size) for name, file in found.items()}


def _claim(memory: Memory, space: Space, folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise BadRequest(f"{folder} is a file; name a folder")
    with memory.db.read() as conn:
        owner = spaces.by_id(conn, folders.owner(conn, folder) or space.id)
    if owner and owner.space != space:
        raise Conflict(f"{folder} is synced with the space {owner.space}; name that space, or another folder")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if owner is None:
        # A space must exist for its folder to have an owner.
        with memory.db.write(space):
            pass
