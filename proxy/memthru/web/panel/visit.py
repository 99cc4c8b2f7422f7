"""One request to the panel: who is looking, at which space, and the ways to answer."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import Response

from memthru.errors import BadRequest, StoreError
from memthru.memory import Handle, Memory
from memthru.memory.health import Status
from memthru.memory.sessions import Viewer
from memthru.notes import ME, Space, now, storable
from memthru.web.panel import messages
from memthru.web.panel.render import html, markup

NAMES = ("tenant", "user", "persona")
_SWITCHER = 12


@dataclass(frozen=True)
class Chrome:
    """What surrounds every page."""

    status: Status
    spaces: list[Space]
    more_spaces: bool
    reviews: int
    hidden: int
    """The notes that held forgets hide."""
    paused: bool
    administers: bool
    """The viewer runs this for other people too. Someone who is alone with their memory is spared those pages."""
    has_personas: bool


@dataclass(frozen=True)
class Visit:
    request: Request
    memory: Memory
    viewer: Viewer
    space: Space
    csrf: str
    signed_in: bool
    fields: Mapping[str, str] = field(default_factory=dict)
    """The query's fields, and over them the form's."""

    @property
    def here(self) -> Handle:
        own = () if self.viewer.persona else (ME,)
        return self.memory.space(self.space, (*self.viewer.caller.grants, *own))

    def text(self, name: str) -> str:
        return self.fields.get(name, "").strip()

    def flag(self, name: str) -> bool:
        return bool(self.text(name))

    def number(self, name: str, label: str, least: int = -(10**9), most: int = 10**9) -> int | None:
        try:
            number = int(self.text(name)) if self.flag(name) else None
        except ValueError:
            raise BadRequest(f"{label} must be a whole number") from None
        if number is not None and not least <= number <= most:
            raise BadRequest(f"{label} must be at most {most:,}, and at least {least:,}")
        return number

    def day(self, name: str) -> date | None:
        try:
            return date.fromisoformat(self.text(name)) if self.flag(name) else None
        except ValueError:
            raise BadRequest(f"the {name} date must look like 2026-03-01") from None

    def one_of(self, name: str, choices: Collection[str]) -> str | None:
        if self.flag(name) and self.text(name) not in choices:
            raise BadRequest(f"{name} must be one of {', '.join(choices)}")
        return self.text(name) or None

    @property
    def id(self) -> str:
        """The `{id}` of the path."""
        return storable(self.request.path_params["id"])

    @property
    def partial(self) -> bool:
        """Whether a script asked, to put the answer into a page that is already there."""
        return is_partial(self.request)

    def names(self, space: Space) -> dict[str, str]:
        """The fields that tell a space from the viewer's own. Another tab can replace a session, so then it is all."""
        home = Space("", "", "") if self.signed_in else self.viewer.home
        names = {name: getattr(space, name) for name in NAMES if getattr(space, name) != getattr(home, name)}
        if space.is_shared:
            return {name: names[name] for name in names if name == "tenant"} | {"shared": space.persona}
        return names

    def url(self, path: str, space: Space | None = None, **fields: object) -> str:
        """Every address names its space, so that two tabs can show two."""
        query = urlencode(
            self.names(space or self.space)
            | {name: value for name, value in fields.items() if value not in (None, "")}
        )
        return f"{path}?{query}" if query else path

    def local(self, time: datetime | float) -> datetime:
        zone = self.memory.settings.zone
        return time.astimezone(zone) if isinstance(time, datetime) else datetime.fromtimestamp(time, zone)

    @cached_property
    def today(self) -> date:
        return self.local(now()).date()

    @cached_property
    def chrome(self) -> Chrome:
        try:
            found = self.memory.spaces.visible(self.viewer, "", _SWITCHER + 1)
            reviews, hidden = self.here.reviews.waiting(), self.here.reviews.hidden()
            paused = self.here.choices.get().paused
        except StoreError:
            found, reviews, hidden, paused = [], 0, 0, False
        spaces = list(dict.fromkeys([self.viewer.home, self.space, *found[:_SWITCHER]]))
        more, owners = len(found) > _SWITCHER, {(space.tenant, space.user) for space in found}
        administers = self.operator and (len(owners) > 1 or not self.viewer.caller.keyless)
        own = [
            space for space in {self.space, *found} if space.user == self.space.user and not space.is_shared
        ]
        has_personas = bool(own) and (len(own) > 1 or more)
        status = self.here.status()
        if not self.operator:
            status = replace(status, warnings=list(filter(messages.concerns_users, status.warnings)))
        return Chrome(status, spaces, more, reviews, hidden, paused, administers, has_personas)

    @property
    def operator(self) -> bool:
        """The viewer holds a tenant's key or the admin key, or the server needs none."""
        return self.viewer.caller.user is None

    def plain(self, message: str) -> str:
        return messages.plain(message, self.operator)

    def show(self, template: str, notice: str = "", **context: Any) -> Response:
        """`notice` is said aloud by a screen reader and shown for a moment."""
        text = markup(template, visit=self, **context)
        return html(text + markup("parts/notice.html", notice=notice) if notice and self.partial else text)

    def go(self, path: str, space: Space | None = None) -> Response:
        return redirect(self.request, self.url(path, space))


def is_partial(request: Request) -> bool:
    return "hx-request" in request.headers


def redirect(request: Request, url: str) -> Response:
    return html("", 200, {"HX-Redirect": url}) if is_partial(request) else html("", 303, {"Location": url})
