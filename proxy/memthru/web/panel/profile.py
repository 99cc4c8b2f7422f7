"""The Profile page, which the panel opens on: what every chat is told, and correcting it."""

from itertools import groupby

from starlette.responses import Response

from memthru.errors import BadRequest
from memthru.memory import notes
from memthru.notes import Role
from memthru.web.panel import timeline
from memthru.web.panel.pages import page
from memthru.web.panel.visit import Visit

_LATELY = 5
_ROLES: dict[Role, str] = {
    "instruction": "How to answer you",
    "profile": "Who you are",
    "state": "What is going on",
}


@page("GET", "/ui")
def profile(visit: Visit) -> Response:
    lately = visit.here.notes.page(limit=_LATELY).notes
    # A search of the Memory page once had this address, and an empty memory gets that page's welcome.
    is_search = any(map(visit.flag, (*timeline.FILTERS, "cursor")))
    if is_search or visit.space.is_shared or not (lately or visit.partial):
        return timeline.listing(visit)
    found = visit.here.profile()
    groups = {role: list(lines) for role, lines in groupby(found.lines, lambda line: line.role)}
    shown = {line.note.id for line in found.lines}
    pins = [pin for pin, _ in visit.here.notes.pins().tokens if pin.id not in shown]
    lately = [note for note in lately if not note.pinned]
    return visit.show("profile.html", profile=found, groups=groups, roles=_ROLES, pins=pins, lately=lately)


@page("POST", "/ui/profile")
def add(visit: Visit) -> Response:
    if not visit.flag("text"):
        raise BadRequest("write what every chat should know first")
    role: Role = next((role for role in _ROLES if role == visit.text("role")), "profile")
    visit.here.notes.add(notes.Draft(text=visit.text("text"), role=role))
    return visit.go("/ui")


@page("POST", "/ui/profile/{id}/remove")
def remove(visit: Visit) -> Response:
    visit.here.notes.edit(visit.id, role="detail")
    return visit.go("/ui")
