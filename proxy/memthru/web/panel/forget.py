"""The Forget page: preview, confirmation and receipt, past forgets, and the pause. No value is in an address."""

from starlette.responses import Response

from memthru.errors import BadRequest, Forbidden, NotFound
from memthru.memory.forgets import PreviewToken, Receipt
from memthru.notes import Note
from memthru.text.details import describe
from memthru.text.forgetting import LONGEST_REQUEST
from memthru.web.panel.pages import page
from memthru.web.panel.visit import Visit

_WAYS = ("value", "about", "everything")
_PAST_SHOWN = 200


@page("GET", "/ui/forget")
def start(visit: Visit) -> Response:
    return _start(visit, "")


@page("POST", "/ui/forget/pause")
def pause(visit: Visit) -> Response:
    paused = visit.here.choices.set(paused=visit.flag("paused")).paused
    return _start(visit, "Memory is paused." if paused else "Memory is on again.")


@page("POST", "/ui/forget/{id}/lift")
def lift(visit: Visit) -> Response:
    visit.here.forgets.lift(visit.id)
    return _start(visit, "Nothing has come back, but it can be stored again.")


@page("POST", "/ui/forget/preview")
def preview(visit: Visit) -> Response:
    how = visit.one_of("how", _WAYS) or "value"
    # Under "Exact words", "my phone number" or "home address" is still meant as a description.
    meant = describe(visit.text("what")[:LONGEST_REQUEST])
    if how == "value" and (meant.label.mine or meant.label.detail) and not meant.values:
        receipt = _forget(visit, "about", dry_run=True)
        if receipt.notes:
            return visit.show("forget.html", step=2, how="about", receipt=receipt)
    return visit.show("forget.html", step=2, how=how, receipt=_forget(visit, how, dry_run=True))


@page("POST", "/ui/forget")
def erase(visit: Visit) -> Response:
    how = visit.one_of("how", _WAYS) or "value"
    if how == "everything" and not visit.flag("sure"):
        raise BadRequest("tick the box to confirm that everything should go; nothing was erased")
    later = []
    if visit.flag("preview"):
        shown = PreviewToken.of(visit.text("preview"))
        later = [note for note in _forget(visit, how, dry_run=True).notes if note.seq > shown.up_to]
    receipt = _forget(visit, how, dry_run=False)
    return visit.show(
        "forget.html", step=3, receipt=receipt, later=[note for note in later if _is_stored(visit, note)]
    )


def _is_stored(visit: Visit, note: Note) -> bool:
    """A note that came after the preview goes only if it was made from one that the preview showed."""
    try:
        return visit.here.notes.get(note.id).text == note.text
    except NotFound:
        return False


def _start(visit: Visit, notice: str) -> Response:
    past = visit.here.forgets.listed()[:_PAST_SHOWN]
    return visit.show("forget.html", notice if visit.partial else "", step=1, past=past)


def _forget(visit: Visit, how: str, dry_run: bool) -> Receipt:
    what = visit.text("what")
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
        preview=None if dry_run else visit.text("preview") or None,
    )
    assert isinstance(result, Receipt), "a confirmed forget is never held"
    return result
