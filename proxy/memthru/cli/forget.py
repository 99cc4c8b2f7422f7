"""`memthru forget`, `pause`, `resume`, `audit` and `scrub`."""

import sys
from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from memthru.cli.options import Options, flags_for
from memthru.cli.output import progress, table
from memthru.errors import BadRequest

if TYPE_CHECKING:
    from memthru.memory.forgets import Audit, Receipt

_FROM_STDIN = "- reads it from standard input, which keeps it out of the shell's history."
_ROWS_SHOWN = 50


def forget(
    options: Options,
    words: Annotated[str | None, typer.Argument(metavar="[VALUE]", help=f"The value. {_FROM_STDIN}")] = None,
    value: Annotated[
        str | None, typer.Option("--value", metavar="VALUE", help="The same, as a flag.")
    ] = None,
    about: Annotated[
        str | None, typer.Option("--about", metavar="WORDS", help='A description, such as "my phone number".')
    ] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", metavar="ID", help="A note to delete; repeat it for more.")
    ] = None,
    everything: Annotated[bool, typer.Option("--everything", help="The whole space. Needs --user.")] = False,
    all_personas: Annotated[
        bool, typer.Option("--all-personas", help="In each of the user's personas.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would go, and change nothing.")
    ] = False,
    confirm: Annotated[
        bool, typer.Option("--confirm", "--yes", "-y", help="Erase at once what would be held for review.")
    ] = False,
    preview: Annotated[
        str | None, typer.Option("--preview", metavar="TOKEN", help="Erase exactly what a dry run showed.")
    ] = None,
    past: Annotated[bool, typer.Option("--list", help="List past forgets, without their values.")] = False,
    lift: Annotated[
        str | None,
        typer.Option("--lift", metavar="ID", help="Let what a past forget erased be stored again."),
    ] = None,
) -> None:
    """Erase every copy of a value, of what a description points at, of some notes, or of everything."""
    from memthru.memory.forgets import Held, Receipt

    if past or lift is not None:
        if words or value or about or ids or everything or dry_run or (past and lift is not None):
            raise BadRequest("--list and --lift each stand alone; nothing was done")
        _past_forgets(options, lift)
        return
    if words is not None and value is not None:
        raise BadRequest("give the value once, either alone or with --value")
    if everything and not (options.user or options.shared):
        raise BadRequest("--everything needs the user to be named; add --user NAME")
    with options.here() as here, progress("Forgetting"):
        result = here.forgets.forget(
            value=_read(value if words is None else words),
            about=about,
            ids=ids or None,
            everything=everything,
            dry_run=dry_run,
            all_personas=all_personas,
            confirm=confirm,
            preview=preview,
        )
        held = here.reviews.held(result) if isinstance(result, Held) else {}
    if isinstance(result, Receipt):
        options.show(result.public(), receipt_text(result, f"the space {options.space}"))
        return
    lines = [f"Held, not erased yet. {held['review']['reason']} Notes hidden: {result.note_count}."]
    for space, review in result.reviews.items():
        whose = flags_for(space)
        lines.append(
            f"Erase them with `memthru review approve {review.id}{whose}`, or restore them with `reject`."
        )
    options.show(held, "\n".join(lines))


def _past_forgets(options: Options, lift: str | None) -> None:
    with options.here() as here:
        if lift is not None:
            lifted = here.forgets.lift(lift).public()
            options.show(lifted, f"Lifted {lift}. Nothing has come back, but it can be stored again.")
            return
        past = [one.public() for one in here.forgets.listed()]
    rows = [
        (one["id"], one["time"] or "", _counts(one["erased"]), "lifted" if one["lifted_at"] else "")
        for one in past
    ]
    text = (
        table(("ID", "TIME", "ERASED", ""), rows) if rows else f"The space {options.space} has had no forget."
    )
    options.show({"forgets": past}, text)


def pause(options: Options) -> None:
    """Stop a space's chats from recalling and storing, until it is resumed."""
    with options.here() as here:
        options.show(asdict(here.choices.set(paused=True)), f"The space {options.space} is paused.")


