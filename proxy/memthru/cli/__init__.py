"""The `memthru` command. Command modules import what is heavy inside their commands, to start fast."""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, NamedTuple, NoReturn

import typer

from memthru import __version__
from memthru.cli import (
    consolidate,
    demo,
    evaluate,
    files,
    forget,
    keys,
    notes,
    operations,
    profile,
    review,
    serve,
    space,
    tenants,
    why,
)
from memthru.cli.options import with_options
from memthru.cli.output import say, warn
from memthru.cli.wrap.command import wrap
from memthru.errors import MemthruError


class Group(NamedTuple):
    """A command with commands of its own. Named alone, it shows its help."""

    about: str
    commands: Mapping[str, Callable[..., None]]


COMMANDS: dict[str, Callable[..., None] | Group] = {
    "serve": serve.serve,
    "wrap": wrap,
    "demo": demo.demo,
    "profile": profile.profile,
    "why": why.why,
    "status": space.status,
    "flush": space.flush,
    "retry": space.retry,
    "policy": space.policy,
    "link": space.link,
    "forget": forget.forget,
    "pause": forget.pause,
    "resume": forget.resume,
    "audit": forget.audit,
    "scrub": forget.scrub,
    "review": review.review,
    "consolidate": consolidate.consolidate,
    "import": files.import_files,
    "export": files.export,
    "sync": files.sync,
    "eval": evaluate.evaluate,
    "migrate": operations.migrate,
    "backup": operations.backup,
    "restore": operations.restore,
    "ledger": Group(
        "Export the record of forgets, or apply it after a restore.",
        {"export": operations.export_ledger, "apply": operations.apply_ledger},
    ),
    "move": operations.move,
    "download": operations.download,
    "doctor": operations.doctor,
    "notes": Group("Read and change a space's notes.", notes.COMMANDS),
    "keys": Group("Make, list and revoke access keys.", keys.COMMANDS),
    "users": Group("List and delete users.", {"list": tenants.list_users, "delete": tenants.delete_user}),
    "shared": Group(
        "List and delete shared memories.", {"list": tenants.list_shared, "delete": tenants.delete_shared}
    ),
    "tenant": Group(
        "Show and change a tenant's defaults.", {"show": tenants.show_tenant, "set": tenants.set_tenant}
    ),
    "usage": tenants.usage,
}


def create_cli() -> typer.Typer:
    return _typer(COMMANDS, _root, name="memthru")


def _typer(
    commands: Mapping[str, Callable[..., None] | Group],
    alone: Callable[..., None],
    name: str,
    about: str | None = None,
) -> typer.Typer:
    app = typer.Typer(name=name, help=about, add_completion=False, rich_markup_mode=None)
    app.callback(invoke_without_command=True)(alone)
    for word, command in commands.items():
        if isinstance(command, Group):
            app.add_typer(_typer(command.commands, _help, word, command.about))
        else:
            # Left to itself, the list of commands cuts each description off at the line's end.
            summary = (inspect.getdoc(command) or "").partition("\n")[0]
            # What follows a wrapped program's name is that program's own.
            parsing = {"allow_interspersed_args": command is not wrap}
            app.command(word, short_help=summary, context_settings=parsing)(with_options(command))
    return app


def _help(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        say(context.get_help())


def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """An OpenAI-compatible memory proxy: change base_url and the model remembers."""
    if context.invoked_subcommand is None:
        typer.echo(f"memthru {__version__}" if version else context.get_help())


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command and give its exit code. A mistake is one line on stderr."""
    try:
        code = typer.main.get_command(create_cli()).main(arguments, "memthru", standalone_mode=False)
    except MemthruError as error:
        return _fail(error.message)
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "memthru"
        return _fail(f"{error.format_message().rstrip('.')}; see {command} --help", error.exit_code)
    except typer.Abort:
        return _fail("stopped before it was confirmed")
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    return code if isinstance(code, int) else 0


def _fail(message: str, code: int = 1) -> int:
    warn(message)
    return code


def main() -> NoReturn:
    sys.exit(run())
