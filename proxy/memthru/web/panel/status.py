"""The Status page: how the memory is doing, and how it is set."""

from starlette.responses import Response

from memthru.web.panel import words
from memthru.web.panel.pages import page
from memthru.web.panel.visit import Visit


@page("GET", "/ui/status")
def show(visit: Visit) -> Response:
    return _shown(visit, "")


@page("POST", "/ui/status/retry")
def retry(visit: Visit) -> Response:
    retried = visit.here.jobs.retry()
    return _shown(visit, f"Trying {words.counted(retried, 'job')} again.")


@page("POST", "/ui/status/choices")
def choose(visit: Visit) -> Response:
    # Only what was changed becomes the space's own, so that a new policy brings its own dials.
    was = visit.here.choices.get()
    given = {name: visit.text(name) for name in ("policy", "depth", "initiative")}
    changed = {name: value for name, value in given.items() if value and value != getattr(was, name)}
    visit.here.choices.set(**changed, paused=None)
    return _shown(visit, "Saved. It applies from your next message.")


def _shown(visit: Visit, notice: str) -> Response:
    chosen = visit.here.choices.get()
    policy = visit.here.policy
    return visit.show("status.html", notice, chosen=chosen, policy=policy)
