"""The page to try a question on: what a question would bring to mind. No model is called, and nothing is stored."""

from starlette.responses import Response

from memthru.errors import BadRequest
from memthru.web.panel.pages import page
from memthru.web.panel.visit import Visit


@page("GET", "/ui/ask")
def ask(visit: Visit) -> Response:
    return visit.show("ask.html", reasons=None)


@page("POST", "/ui/ask")
def recalled(visit: Visit) -> Response:
    if not visit.flag("question"):
        raise BadRequest("type a question first")
    found = visit.here.search.as_turn(visit.text("question"))
    return visit.show(
        "parts/recalled.html" if visit.partial else "ask.html",
        reasons=found.reasons,
        missed=found.near_misses,
        has_profile=not visit.space.is_shared and bool(visit.here.profile().lines),
        pins=visit.here.notes.pins(),
    )
