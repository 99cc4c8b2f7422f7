"""`memthru review`: held forgets and the nightly pass's suggestions."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from memthru.cli.forget import receipt_text
from memthru.cli.options import Options, flags_for
from memthru.errors import BadRequest

if TYPE_CHECKING:
    from memthru.memory.reviews import ListedReview

_EVIDENCE_SHOWN = 5


class Action(StrEnum):
    list = "list"
    approve = "approve"
    reject = "reject"
    undo = "undo"


def review(
    options: Options,
    action: Annotated[
        Action, typer.Argument(metavar="[list|approve|reject|undo]", help="What to do.")
    ] = Action.list,
    review_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="The review to answer.")] = None,
    decided: Annotated[bool, typer.Option("--decided", help="List those that were answered last.")] = False,
) -> None:
    """List held forgets and suggestions, approve or reject one, or undo an approved suggestion."""

    if (action is Action.list) != (review_id is None):
        raise BadRequest(
            "approve, reject and undo take a review's id, and list takes none; run memthru review"
        )
    with options.here() as here:
        if review_id is None:
            entries = here.reviews.listed(decided)
            options.show(
                {"reviews": [entry.public() for entry in entries]}, _list_text(entries, options, decided)
            )
            return
        entry = getattr(here.reviews, action)(review_id)
    text = f"{entry.review.state.capitalize()}: {entry.title}"
    receipt = f"\n{receipt_text(entry.receipt, f'the space {options.space}')}" if entry.receipt else ""
    options.show(entry.public(), text + receipt)


def _list_text(entries: list["ListedReview"], options: Options, decided: bool) -> str:
    if not entries:
        return f"Nothing {'was decided' if decided else 'waits for review'} in the space {options.space}."
    hint = f"memthru review {'undo' if decided else 'approve|reject'} ID{flags_for(options.space)}"
    return "\n\n".join([*map(_entry_text, entries), hint])


def _entry_text(entry: "ListedReview") -> str:
    review = entry.review
    state = "" if review.state == "open" else f" ({review.state})"
    lines = [f"{review.id}  {entry.title}{state}", entry.reason]
    if entry.proposal:
        lines.append(f"Proposed: {' '.join(entry.proposal.split())}")
    if review.due_at and review.state == "open":
        lines.append(
            f"Without an answer it is erased on {datetime.fromtimestamp(review.due_at, UTC).date()}."
        )
    shown = entry.evidence if entry.is_forget else entry.evidence[:_EVIDENCE_SHOWN]
    for note in shown:
        lines.append(f"{note.id}  {note.time.date()}  {' '.join(note.text.split())[:100]}")
        if note.id in entry.left:
            lines.append(f"  would become: {' '.join(entry.left[note.id].split())[:100]}")
    if (more := len(review.note_ids) - len(shown)) > 0:
        lines.append(f"and {more} more")
    return "\n  ".join(lines)
