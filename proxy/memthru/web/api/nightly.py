"""The nightly pass, on demand."""

from typing import Any

from pydantic import Field

from memthru.web.api.endpoint import Call, Output, endpoint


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


routes = [consolidate]
