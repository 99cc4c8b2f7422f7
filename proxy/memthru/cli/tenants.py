"""`memthru users`, `shared`, `tenant` and `usage`."""

from datetime import datetime
from typing import Annotated, Any

import typer

from memthru.cli.options import Options
from memthru.cli.output import progress, table, warn
from memthru.errors import BadRequest

Limit = Annotated[int, typer.Option(min=1, max=10**6, metavar="N", help="How many.")]
Cursor = Annotated[str | None, typer.Option(metavar="NEXT", help="Go on from an earlier page.")]
Yes = Annotated[bool, typer.Option("--yes", "--confirm", "-y", help="Do not ask first.")]
_DAY = ["%Y-%m-%d"]


def list_users(
    options: Options,
    containing: Annotated[
        str, typer.Option("--containing", "-q", metavar="TEXT", help="Part of a name.")
    ] = "",
    limit: Limit = 100,
    cursor: Cursor = None,
) -> None:
    """List users and their personas, in every tenant unless one is named."""
    with options.open() as memory:
        page = memory.tenant(options.tenant).users(containing, limit, cursor)
    rows = [
        (user["tenant"], user["user"], one["persona"], one["notes"], one["bytes"], one["last_active"][:10])
        for user in page["users"]
        for one in user["personas"]
    ]
    head = ("TENANT", "USER", "PERSONA", "NOTES", "BYTES", "ACTIVE")
    _show_page(options, page, table(head, rows) if rows else "No users; a first chat or note makes one.")


def delete_user(
    options: Options,
    name: Annotated[str, typer.Argument(metavar="USER", help="Whom to delete.")],
    yes: Yes = False,
) -> None:
    """Erase all of a user's personas, their keys and their name."""
    _confirm(options, f"everything about the user {name!r}", yes)
    with options.open() as memory, progress("Erasing"):
        receipt = memory.tenant(options.tenant).delete_user(name)
    _show_deleted(options, name, receipt)


def list_shared(options: Options) -> None:
    """List shared memories. Writing with --shared NAME makes one."""
    with options.open() as memory:
        found = memory.tenant(options.tenant).shared()
    listed = table(("TENANT", "NAME", "NOTES", "BYTES"), [tuple(one.values()) for one in found])
    options.show({"shared": found}, listed if found else "None; try memthru import --shared NAME FILE.")


def delete_shared(
    options: Options,
    name: Annotated[str, typer.Argument(metavar="NAME", help="Which one.")],
    yes: Yes = False,
) -> None:
    """Erase a shared memory."""
    _confirm(options, f"the shared memory {name!r}", yes)
    with options.open() as memory, progress("Erasing"):
        receipt = memory.tenant(options.tenant).delete_shared(name)
    _show_deleted(options, name, receipt)


def show_tenant(options: Options) -> None:
    """Show the defaults of a tenant's users."""
    with options.open() as memory:
        _show_defaults(options, memory.tenant(options.tenant).defaults())


def set_tenant(
    options: Options,
    policy: Annotated[str | None, typer.Option(metavar="NAME", help="A policy's name, or default.")] = None,
    reads: Annotated[
        str | None, typer.Option("--with", metavar="NAMES", help="Shared memories that chats read, or none.")
    ] = None,
    extract_instructions: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Added to the extractor's prompt.")
    ] = None,
    extract_tokens_per_day: Annotated[
        int | None, typer.Option(metavar="N", help="A lower allowance; 0 leaves it to the installation.")
    ] = None,
    max_user_mb: Annotated[
        float | None, typer.Option(metavar="N", help="A lower limit; 0 leaves it to the installation.")
    ] = None,
) -> None:
    """Change the defaults of a tenant's users."""
    flags = {"policy": policy, "with": reads, "extract_instructions": extract_instructions}
    limits = {"extract_tokens_per_day": extract_tokens_per_day, "max_user_mb": max_user_mb}
    given = {name: value for name, value in (flags | limits).items() if value is not None}
    if not given:
        raise BadRequest("nothing to change; see memthru tenant set --help")
    with options.open() as memory:
        _show_defaults(options, memory.tenant(options.tenant).set_defaults(given))


def usage(
    options: Options,
    since: Annotated[
        datetime | None, typer.Option(formats=_DAY, metavar="DAY", help="The first day.")
    ] = None,
    until: Annotated[datetime | None, typer.Option(formats=_DAY, metavar="DAY", help="The last day.")] = None,
    limit: Limit = 1000,
    cursor: Cursor = None,
) -> None:
    """Show requests, tokens and memthru's own model calls, by day and user, for the last thirty days."""
    first, last = (day and day.date() for day in (since, until))
    with options.open() as memory:
        page = memory.tenant(options.tenant).usage(first, last, options.user, limit, cursor)
    rows = [
        (
            *(one[name] for name in ("day", "tenant", "user", "requests", "tokens_sent", "tokens_saved")),
            "; ".join(
                "{model}: {calls}, {tokens_in} in, {tokens_out} out".format_map(call) for call in one["calls"]
            ),
        )
        for one in page["usage"]
    ]
    head = ("DAY", "TENANT", "USER", "REQUESTS", "SENT", "SAVED", "OWN CALLS")
    _show_page(options, page, table(head, rows) if rows else "Nothing was used on those days.")


def _confirm(options: Options, what: str, yes: bool) -> None:
    if options.user or options.persona or options.shared:
        raise BadRequest("this deletes all that has the name, so it takes no --user, --persona or --shared")
    if not yes:
        typer.confirm(f"Erase {what} for good?", abort=True, err=True)


def _show_page(options: Options, page: dict[str, Any], text: str) -> None:
    options.show(page, text)
    if page["next"] and not options.json:
        warn(f"there are more; raise --limit or add --cursor={page['next']}")


def _show_deleted(options: Options, name: str, receipt: dict[str, Any]) -> None:
    counts = ", ".join(f"{store} {count}" for store, count in receipt["erased"].items() if count)
    beyond = (f"Out of reach: {line}" for line in receipt["out_of_reach"])
    options.show(receipt, "\n".join([f"Deleted {name}: {counts or 'it held nothing'}.", *beyond]))


def _show_defaults(options: Options, defaults: dict[str, Any]) -> None:
    shown = defaults | {"with": ",".join(defaults["with"])}
    rows = [(name, value or "-") for name, value in shown.items() if name not in ("policies", "installation")]
    options.show(defaults, table(("SETTING", "VALUE"), rows))
