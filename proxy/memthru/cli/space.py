"""`memthru status`, `flush`, `retry`, `policy` and `link`: about one space."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from memthru.cli.options import Options
from memthru.cli.output import progress, table, warn
from memthru.notes import iso

if TYPE_CHECKING:
    from memthru.memory.health import Status


def status(options: Options) -> None:
    """Show the jobs, the caps and the warnings of a space, or with no user named, of all."""
    with options.open() as memory:
        one = options.user or options.persona or options.shared
        found = memory.space(options.space).status() if one else memory.health.status(options.tenant)
    _show_status(options, found)


def flush(options: Options) -> None:
    """Run a space's jobs now. Those that need a client's key are left to the server that holds it."""
    with options.open() as memory, progress("Working"):
        here = memory.space(options.space)
        memory.complete(here.jobs.flush())
        found = here.status()
    _show_status(options, found)


def retry(options: Options) -> None:
    """Queue a space's failed jobs again."""
    with options.here() as here:
        count = here.jobs.retry()
    options.show({"retried": count}, f"Jobs queued again: {count}")


def policy(
    options: Options,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="A policy, or default.")] = None,
    depth: Annotated[str | None, typer.Option(metavar="DIAL", help="light, normal, deep or default.")] = None,
    initiative: Annotated[
        str | None, typer.Option(metavar="DIAL", help="reserved, normal, forward or default.")
    ] = None,
) -> None:
    """Show or choose a space's policy and its two dials."""
    with options.here() as here:
        changed = name or depth or initiative
        chosen = asdict(here.choices.set(name, depth, initiative) if changed else here.choices.get())
    rows = [(dial, chosen[dial]) for dial in ("policy", "depth", "initiative", "paused")]
    options.show(chosen, table(("SETTING", "VALUE"), rows))


def link(
    options: Options,
    seconds: Annotated[
        int, typer.Option(min=1, max=3600, metavar="N", help="How long it can wait to be opened.")
    ] = 300,
) -> None:
    """Make a link that opens a user's memory in the panel, once and without a key."""
    from memthru.cli.wrap.rendezvous import Rendezvous
    from memthru.memory.keys import OWNER

    with options.open() as memory:
        path, expires = memory.sessions.make_link(OWNER, options.space, bool(options.persona), seconds)
        server = Rendezvous(memory.settings.data).address()
    url = server and server.url + path
    options.show({"url": url, "path": path, "expires_at": iso(expires)}, url or path)
    if not url and not options.json:
        warn("no server was found in the data folder; put your server's address before this path")


def _show_status(options: Options, found: "Status") -> None:
    """Without the embedder's state, which is each process's own."""
    shown = {name: value for name, value in asdict(found).items() if name != "embedder"}
    rows = [
        (name, ", ".join(f"{count:,} {state}" for state, count in shown[name].items()))
        for name in ("jobs", "tokens")
    ]
    rows += [
        (name, f"{cap.used:,} of {cap.limit:,}" if cap.limit else f"{cap.used:,}")
        for name, cap in found.caps.items()
    ]
    options.show(shown, table(("WHAT", "STATE"), rows + [("warning", line) for line in found.warnings]))
