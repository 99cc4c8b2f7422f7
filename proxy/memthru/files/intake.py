"""Reading everything that was brought: once to check it, and once more to store it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from memthru.errors import TooLarge
from memthru.files import encodings, sources
from memthru.files.formats import Recognised, detect
from memthru.files.origins import marked
from memthru.files.reader import ImportOptions, Reading, Report
from memthru.files.sources import File
from memthru.fingerprints import Fingerprints
from memthru.notes import Note, Space

Progress = Callable[[float, float | None], None]
_OWN_FORMATS = ("memthru", "markdown")


class Intake:
    """Made only if every file can be read to its end, so a broken one stores nothing."""

    def __init__(
        self,
        brought: Sequence[Path | File],
        options: ImportOptions,
        report: Report,
        stack: ExitStack,
        progress: Progress,
    ) -> None:
        self._options = replace(options, encoding=options.encoding and encodings.named(options.encoding))
        self._report, self._progress = report, progress
        self._found: list[Recognised] = []
        self.elsewhere: dict[Space, list[Note]] = {}
        """Once `notes` has been read to its end, those that belong in other spaces."""
        for one in brought:
            name, files = (one.name, [one]) if isinstance(one, File) else (str(one), sources.from_path(one))
            if len(files) == 1 and files[0].size > options.max_bytes:
                raise sources.too_large(name, options.max_bytes)
            self._found += detect(name, files, self._options, report, stack)
        self._size, self._read = sum(found.file.size for found in self._found), 0
        if self._size > options.max_bytes:
            raise sources.too_large("this", options.max_bytes)
        report.formats = list(dict.fromkeys(found.format for found in self._found))
        for found in self._found:
            found.file.on_read = self._count
            self._check(found)

    def notes(self, fingerprints: Fingerprints) -> Iterator[Note]:
        for found in self._found:
            if found.file.guessed:
                self._report.warn(
                    f"{found.file.name} is not Unicode and was read as {found.file.encoding};"
                    " if its letters look wrong, name its encoding with --encoding"
                )
            reading = Reading(found.file.name, self._options, self._report, found.times)
            yield from marked(found.read(reading), fingerprints, distinct=found.format in _OWN_FORMATS)
            for space, notes in reading.elsewhere.items():
                self.elsewhere.setdefault(space, []).extend(marked(notes, fingerprints, distinct=False))

    def _check(self, found: Recognised) -> None:
        reading, limit = (
            Reading(found.file.name, self._options, Report(), found.times),
            self._options.max_note_bytes,
        )

        def every_note() -> Iterator[Note]:
            yield from found.read(reading)
            yield from (note for notes in reading.elsewhere.values() for note in notes)

        for note in every_note():
            written = note.kind != "message" and found.format not in _OWN_FORMATS
            if written and len(note.text.encode(errors="replace")) > limit:
                raise TooLarge(
                    f"{reading.place}: a note is over {limit:,} bytes; raise MEMTHRU_MAX_NOTE_BYTES"
                )
        found.times.settle()

    def _count(self, read: int) -> None:
        self._read += read
        self._progress(self._read, 2 * self._size)
