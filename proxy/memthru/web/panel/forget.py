"""The Forget page: a preview, a confirmation, the receipt. The value travels in forms, never in an address."""

from starlette.responses import Response

from memthru.errors import BadRequest, Forbidden
from memthru.memory.forgets import Receipt
from memthru.web.panel.pages import page
from memthru.web.panel.visit import Visit

_WAYS = dict.fromkeys(("value", "about", "everything"))


@page("GET", "/ui/forget")
def start(visit: Visit) -> Response:
    return visit.show("forget.html", step=1)


@page("POST", "/ui/forget/preview")
def preview(visit: Visit) -> Response:
    return visit.show("forget.html", step=2, receipt=_forget(visit, dry_run=True))


@page("POST", "/ui/forget")
def erase(visit: Visit) -> Response:
    if visit.text("how") == "everything" and not visit.flag("sure"):
        raise BadRequest("tick the box to confirm that everything should go; nothing was erased")
    return visit.show("forget.html", step=3, receipt=_forget(visit, dry_run=False))


def _forget(visit: Visit, dry_run: bool) -> Receipt:
    how, what = visit.one_of("how", _WAYS) or "value", visit.text("what")
    if how != "everything" and not what:
        raise BadRequest("type what should be forgotten; nothing was erased")
    if visit.flag("all_personas") and visit.viewer.persona is not None:
        raise Forbidden("this link opens one persona only")
    result = visit.here.forgets.forget(
        value=what if how == "value" else None,
        about=what if how == "about" else None,
        everything=how == "everything",
        all_personas=visit.flag("all_personas"),
        dry_run=dry_run,
        confirm=True,
    )
    assert isinstance(result, Receipt), "a confirmed forget is never held"
    return result
