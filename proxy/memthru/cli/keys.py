"""`memthru keys`."""

from collections.abc import Callable
from typing import Annotated

import typer

from memthru.cli.options import Options
from memthru.cli.output import table, warn
from memthru.errors import BadRequest
from memthru.notes import DEFAULT


def create(
    options: Options,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="What it is for.")] = None,
    rate_limit: Annotated[
        int | None, typer.Option(min=0, max=10**9, metavar="N", help="Requests a minute; 0 is no limit.")
    ] = None,
    grants: Annotated[
        str, typer.Option("--with", metavar="NAMES", help="Shared memories that a user's key may read.")
    ] = "",
) -> None:
    """Make a key for a tenant, or with --user for one user. It is shown once.

    From the first key on, the server needs a key for every request.
    """
    from memthru.memory import keys

    if options.shared:
        raise BadRequest("a key is for a tenant or a user; --with lets a user's key read a shared memory")
    if options.persona:
        raise BadRequest("a key opens all of a user's personas; leave out --persona")
    with options.open() as memory:
        key, secret = memory.keys.create(options.tenant or DEFAULT, options.user, name, rate_limit, grants)
    options.show(keys.public(key) | {"key": secret}, secret)
    if not options.json:
        opens = (
            f"{key.tenant}/{key.user}" if key.user else f"every user of {key.tenant}, named in X-Memory-User"
        )
        warn(f"key {key.id} opens {opens}. Keep it now: only its hash is stored.")


def list_keys(options: Options) -> None:
    """List the keys that were made here, without their secrets."""
    from memthru.memory import keys

    with options.open() as memory:
        found = list(map(keys.public, memory.keys.listed(options.tenant, options.user)))
        configured = len(memory.keys.configured())
    rows = [
        (
            key["id"],
            key["tenant"],
            key["user"] or "(all)",
            "default" if key["rate_limit"] is None else key["rate_limit"] or "none",
            key["created"][:10],
            "revoked" if key["revoked"] else "live",
            ",".join(key["with"]) or "-",
            key["name"] or "",
        )
        for key in found
    ]
    head = ("ID", "TENANT", "USER", "LIMIT", "CREATED", "STATE", "WITH", "NAME")
    options.show({"keys": found}, table(head, rows) if rows else "No keys; `memthru keys create` makes one.")
    if configured and not options.json:
        warn(f"the settings hold {configured} more, in MEMTHRU_KEYS and MEMTHRU_ADMIN_KEY")


def revoke(
    options: Options,
    key: Annotated[str, typer.Argument(metavar="KEY", help="A key's id, or the key itself.")],
    delete: Annotated[
        bool, typer.Option("--delete", help="Also drop its record. With no key left, a restart needs none.")
    ] = False,
) -> None:
    """Revoke a key. When this returns, every server refuses it."""
    from memthru.memory import keys

    with options.open() as memory:
        revoked = memory.keys.revoke(key, delete, options.tenant)
    options.show(keys.public(revoked), f"Revoked {revoked.id}.")


COMMANDS: dict[str, Callable[..., None]] = {"create": create, "list": list_keys, "revoke": revoke}
