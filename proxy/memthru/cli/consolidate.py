"""`memthru consolidate`: the nightly pass, now."""

from memthru.cli.options import Options
from memthru.cli.output import progress, table, warn
from memthru.notes import clipped

_CLIP = 70


def consolidate(options: Options) -> None:
    """Run the nightly pass now: merge duplicates, and list suggestions for review."""
    with options.open() as memory, progress("Reading the notes"):
        found = memory.complete(memory.space(options.space).nightly.run()).public()
    lines = [f"Duplicates merged: {found['merged']}", f"New suggestions: {len(found['suggested'])}"]
    if found["suggested"]:
        rows = [
            (each["id"], each["title"], clipped(each["proposal"] or "", _CLIP)) for each in found["suggested"]
        ]
        lines += ["", table(("ID", "SUGGESTION", "NOTE"), rows), "", "Decide them with `memthru review`."]
    options.show(found, "\n".join(lines))
    if found["unworded"] and not options.json:
        warn(f"no model worded these, so they quote the chats: {found['unworded']}")
