"""The Replies page: what the model was given for each reply, and why."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from starlette.responses import Response

from memthru.errors import BadRequest
from memthru.memory.replies import TracedReply
from memthru.web.panel.pages import page
from memthru.web.panel.render import html
from memthru.web.panel.visit import Visit

_LATEST = 20
_PARTS = {
    "instructions": ("App’s instructions", ("system", "tools")),
    "profile": ("Profile", ("profile",)),
    "pins": ("Pins", ("pins",)),
    "summary": ("Summary", ("summary",)),
    "history": ("Earlier messages", ("history",)),
    "notes": ("Recalled notes", ("recalled", "carried")),
    "turn": ("This message", ("turn",)),
}


class Segment(NamedTuple):
    """A part of the bar of tokens. Its place and width are percentages."""

    part: str
    label: str
    tokens: int
    start: float
    width: float


def bar(tokens: Mapping[str, int]) -> list[Segment]:
    counts = {part: sum(tokens.get(name, 0) for name in names) for part, (_, names) in _PARTS.items()}
    total, start, segments = sum(counts.values()), 0.0, []
    for part, count in counts.items():
        if count > 0:
            segments.append(
                Segment(part, _PARTS[part][0], count, round(start, 2), round(100 * count / total, 2))
            )
            start += 100 * count / total
    return segments


@page("GET", "/ui/replies")
def replies(visit: Visit) -> Response:
    found = visit.here.replies.latest(
        0, _LATEST + 1, _seconds(visit, "before") if visit.flag("before") else None
    )
    older = found[_LATEST - 1].trace.created_at if found[_LATEST:] else None
    return _listed(visit, "parts/replies.html" if visit.partial else "replies.html", found[:_LATEST], older)


@page("GET", "/ui/replies/new", poll=True)
def newer(visit: Visit) -> Response:
    found = visit.here.replies.latest(_seconds(visit, "after"), _LATEST)
    return _listed(visit, "parts/replies.html", found) if found else html("", 204)


@page("GET", "/ui/replies/{id}")
def reply(visit: Visit) -> Response:
    template = "parts/explanation.html" if visit.partial else "reply.html"
    return visit.show(template, **_explained(visit, visit.id))


def _seconds(visit: Visit, name: str) -> float:
    with suppress(ValueError):
        if math.isfinite(seconds := float(visit.text(name))):
            return seconds
    raise BadRequest(f"{name} must be a number of seconds")


def _listed(visit: Visit, template: str, found: list[TracedReply], older: float | None = None) -> Response:
    """The newest comes open; the others are explained when they are opened."""
    return visit.show(
        template, replies=found, older=older, **(_explained(visit, found[0].trace.id) if found else {})
    )


def _explained(visit: Visit, trace_id: str) -> dict[str, Any]:
    why = visit.here.replies.explain(trace_id)
    answers, trimmed = visit.here.replies.answered_and_trimmed(why.trace)
    return {"why": why, "bar": bar(why.trace.tokens), "answers": answers, "trimmed": trimmed}
