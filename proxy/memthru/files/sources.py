"""The files inside what a person brings: one file, a folder or a zip. Nothing is unpacked to disk."""

import codecs
import io
import os
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from memthru.errors import BadRequest, TooLarge
from memthru.files.reader import Reading, quoted

Opener = Callable[[], AbstractContextManager[IO[bytes]]]

CHUNK = 2**16
# Real exports shrink about ten times, and deflate's limit is a thousand.
_BOMB_RATIO = 300
_BOMB_BYTES = 8 * 2**20
_MAX_FILES = 200_000
_CLIMBS = re.compile(r"^/|^[A-Za-z]:|(^|/)\.\.(/|$)")
_LITTER = re.compile(r"(^|/)(\.[^/]+|__MACOSX|node_modules|Thumbs\.db|desktop\.ini)(/|$)")
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError)


@dataclass
class File:
    name: str
    """What messages call it: its path, within a zip too."""
    size: int
    opener: Opener
    alone: bool = True
    """Named by the person, as opposed to found in a folder or a zip."""
    encoding: str = "utf-8"
    guessed: bool = False
    """The encoding is a guess among the code pages."""
    on_read: Callable[[int], None] = lambda _count: None

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as stream:
                yield stream
        except (zipfile.BadZipFile, zlib.error, EOFError):
            raise _damaged(self.name) from None
        except OSError as error:
            raise _unreadable(self.name, error) from None

    def head(self, size: int = 4096) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def chunks(self, reading: Reading) -> Iterator[str]:
        """The text, with every kind of line end as a line feed."""
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(self.encoding)(), translate=True)
        lines = 1
        with self.open() as stream:
            while True:
                data = stream.read(CHUNK)
                self.on_read(len(data))
                try:
                    text = decoder.decode(data, final=not data)
                except UnicodeError as error:
                    good = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
                    reading.line, reading.item = lines + good.count(b"\n"), 0
                    cause = f"damaged or cut off, or not {self.encoding.removesuffix('-sig')} text"
                    raise reading.broken(f"{cause}; --encoding names another encoding") from None
                lines += text.count("\n")
                if text:
                    yield text
                if not data:
                    return

    def text(self, reading: Reading) -> str:
        if self.size > reading.options.max_record_bytes:
            raise too_long(reading)
        return "".join(self.chunks(reading))


def too_long(reading: Reading) -> TooLarge:
    limit = reading.options.max_record_bytes
    return TooLarge(f"{reading.place}: one record is over {limit:,} bytes; raise MEMTHRU_MAX_RECORD_BYTES")


def too_large(name: str, limit: int) -> TooLarge:
    return TooLarge(f"{name} is over the import limit of {limit:,} bytes; raise MEMTHRU_MAX_IMPORT_BYTES")


def from_stream(name: str, stream: IO[bytes]) -> File:
    """An upload, or anything else that is open already and can seek."""

    @contextmanager
    def rewound() -> Iterator[IO[bytes]]:
        stream.seek(0)
        yield stream

    return File(name, stream.seek(0, os.SEEK_END), rewound)


def from_path(path: Path) -> list[File]:
    """A file, or the files of a folder. Links in a folder are not followed, since they can lead out of it."""
    try:
        if not path.is_dir():
            found = path.stat()
            if not stat.S_ISREG(found.st_mode):
                raise BadRequest(f"{path} is not a file or a folder; to read a pipe, name it as -")
            return [File(str(path), found.st_size, _opener(path))]
        files = []
        for folder, folders, names in os.walk(path, onerror=_raise):
            folders[:] = sorted(name for name in folders if not _LITTER.search(name))
            for inner in (Path(folder, name) for name in sorted(names) if not _LITTER.search(name)):
                if stat.S_ISREG((found := inner.lstat()).st_mode):
                    files.append(File(str(inner), found.st_size, _opener(inner), alone=False))
            if len(files) > _MAX_FILES:
                raise TooLarge(f"{path} holds over {_MAX_FILES:,} files; name the export's own folder")
        return files
    except OSError as error:
        raise _unreadable(str(error.filename or path), error) from None


def unzipped(file: File, stack: ExitStack, max_bytes: int) -> list[File]:
    """The members of a zip, which stays open on `stack`. zipfile never gives more than a declared size."""
    try:
        archive = stack.enter_context(zipfile.ZipFile(stack.enter_context(file.opener())))
    except (*_ZIP_FAULTS, OSError):
        raise _damaged(file.name) from None
    members = archive.infolist()
    size = sum(member.file_size for member in members)
    if size > max_bytes:
        raise too_large(f"{file.name}, unpacked,", max_bytes)
    if len(members) > _MAX_FILES or size > max(_BOMB_BYTES, file.size * _BOMB_RATIO):
        raise TooLarge(
            f"{file.name} looks like a zip bomb: {file.size:,} bytes unpack to {size:,} in {len(members):,}"
            " files; if you trust it, unpack it and import the folder"
        )
    files = []
    for member in sorted(members, key=lambda member: member.filename):
        name = member.filename.replace("\\", "/")
        if _CLIMBS.search(name):
            raise BadRequest(f"{file.name}: the path {quoted(name)} climbs out of the zip", code="bad_file")
        if not name or name.endswith("/") or _LITTER.search(name) or stat.S_ISLNK(member.external_attr >> 16):
            continue
        # The other methods cannot be held to a size while they unpack.
        if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            cause = "has a password" if member.flag_bits & 1 else "uses an unusual compression"
            raise BadRequest(f"{file.name} {cause}; unpack it and import the folder", code="bad_file")
        shown = f"{file.name}/{''.join(c if c.isprintable() else '?' for c in name)}"
        files.append(File(shown, member.file_size, partial(_member, archive, member), alone=False))
    return files


def _opener(path: Path) -> Opener:
    return lambda: path.open("rb")


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(member)
    except (*_ZIP_FAULTS, OSError):
        raise zipfile.BadZipFile from None


def _raise(error: OSError) -> None:
    raise error


def _damaged(name: str) -> BadRequest:
    return BadRequest(f"{name}: the zip is damaged or cut off; download it again", code="bad_file")


def _unreadable(name: str, error: OSError) -> BadRequest:
    return BadRequest(f"cannot read {name}: {error.strerror or 'the read failed'}", code="bad_file")
