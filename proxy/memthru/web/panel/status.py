"""The Settings page: how the memory is set, and how it is doing."""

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
    return _shown(visit, f"Trying {words.counted(retried, 'task')} again.")


@page("POST", "/ui/status/choices")
def choose(visit: Visit) -> Response:
    # Each control sends only itself, so an older tab cannot undo a newer choice.
    visit.here.choices.set(
        visit.text("policy") or None, visit.text("depth") or None, visit.text("initiative") or None
    )
    return _shown(visit, "Saved. It applies from your next message.")


def _shown(visit: Visit, notice: str) -> Response:
    chosen = visit.here.choices.get()
    return visit.show("status.html", notice, chosen=chosen, policy=visit.here.choices.undialled())
