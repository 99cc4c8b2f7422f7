"""The Facts and people page: what is true now, what was before, and who is tied to whom."""

from functools import partial
from itertools import accumulate

from starlette.responses import Response

from memthru.errors import BadRequest
from memthru.memory import notes
from memthru.notes import now
from memthru.web.panel import picture
from memthru.web.panel.pages import page
from memthru.web.panel.visit import Visit

_PAGE, _MOST = 80, 2000
_OTHERS = ("keep", "end")
_ONESELF = ("", "me", "you", "i")


@page("GET", "/ui/facts")
def facts(visit: Visit) -> Response:
    here, skip, searching = visit.here, visit.number("skip", "skip", least=0) or 0, visit.flag("q")
    found = here.notes.page(kind="fact", q=visit.text("q"), past=searching, limit=_MOST)
    current, whole = [fact for fact in found.notes if not fact.past], not (skip or searching)
    subjects = here.facts.subjects(current)[skip:]
    # A page ends between two people, never within one.
    sizes = accumulate(sum(len(slot.current) for slot in subject.slots) for subject in subjects)
    shown = sum(size < _PAGE for size in sizes) + 1
    past = [fact for fact in found.notes if fact.past] if searching or skip else here.facts.ended()
    return visit.show(
        "facts.html",
        subjects=subjects[:shown],
        loose=[] if skip else [fact for fact in current if not (fact.key and fact.value)][:_PAGE],
        ended=[] if skip else past[:_PAGE],
        next=skip + shown if subjects[shown:] else None,
        cut=_MOST if found.next else None,
        not_extracting=_not_extracting(visit),
        picture=picture.draw(*here.facts.graph()) if whole else None,
        spans=partial(picture.spans, now=now()),
    )


def _not_extracting(visit: Visit) -> str | None:
    settings, policy = visit.memory.settings, visit.here.policy
    if (settings.extract_model or "").lower() == "none":
        return "MEMTHRU_EXTRACT_MODEL is none"
    if not policy.facts.extract:
        return f"the style “{policy.name}” does not ask for it"
    return "no model is connected" if settings.upstream == "echo" and not settings.routes else None


@page("POST", "/ui/facts")
def add(visit: Visit) -> Response:
    if not (visit.flag("key") and visit.flag("value")):
        raise BadRequest("a fact needs both what it is and its value, such as employer and Brightwater")
    subject = None if visit.text("subject").casefold() in _ONESELF else visit.text("subject")
    key, value, others = visit.text("key"), visit.text("value"), visit.one_of("others", _OTHERS)
    current = visit.here.facts.current(subject, key)
    rivals = [fact for fact in current if (fact.value or "").casefold() != value.casefold()]
    many = others == "keep" or (others is None and any(fact.many for fact in current))
    # A second child joins the first, and a second employer replaces the first. Only the person knows which.
    if rivals and not (many or others):
        return visit.show("parts/replace_or_add.html", current=rivals)
    visit.here.notes.add(notes.Draft(subject=subject, key=key, value=value, many=many))
    return visit.go("/ui/facts")
