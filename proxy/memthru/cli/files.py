"""`memthru import`, `export` and `sync`."""

import shutil
import signal
import sys
import threading
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Literal

import typer

from memthru.cli.options import Options
from memthru.cli.output import progress, warn
from memthru.errors import BadRequest, MemthruError

if TYPE_CHECKING:
    from memthru.files.reader import Report
    from memthru.files.sources import File
    from memthru.memory import Handle
    from memthru.memory.sync import Synced
    from memthru.notes import Space

_POLL = 0.5


def import_files(
    options: Options,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH...", help="Files, folders or zips; - is stdin.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report what would be added.")] = False,
    extract: Annotated[
        bool,
        typer.Option("--extract", help="Also extract facts, with billed calls to MEMTHRU_EXTRACT_MODEL."),
    ] = False,
    restore: Annotated[
        bool, typer.Option("--restore", help="Import what was forgotten earlier too.")
    ] = False,
    dates: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option("--dates", help="How to read a date such as 01/02/2024.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option("--encoding", metavar="NAME", help="For files that are not Unicode.")
    ] = None,
    from_user: Annotated[
        str | None, typer.Option("--from-user", metavar="ID", help="Whose memories to take from a mem0 file.")
    ] = None,
    each_user: Annotated[
        bool, typer.Option("--each-user", help="Put each user of a mem0 file into their own space.")
    ] = False,
    undo: Annotated[
        str | None, typer.Option("--undo", metavar="ID", help="Instead, remove what that import added.")
    ] = None,
) -> None:
    """Import chats, lorebooks, documents or an export. A broken file or a second run adds nothing."""
    if undo and not (paths or dry_run):
        with options.here() as here:
            removed = here.files.undo_import(undo)
        options.show({"removed": removed}, f"Removed {removed:,} imported notes from {options.space}.")
        return
    if undo or not paths:
        raise typer.BadParameter("name the files to import, or give --undo alone", param_hint="PATH...")
    with options.open() as memory, ExitStack() as stack:
        files = memory.space(options.space).files
        # Stopped by a signal, the import still takes back what it has written.
        _on_termination(stack, signal.default_int_handler)
        brought = [
            _stdin(stack.enter_context(files.scratch())) if str(path) == "-" else path for path in paths
        ]
        with progress("importing") as advance:
            report = files.import_(
                brought,
                dry_run=dry_run,
                extract=extract,
                restore=restore,
                dates=dates,
                encoding=encoding,
                from_user=from_user,
                each_user=each_user,
                progress=advance,
            )
        if extract and not dry_run:
            with progress("extracting facts") as advance:
                memory.complete(files.extract_now(report, advance))
    options.show(report.public(), _imported(report, options.space))
    for warning in () if options.json else report.warnings:
        warn(warning)


def export(
    options: Options,
    path: Annotated[
        Path | None, typer.Argument(metavar="[PATH]", help="Where to write; else stdout.")
    ] = None,
    format: Annotated[
        Literal["jsonl", "markdown"], typer.Option("--format", help="Markdown is a folder, or a zip.")
    ] = "jsonl",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="PATH", help="The same as PATH.")
    ] = None,
) -> None:
    """Write a space as JSON Lines that import back whole, or as Markdown."""
    path = path or output
    with options.here() as here:
        if held := here.reviews.hidden():
            warn(f"{held} notes are hidden by a held forget, and are left out; see `memthru review`")
        if path and str(path) != "-":
            here.files.export_to(format, path)
            options.show({"format": format, "path": str(path)}, f"Wrote {options.space} to {path}.")
        elif format == "markdown" and sys.stdout.isatty():
            raise BadRequest("Markdown is several files; name a new folder, or a file that ends in .zip")
        else:
            sys.stdout.buffer.writelines(here.files.export(format))
            sys.stdout.buffer.flush()


def sync(
    options: Options,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Made if it is not there.")],
    watch: Annotated[bool, typer.Option("--watch", help="Go on syncing until stopped.")] = False,
    confirm: Annotated[
        bool,
        typer.Option("--confirm", "--yes", help="Forget the notes of files that are missing or emptied."),
    ] = False,
    restore: Annotated[bool, typer.Option("--restore", help="Write such files again instead.")] = False,
    stop: Annotated[bool, typer.Option("--stop", help="Leave the folder alone from now on.")] = False,
) -> None:
    """Keep a folder of Markdown in step with a space, both ways. A removed line is forgotten."""
    if (confirm and restore) or (stop and (watch or confirm or restore)):
        raise BadRequest("give only one of --confirm, --restore and --stop, and no --watch with --stop")
    with options.here() as here:
        if stop:
            here.folders.stop(folder)
            options.show(
                {"stopped": str(folder)}, f"{folder} is no longer synced; forgets will not reach it."
            )
            return
        done = here.folders.sync(folder, "erase" if confirm else "restore" if restore else "keep")
        _show_synced(options, folder, done)
        if watch:
            _watch(options, here, folder, done)
        elif done.problems:
            raise typer.Exit(1)


def _watch(options: Options, here: "Handle", folder: Path, last: "Synced") -> None:

    stopped, fault = threading.Event(), ""
    with ExitStack() as stack:
        _on_termination(stack, lambda *_: stopped.set())
        try:
            for outcome in here.folders.watch(folder, stopped, _POLL):
                if isinstance(outcome, MemthruError):
                    if outcome.message != fault:
                        warn(outcome.message)
                    fault = outcome.message
                    continue
                if outcome.changed or (outcome.unconfirmed, outcome.problems) != (
                    last.unconfirmed,
                    last.problems,
                ):
                    _show_synced(options, folder, outcome)
                last, fault = outcome, ""
        except KeyboardInterrupt:
            pass


def _on_termination(stack: ExitStack, handler: "signal._HANDLER") -> None:
    if threading.current_thread() is threading.main_thread():
        stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, handler))


def _stdin(copy: IO[bytes]) -> "File":
    from memthru.files.sources import from_stream

    shutil.copyfileobj(sys.stdin.buffer, copy)
    return from_stream("stdin", copy)


def _imported(report: "Report", space: "Space") -> str:
    kinds = ", ".join(f"{kind}: {count:,}" for kind, count in report.kinds.items())
    verb, noun = "Would add" if report.dry_run else "Added", "note" if report.added == 1 else "notes"
    lines = [f"{verb} {report.added:,} {noun} to {space} from {', '.join(report.formats)}"]
    lines[0] += f" ({kinds})." if kinds else "."
    lines += [f"Of those, {count:,} belong to {other}." for other, count in report.spaces.items()]
    for reason, count in report.skipped.items():
        place = report.first_places[reason]
        lines.append(f"Skipped {count:,}: {reason}" + (f" (first: {place})" if place else ""))
    if report.id:
        lines.append(f"To take it back: --undo {report.id}")
    return "\n".join(lines)


def _show_synced(options: Options, folder: Path, done: "Synced") -> None:
    counts = f"{done.added} added, {done.edited} edited, {done.forgotten} forgotten"
    options.show(asdict(done), f"Synced {folder}: {counts}; {done.files_written} files written.")
    for line in (*(f"conflict: {conflict}" for conflict in done.conflicts), *done.problems, *done.warnings):
        warn(line)
    for name, count in done.unconfirmed.items():
        warn(
            f"{name} is missing or emptied, and nothing was erased; --confirm forgets its {count} notes,"
            " and --restore writes it again"
        )
