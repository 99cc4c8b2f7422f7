"""The Memory page: everything that is remembered, by day."""

from datetime import date, datetime, time, timedelta
from itertools import groupby
from typing import Any
from urllib.parse import quote

from starlette.responses import Response

from memthru.errors import BadRequest
from memthru.memory import notes
from memthru.notes import DEFAULT
from memthru.web.origins import address_of
from memthru.web.panel import words
from memthru.web.panel.pages import page
from memthru.web.panel.visit import Visit

FILTERS = ("q", "kind", "source", "from", "to", "pinned")
_PAGE = 40
_YEARS = range(1000, 9001)


@page("GET", "/ui/memory")
def timeline(visit: Visit) -> Response:
    return listing(visit)


def listing(visit: Visit) -> Response:
    filters = {name: visit.text(name) for name in FILTERS}
    found = visit.here.notes.page(
        q=filters["q"],
        past=visit.flag("q"),
        kind=visit.one_of("kind", words.KINDS),
        source=visit.one_of("source", words.SOURCES),
        pinned=visit.flag("pinned") or None,
        since=_midnight(visit, "from", 0),
        until=_midnight(visit, "to", 1),
        limit=_PAGE,
        cursor=visit.text("cursor") or None,
    )
    by_day = groupby(found.notes, lambda note: visit.local(note.time).date())
    listing: dict[str, Any] = {
        "days": [(day, list(entries)) for day, entries in by_day],
        "next": found.next,
        "filters": filters,
    }
    if visit.partial:
        return visit.show("parts/days.html", **listing)
    if not found.notes and not any(filters.values()) and not visit.flag("cursor"):
        return _welcome(visit)
    return visit.show("timeline.html", pins=visit.here.notes.pins(), **listing)


@page("GET", "/ui/pins")
def pins(visit: Visit) -> Response:
    return visit.show("parts/pins.html", pins=visit.here.notes.pins())


@page("POST", "/ui/notes")
def add(visit: Visit) -> Response:
    if not visit.flag("text"):
        raise BadRequest("write something to remember first")
    visit.here.notes.add(
        notes.Draft(
            text=visit.text("text"),
            expires_at=_midnight(visit, "until", 1),
            pinned=visit.flag("pin"),
            internal=visit.flag("internal"),
        )
    )
    return visit.go("/ui/memory")


def _welcome(visit: Visit) -> Response:
    others = visit.here.elsewhere(visit.viewer.caller, limit=6)
    address = address_of(visit.request)
    return visit.show(
        "welcome.html",
        base_url=address + _base_path(visit),
        others=list(filter(visit.viewer.may_see, others)),
    )


def _base_path(visit: Visit) -> str:
    """The shortest address at which an app reaches this very space."""
    space, caller = visit.space, visit.viewer.caller
    user, persona = quote(space.user, safe=""), quote(space.persona, safe="")
    if space.persona != DEFAULT:
        return f"/u/{user}/p/{persona}/v1"
    implied = caller.user or (DEFAULT if caller.keyless else None)
    return "/v1" if space.user == implied else f"/u/{user}/v1"


def _midnight(visit: Visit, name: str, days_later: int) -> datetime | None:
    if (day := visit.day(name)) is None:
        return None
    # A date field passes through the years 2, 20 and 202 while 2026 is being typed.
    day = min(max(day, date(_YEARS[0], 1, 1)), date(_YEARS[-1], 1, 1))
    return datetime.combine(day + timedelta(days_later), time(), visit.memory.settings.zone)
