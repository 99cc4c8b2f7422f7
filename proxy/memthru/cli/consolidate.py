"""`memthru consolidate`: the nightly pass, now."""

import typer

from memthru.cli.options import Options, with_options
from memthru.cli.output import progress, table, warn

_CLIP = 70


def register(app: typer.Typer) -> None:
    app.command("consolidate")(consolidate)


@with_options
def consolidate(options: Options) -> None:
    """Run the nightly pass now: merge duplicates, and list suggestions for review."""
    with options.open() as memory, progress("Reading the notes"):
        found = memory.complete(memory.space(options.space).nightly.run()).public()
    lines = [f"Duplicates merged: {found['merged']}", f"New suggestions: {len(found['suggested'])}"]
    if found["suggested"]:
        rows = [(each["id"], each["title"], _clipped(each["proposal"] or "")) for each in found["suggested"]]
        lines += ["", table(("ID", "SUGGESTION", "NOTE"), rows), "", "Decide them with `memthru review`."]
    options.show(found, "\n".join(lines))
    if found["unworded"] and not options.json:
        warn(f"no model worded these, so they quote the chats: {found['unworded']}")


def _clipped(text: str) -> str:
    return text if len(text) <= _CLIP else text[: _CLIP - 1] + "…"