def resume(options: Options) -> None:
    """End a pause. What was said during it is not stored."""
    with options.here() as here:
        options.show(asdict(here.choices.set(paused=False)), f"The space {options.space} remembers again.")


def audit(
    options: Options,
    value: Annotated[str, typer.Argument(metavar="VALUE", help=f"What to look for. {_FROM_STDIN}")],
    check: Annotated[bool, typer.Option("--check", help="Exit with 1 if there is a copy.")] = False,
) -> None:
    """Search every table and file for a value, and show where it is. It looks in all spaces unless one is named."""
    from memthru.memory import backups

    if not (settings := options.settings()).database_url:
        backups.require_store(settings.data)
    with options.open() as memory, progress("Searching"):
        within = memory.spaces.listed(options.covers) if options.named else None
        found = memory.storage.audit(_read(value) or "", within)
    unseen = "\nPostgreSQL's own files were not searched; `memthru scrub` reclaims its dead rows." * bool(
        settings.database_url
    )
    options.show(found.public(), _audit_text(found) + unseen)
    if check and found.copies:
        raise typer.Exit(1)


def scrub(options: Options) -> None:
    """Reclaim the bytes of deleted rows, in all spaces. On PostgreSQL this locks each table while it is rewritten."""

    with options.open() as memory, progress("Rewriting the database"):
        outcome = memory.storage.scrub()
    beyond = [*outcome.missed, "earlier exports and backups"]
    lines = [
        *(f"Reclaimed: {line}" for line in outcome.reached),
        *(f"Out of reach: {line}" for line in beyond),
    ]
    options.show({"done": outcome.done, "reached": outcome.reached, "out_of_reach": beyond}, "\n".join(lines))
    if not outcome.done:
        raise BadRequest(
            "a long reader kept some old rows alive; run memthru scrub again when it has finished"
        )


def _counts(erased: Mapping[str, int]) -> str:
    return ", ".join(f"{store} {count}" for store, count in erased.items() if count)


def receipt_text(receipt: "Receipt", where: str) -> str:
    counts = _counts(receipt.erased)
    if not counts:
        lines = [f"Nothing in {where} matches."]
    elif not receipt.dry_run:
        lines = [f"Erased from {where}: {counts}."]
    else:
        rows = [
            (note.id, note.kind, note.time.date(), note.text[:80], receipt.left.get(note.id, "nothing")[:80])
            for note in receipt.notes
        ]
        lines = [table(("ID", "KIND", "DATE", "TEXT", "LEFT"), rows), f"Would erase from {where}: {counts}."]
        lines.append(f"To erase exactly this, give --preview {receipt.preview} in place of --dry-run.")
        lines += ["Without --confirm it would be held for review."] * receipt.would_hold
    if receipt.id:
        lines.append(f"`memthru forget --lift {receipt.id}` lets it be stored again.")
    if not receipt.dry_run:
        lines.append(
            f"Copies remaining: {receipt.remaining}."
            + " `memthru audit` shows where." * bool(receipt.remaining)
        )
    return "\n".join([*lines, "Out of reach:", *(f"  {line}" for line in receipt.out_of_reach)])


def _audit_text(found: "Audit") -> str:
    if not found.places:
        return "0 copies: the value is in no table and no file."
    shown = [place for place in found.places if place.store == "table"][:_ROWS_SHOWN]
    shown += [place for place in found.places if place.store != "table"]
    rows = [
        (
            place.copies,
            place.space or "",
            place.id or "",
            place.where + " (the bytes of live rows)" * place.live,
        )
        for place in shown
    ]
    more = f" --json lists all {len(found.places)} places." * (len(shown) < len(found.places))
    total = f"{found.copies} {'copy' if found.copies == 1 else 'copies'}."
    return f"{table(('COPIES', 'SPACE', 'ID', 'WHERE'), rows)}\n{total}{more}"


def _read(value: str | None) -> str | None:
    return sys.stdin.read().strip() if value == "-" else value
