"""The Facts and people page: what is true now, what was before, and who is tied to whom."""

from functools import partial

from starlette.responses import Response

from memthru.errors import BadRequest
from memthru.memory import notes
from memthru.notes import now
from memthru.web.panel import picture
from memthru.web.panel.pages import page
from memthru.web.panel.visit import Visit

_PAGE = 80
_ONESELF = ("", "me", "you", "i")


@page("GET", "/ui/facts")
def facts(visit: Visit) -> Response:
    here, cursor = visit.here, visit.text("cursor") or None
    found = here.notes.page(kind="fact", q=visit.text("q"), limit=_PAGE, cursor=cursor)
    whole = not (cursor or visit.flag("q"))
    return visit.show(
        "facts.html",
        subjects=here.facts.subjects(found.notes),
        loose=[fact for fact in found.notes if not (fact.key and fact.value)],
        ended=here.facts.ended() if whole else [],
        next=found.next,
        picture=picture.draw(*here.facts.graph()) if whole else None,
        spans=partial(picture.spans, now=now()),
    )


@page("POST", "/ui/facts")
def add(visit: Visit) -> Response:
    if not (visit.flag("key") and visit.flag("value")):
        raise BadRequest("a fact needs both what it is and its value, such as employer and Brightwater")
    subject = None if visit.text("subject").casefold() in _ONESELF else visit.text("subject")
    draft = notes.Draft(
        subject=subject, key=visit.text("key"), value=visit.text("value"), many=visit.flag("many")
    )
    visit.here.notes.add(draft)
    return visit.go("/ui/facts")
