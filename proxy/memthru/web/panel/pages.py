"""How a page is written: a function from a `Visit` to a response, behind the checks that all of them share."""

import asyncio
import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, quote

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from memthru.errors import BadRequest, Forbidden, MemthruError, Unauthorized
from memthru.memory.sessions import Viewer
from memthru.notes import Space, storable
from memthru.text.names import checked_name, shared_name
from memthru.web.bodies import read_body
from memthru.web.callers import CALLER, memory_of, names_of
from memthru.web.panel import messages
from memthru.web.panel.protection import check_token, refuse_other_sites
from memthru.web.panel.render import html, markup
from memthru.web.panel.visit import NAMES, Visit, is_partial, redirect

SIGN_IN = "/ui/sign-in"
ASKED_FOR = "memthru_next"
"""A cookie with the address that sign-in goes on to."""
_MOST_FIELDS = 100


def page(method: str, path: str, *, upload: bool = False, poll: bool = False) -> Callable[[Any], Route]:
    """A handler that is not async runs in a thread. With `upload` it reads the body itself.

    A `poll` is the page's own asking for news, and is not counted against the key's rate limit.
    """

    def route(handler: Callable[[Visit], Any]) -> Route:
        async def respond(request: Request) -> Response:
            visit, response = None, None
            try:
                visit = await _visit(request, charge=not poll)
                if method != "GET":
                    visit = await _posted(visit, upload)
                if inspect.iscoroutinefunction(handler):
                    response = await handler(visit)
                else:
                    response = await asyncio.to_thread(handler, visit)
            except Unauthorized:
                return _to_sign_in(request)
            except MemthruError as error:
                return await asyncio.to_thread(failure, request, error, visit)
            assert isinstance(response, Response)
            return response

        return Route(path, respond, methods=[method], name=f"panel.{handler.__module__}.{handler.__name__}")

    return route


def _to_sign_in(request: Request) -> Response:
    response = redirect(request, SIGN_IN)
    if request.method == "GET" and not is_partial(request) and request.url.path != "/ui/export":
        asked = quote(
            f"{request.scope['raw_path'].decode('latin-1')}?{request.url.query}".rstrip("?"), safe=""
        )
        response.set_cookie(ASKED_FOR, asked, max_age=600, path=SIGN_IN, httponly=True)
    return response


def failure(request: Request, error: MemthruError, visit: Visit | None = None) -> Response:
    """In a page that is already there it is an alert, and whatever was typed stays."""
    told = messages.of_error(error, bool(visit and visit.operator))
    if is_partial(request):
        swap = {"HX-Retarget": "#alert", "HX-Reswap": "innerHTML", "HX-Reselect": "#failure"}
        return html(markup("parts/failure.html", error=error, told=told), error.status, error.headers | swap)
    return html(markup("error.html", error=error, told=told, visit=visit), error.status, error.headers)


async def form_of(request: Request) -> dict[str, str]:
    body = await read_body(request, memory_of(request).settings)
    try:
        pairs = parse_qsl(body.decode(errors="replace"), keep_blank_values=True, max_num_fields=_MOST_FIELDS)
    except ValueError:
        raise BadRequest("this form has too many fields") from None
    return {name: storable(value.replace("\r\n", "\n")) for name, value in pairs}


async def _visit(request: Request, charge: bool) -> Visit:
    memory, caller = memory_of(request), request.scope.get(CALLER)
    by_header = caller is not None and not caller.keyless
    token = "" if by_header else request.cookies.get(memory.sessions.cookie_name, "")
    session = await asyncio.to_thread(memory.sessions.viewer_of, token) if token else None
    if session is None and caller is None:
        raise Unauthorized("sign in first")
    if session and charge and not session.caller.keyless:
        await request.app.state.keys.by_digest(session.caller.digest)
    viewer = session or Viewer(caller)  # type: ignore[arg-type]
    fields = {name: storable(value) for name, value in request.query_params.items()}
    home = names_of(request).space if by_header else viewer.home
    limit = memory.settings.max_id_length
    if "shared" in fields:
        tenant = checked_name(fields.get("tenant", home.tenant), "tenant", limit)
        space = Space.shared(tenant, shared_name(fields["shared"], "shared", limit))
    else:
        space = replace(
            home, **{name: checked_name(fields[name], name, limit) for name in NAMES if name in fields}
        )
    if not viewer.may_see(space):
        raise Forbidden("that memory is somebody else's")
    csrf = memory.sessions.csrf_token(token if session else "", viewer.caller)
    return Visit(request, memory, viewer, viewer.caller.view_of(space), csrf, session is not None, fields)


async def _posted(visit: Visit, upload: bool) -> Visit:
    refuse_other_sites(visit.request)
    form = {} if upload else await form_of(visit.request)
    check_token(visit.request.headers.get("x-csrf-token") or form.get("csrf", ""), visit.csrf)
    return replace(visit, fields={**visit.fields, **form})
