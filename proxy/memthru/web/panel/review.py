"""The Review page: suggestions and held forgets, each decided with one click."""

import asyncio

from starlette.responses import Response

from memthru.errors import NotFound
from memthru.memory.reviews import ListedReview
from memthru.web.panel import words
from memthru.web.panel.pages import page
from memthru.web.panel.visit import Visit

_DECISIONS = ("approve", "reject", "undo")
_MOST_DECIDED = 10


@page("GET", "/ui/review")
def review(visit: Visit) -> Response:
    return _shown(visit, "")


@page("POST", "/ui/review/run")
async def run(visit: Visit) -> Response:
    outcome = await visit.here.nightly.run()
    merged, found = (
        words.counted(outcome.merged, "duplicate"),
        words.counted(len(outcome.suggested), "new suggestion"),
    )
    return await asyncio.to_thread(
        _shown, visit, f"Merged {merged}, and found {found}." if visit.partial else ""
    )


@page("POST", "/ui/review/{id}/{decision}")
def decide(visit: Visit) -> Response:
    decision = visit.request.path_params["decision"]
    if decision not in _DECISIONS:
        raise NotFound("there is no such page")
    entry = getattr(visit.here.reviews, decision)(visit.id)
    return _shown(visit, "", entry) if visit.partial else visit.go("/ui/review")


def _shown(visit: Visit, notice: str, answered: ListedReview | None = None) -> Response:
    """A decision can change what else waits, so the whole list is shown again, with that decision first."""
    waiting = visit.here.reviews.listed()
    decided = visit.here.reviews.listed(decided=True)[:_MOST_DECIDED]
    decided = [entry for entry in decided if not answered or entry.review.id != answered.review.id]
    # A held forget comes first: until it is decided, its notes are neither used nor gone.
    waiting.sort(key=lambda entry: not entry.is_forget)
    return visit.show("review.html", notice, waiting=waiting, decided=decided, answered=answered)
