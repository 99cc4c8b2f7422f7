"""Traces: why a reply was given the notes that it was."""

from typing import Any

from pydantic import Field

from memthru.web.api.endpoint import Call, Output, endpoint
from memthru.web.api.shapes import RankedNote, SpaceName


class TracedNote(RankedNote):
    place: str = Field(
        description="recalled, profile, pinned, summary, carried (from an earlier turn) or missed."
    )
    edited: bool = Field(description="Its words have changed since the model saw it.")


class Trace(Output):
    id: str
    time: str
    space: SpaceName
    model: str | None
    app: str | None
    policy: str
    mode: str
    status: str
    notice: str | None = Field(description="What the model was told about a forget.")
    failed: bool = Field(description="The upstream failed, or the reply broke off.")
    notes: list[TracedNote]
    near_misses: list[TracedNote]
    gone: int = Field(description="Notes of that prompt that have since been removed.")
    trimmed: dict[str, Any] = Field(
        description="How many `messages` and `tokens` were left out, and the tool results that were `cleared`."
    )
    tokens: dict[str, int]


@endpoint("GET", "/api/traces/{id}", {200: Trace})
def get_trace(call: Call) -> dict[str, Any]:
    """Explain a reply.

    The id is its `X-Memory-Trace` header, or `latest`.
    """
    trace_id = None if call.id == "latest" else call.id
    if call.caller.admin and call.names.user is None:
        space = call.memory.spaces.of_reply(call.caller.may_see, trace_id)
        return call.memory.space(space).replies.explain(trace_id).public()
    return call.here.replies.explain(trace_id).public()
