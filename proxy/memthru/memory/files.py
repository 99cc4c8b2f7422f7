"""Files in and out of a space."""

import asyncio
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Literal

from memthru.errors import BadRequest, Forbidden
from memthru.files import export, markdown
from memthru.files.folders import write_privately
from memthru.files.importer import Import, undo
from memthru.files.intake import Intake, Progress
from memthru.files.reader import ImportOptions, Report
from memthru.files.restore import Restore
from memthru.files.sources import File
from memthru.files.times import DateOrder
from memthru.fingerprints import Fingerprints
from memthru.forget.guard import Guards
from memthru.jobs.worker import Live, Worker
from memthru.memory.choices import PolicyOf
from memthru.memory.notes import Pins
from memthru.notes import Space
from memthru.policy import Policy
from memthru.policy.model import ForgetPolicy
from memthru.save.followups import queue_followups
from memthru.save.limits import Quota, with_estimate
from memthru.save.models import Borrowed, Models
from memthru.settings import Settings
from memthru.store import imports, jobs, notes, spaces
from memthru.store.database import Database, batches
from memthru.store.facts import EXTRACT

ExportFormat = Literal["jsonl", "markdown"]


@dataclass(frozen=True)
class Files:
    _space: Space
    _db: Database
    _settings: Settings
    _fingerprints: Fingerprints
    _policy_of: PolicyOf
    _guards: Guards
    _models: Models
    _worker: Worker

    @property
    def can_extract(self) -> bool:
        """Whether a model is set that an import could ask for facts."""
        with suppress(BadRequest):
            return bool(self._models.configured())
        return False

    def scratch(self) -> IO[bytes]:
        """A file to hold an upload. It has no name from the start, so not even a crash leaves it behind."""
        return tempfile.SpooledTemporaryFile(2**20, dir=str(self._settings.data))

    def import_(
        self,
        brought: Sequence[Path | File],
        *,
        dry_run: bool = False,
        extract: bool = False,
        restore: bool = False,
        dates: DateOrder | None = None,
        encoding: str | None = None,
        from_user: str | None = None,
        each_user: bool = False,
        personas: bool = True,
        progress: Progress = lambda _done, _total: None,
    ) -> Report:
        """Import all of it or none of it. `files.sources.from_stream` makes a `File` of an upload."""
        if each_user and (self._space.as_user or self._space.is_shared):
            raise Forbidden("only a tenant's or the admin key can import for each user", param="each_user")
        if each_user and from_user:
            raise BadRequest("give --from-user or --each-user, not both", param="each_user")
        settings, policy = self._settings, self._policy_of(self._space)
        borrowed = replace(self._models.configured(), exempt=not self._space.as_user) if extract else None
        options = ImportOptions(
            self._space,
            settings.zone,
            dates,
            encoding,
            from_user,
            each_user,
            personas,
            settings.max_import_bytes,
            settings.max_record_bytes,
            settings.max_id_length,
            settings.max_note_bytes,
        )
        report, pace = Report(dry_run=dry_run), _Pace(self._worker.live)
        said: list[str] = []

        def advance(done: float, total: float | None) -> None:
            pace.pause()
            progress(done, total)

        with ExitStack() as stack:
            intake = Intake(brought, options, report, stack, advance)
            incoming = intake.notes(self._fingerprints)
            job = self._import_into(self._space, report, pace, restore)
            if borrowed:
                incoming, job.on_said = with_estimate(incoming, report.warn), said.append
            job.run(incoming)
        for space, theirs in intake.elsewhere.items():
            before = report.added
            self._import_into(space, report, pace, restore).run(theirs)
            report.spaces[str(space)] = report.added - before
            report.id = None
        if dry_run:
            return report
        if borrowed:
            self._queue_extraction(policy, borrowed, said)
        with self._db.read() as conn:
            for warning in Pins.of(notes.pins(conn, self._space), policy).warnings:
                report.warn(warning)
        return report

    def _import_into(self, space: Space, report: Report, pace: "_Pace", restore: bool) -> Import:
        policy, quota = self._policy_of(space), Quota(self._settings)
        job = Import(self._db, self._guards, space, policy, report, pace.pause, quota=quota)
        if restore:
            with self._db.read() as conn:
                job.restore = Restore(self._guards.of(spaces.state(conn, space), conn))
        return job

    def recent_imports(self) -> list[imports.Finished]:
        """Those that can still be undone, newest first."""
        with self._db.read() as conn:
            return imports.undoable(conn, self._space)

    def undo_import(self, import_id: str) -> int:
        """Remove what a recent import added, by the id in its report. Returns how many notes went."""
        return undo(self._db, self._space, import_id)

    async def extract_now(self, report: Report, progress: Progress) -> None:
        """Work off the extraction that an import queued, for a command that may have no server beside it."""

        def unfinished() -> list[jobs.Job]:
            with self._db.read() as conn:
                return [
                    job
                    for job in jobs.listed(conn, self._space)
                    if job.kind == EXTRACT and not job.credential
                ]

        total = len(await asyncio.to_thread(unfinished))
        flush = asyncio.create_task(self._worker.flush(self._space))
        while not (await asyncio.wait([flush], timeout=0.5))[0]:
            progress(total - len(await asyncio.to_thread(unfinished)), total)
        flush.result()
        if errors := [job.error for job in await asyncio.to_thread(unfinished) if job.error]:
            report.warn(
                f"extraction failed in {len(errors)} conversations, and a server will retry: {errors[0]}"
            )

    def export(self, format: ExportFormat = "jsonl") -> Iterator[bytes]:
        """The file's bytes, in pieces. Markdown is a zip."""
        if format == "markdown":
            return export.as_zip(self._db, self._space, self._settings.zone)
        return export.as_jsonl(self._db, self._space)

    def export_to(self, format: ExportFormat, path: Path) -> None:
        """Markdown becomes a folder, unless the path ends in .zip."""
        if format == "jsonl" or path.suffix.lower() == ".zip":
            if path.is_dir():
                raise BadRequest(f"{path} is a folder; name a file")
            if path.exists() and not path.is_file():
                with path.open("wb") as pipe:
                    pipe.writelines(self.export(format))
            else:
                write_privately(path, self.export(format))
            return
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise BadRequest(f"{path} is in use; name a new folder, or keep one up to date with memthru sync")
        for name, page in export.as_markdown(self._db, self._space, self._settings.zone):
            write_privately(path / name, [markdown.written(page).encode()])

    def _queue_extraction(self, policy: Policy, borrowed: Borrowed, said: Sequence[str]) -> None:
        """Messages from an earlier import count too, unless they have given a fact already."""
        # A request to forget, in an old chat with another assistant, was not made to memthru.
        extracting = policy.facts.model_copy(update={"extract": True})
        asked = policy.model_copy(update={"facts": extracting, "forget": ForgetPolicy(plain=False)})
        for ids in batches(said, 200):
            with self._db.write(self._space) as change:
                made = [
                    note for note in notes.derived_from(change.conn, self._space, ids) if note.kind == "fact"
                ]
                waiting = set(ids).difference(*(fact.derived_from for fact in made))
                messages = list(notes.get(change.conn, self._space, waiting).values())
                queue_followups(change, asked, borrowed, "", messages, fill=0)


class _Pace:
    """An import in a server's thread holds the interpreter, which a chat needs back dozens of times."""

    _SLICE = 0.001
    _LONGEST_WAIT = 0.05

    def __init__(self, live: Live) -> None:
        self._live = live
        self._rested = time.monotonic()

    def pause(self) -> None:
        began = time.monotonic()
        if began - self._rested < self._SLICE:
            return
        time.sleep(0)
        while self._live.requests and time.monotonic() - began < self._LONGEST_WAIT:
            time.sleep(self._SLICE)
        self._rested = time.monotonic()
