"""The review list, the three answers to an entry, and the nightly pass that makes suggestions for it."""

from typing import Any, Literal

from pydantic import Field

from memthru.memory.reviews import State
from memthru.web.api.endpoint import Call, Input, Output, endpoint
from memthru.web.api.shapes import Note


class ShownNote(Note):
    left: str | None = Field(
        description="What a forget would leave of the text. Null if the note goes whole."
    )


class Review(Output):
    id: str
    kind: str = Field(description="`forget`, or the kind of a suggestion.")
    state: State
    title: str
    reason: str
    proposal: str | None = Field(description="The words that approving a suggestion would store.")
    evidence: list[ShownNote] = Field(
        description="For a held forget, up to 1,000 of the notes that it hides."
    )
    time: str
    erases_at: str | None = Field(description="When a held forget is erased even without an answer.")
    decided_at: str | None


class Approved(Review):
    """A forget that was approved comes with its receipt."""

    erased: dict[str, int] | None = None
    remaining: int | None = None
    out_of_reach: list[str] | None = None


class Reviews(Output):
    reviews: list[Review]


class ReviewsQuery(Input):
    state: Literal["open", "decided"] = "open"


@endpoint("GET", "/api/reviews", {200: Reviews}, query=ReviewsQuery)
def list_reviews(call: Call, query: ReviewsQuery) -> dict[str, Any]:
    """Held forgets and the nightly pass's suggestions, newest first."""
    entries = call.here.reviews.listed(decided=query.state == "decided")
    return {"reviews": [entry.public() for entry in entries]}


@endpoint("POST", "/api/reviews/{id}/approve", {200: Approved})
def approve(call: Call) -> dict[str, Any]:
    """Erase what a held forget hides, or apply a suggestion."""
    return call.here.reviews.approve(call.id).public()


@endpoint("POST", "/api/reviews/{id}/reject", {200: Review})
def reject(call: Call) -> dict[str, Any]:
    """Restore what a held forget hides, or turn a suggestion down for good."""
    return call.here.reviews.reject(call.id).public()


@endpoint("POST", "/api/reviews/{id}/undo", {200: Review})
def undo(call: Call) -> dict[str, Any]:
    """Take back a suggestion that was approved. A forget cannot be undone."""
    return call.here.reviews.undo(call.id).public()


class Suggested(Output):
    id: str = Field(description="The id for /api/reviews.")
    kind: str
    title: str
    proposal: str | None


class Consolidated(Output):
    merged: int = Field(description="Duplicates that were folded into another note.")
    suggested: list[Suggested] = Field(description="What this pass added to the review list.")
    unworded: str | None = Field(description="Why no model worded the suggestions that one could have.")


@endpoint("POST", "/api/consolidate", {200: Consolidated})
async def consolidate(call: Call) -> dict[str, Any]:
    """Run the nightly pass for this space now."""
    return (await call.here.nightly.run()).public()
