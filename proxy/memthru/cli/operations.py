"""`memthru migrate`, `backup`, `restore`, `ledger`, `move`, `download` and `doctor`: about a whole installation."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from memthru.cli.options import Options
from memthru.cli.output import progress, say, say_json, warn
from memthru.cli.serve import Policy, Upstream, Window
from memthru.errors import BadRequest, BadSetting


def migrate(options: Options) -> None:
    """Bring the database to this version's schema. Starting memthru does this too."""
    from memthru.memory import backups

    before, after = backups.upgrade(options.settings())
    done = f"Migrated from schema {before} to {after}." if before else f"Made the tables of schema {after}."
    options.show({"from": before, "to": after}, f"Already at schema {after}." if before == after else done)


def backup(
    options: Options, folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")]
) -> None:
    """Copy a SQLite store and its secret, while the server runs."""
    from memthru.memory import backups

    settings = _whole(options).settings()
    with progress("Backing up"):
        made = backups.back_up(settings, folder)
    options.show(
        {"path": str(made.folder), "bytes": made.bytes},
        f"Backed up {made.bytes / 1e6:,.1f} MB to {made.folder}.\n"
        "It holds the secret, so keep it private. A later forget does not reach it.",
    )


def restore(
    options: Options,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that backup made.")],
    ledger: Annotated[
        Path | None,
        typer.Option("--ledger", metavar="FILE", help="Apply the forgets that came after the backup."),
    ] = None,
) -> None:
    """Check a backup and copy it into an empty data folder."""
    from memthru.memory import backups
    from memthru.web.server import only_server

    settings = _whole(options).settings()
    with only_server(settings), progress("Restoring"):
        made = backups.restore(settings, folder, ledger)
    without = (
        "Forgets and key revocations that came after the backup are undone until `memthru ledger apply FILE`."
    )
    options.show(
        {"path": str(made.folder), "bytes": made.bytes, "applied": made.applied},
        f"Restored {made.bytes / 1e6:,.1f} MB to {made.folder}.\n"
        + (without if made.applied is None else _applied(made.applied)),
    )


def export_ledger(options: Options, path: Annotated[Path, typer.Argument(metavar="FILE")]) -> None:
    """Write all forgets, lifts and key revocations, as ids and keyed hashes."""
    from memthru.memory import ledger

    with _existing(options).open() as memory:
        count = ledger.export(memory, path)
    options.show({"path": str(path), "entries": count}, f"Wrote {count:,} entries to {path}.")


def apply_ledger(options: Options, path: Annotated[Path, typer.Argument(metavar="FILE")]) -> None:
    """Repeat in a restored store those of a ledger's entries that it lacks."""
    from memthru.memory import ledger

    with _existing(options).open() as memory, progress("Applying"):
        applied = ledger.apply_file(memory, path)
    options.show({"applied": applied}, _applied(applied))


def _existing(options: Options) -> Options:
    from memthru.memory import backups

    if not (settings := _whole(options).settings()).database_url:
        backups.require_store(settings.data)
    return options


def _applied(counts: Mapping[str, int]) -> str:
    listed = ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)
    return f"Applied the ledger: {listed}." if listed else "The ledger has nothing that this store lacks."


def move(options: Options) -> None:
    """Copy the SQLite store into the empty PostgreSQL database in MEMTHRU_DATABASE_URL."""
    from memthru.memory import backups
    from memthru.memory.data_folder import SECRET_FILE
    from memthru.web.server import only_server

    settings = _whole(options).settings()
    backups.require_store(settings.data)
    # A server that went on would take turns and forgets which the copy lacks.
    with (
        only_server(settings.model_copy(update={"database_url": None, "embedder_download": True})),
        progress("Moving") as report,
    ):
        rows = backups.move_to_postgres(settings, report)
    secret = "as it is now" if settings.secret else f"set to what {settings.data / SECRET_FILE} holds"
    options.show(
        {"rows": rows},
        f"Copied {rows['notes']:,} notes in {rows['spaces']:,} spaces. Serve with MEMTHRU_SECRET {secret}.\n"
        f"Then delete {settings.data}: a forget no longer reaches it.",
    )


def download(options: Options) -> None:
    """Fetch the embedders into the hub's cache, for an image or a machine that will be offline."""
    from tempfile import TemporaryDirectory

    from memthru.memory import open_memory

    settings = options.settings(log_level="error")
    with TemporaryDirectory() as scratch:
        apart = settings.model_copy(update={"data": Path(scratch), "database_url": None})
        with open_memory(apart) as memory:
            problem, state = memory.health.load_embedder(), memory.health.embedder
    if problem:
        raise BadSetting(f"{problem}; check MEMTHRU_EMBEDDER and the network")
    options.show({"embedder": settings.embedder, "state": state}, f"Embedder {settings.embedder}: {state}.")


def _whole(options: Options) -> Options:
    if options.named:
        raise BadRequest(
            "this copies every space, so it takes no --tenant, --user, --persona or --shared; see memthru export"
        )
    return options


def doctor(
    options: Options,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model that your app asks for.")
    ] = None,
    upstream: Upstream = None,
    window: Window = None,
    policy: Policy = None,
) -> None:
    """Check the store, the embedder, the upstream, the extractor and the budget, and say how to fix each.

    It lists each upstream's models, and makes one small call to the extract model if one is set or --model
    is given. It exits with 1 if a check fails.
    """
    settings = options.settings(upstream=upstream, window=window, policy=policy, log_level="error")
    from memthru.memory.doctor import examine

    checks = []
    for check in examine(settings, options.space, model):
        checks.append(check)
        if not options.json:
            say(f"{check.state:<4}  {check.name:<9}  {check.found}")
            if check.fix:
                say(f"{'':17}fix: {check.fix}")
    failed = dict.fromkeys(check.name for check in checks if check.state == "fail")
    if options.json:
        say_json({"ok": not failed, "checks": list(map(asdict, checks))})
    if failed:
        warn(f"failed: {', '.join(failed)}; each check names its fix")
        raise typer.Exit(1)
