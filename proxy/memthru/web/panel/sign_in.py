"""Signing in by key or by link, signing out, and choosing a space."""

import asyncio
import re
from urllib.parse import unquote

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from memthru.errors import BadRequest, MemthruError, Unauthorized
from memthru.memory import sessions
from memthru.memory.sessions import LINK_PATH
from memthru.web.callers import CALLER, memory_of
from memthru.web.origins import is_https
from memthru.web.panel.pages import ASKED_FOR, SIGN_IN, failure, form_of, page
from memthru.web.panel.protection import refuse_other_sites
from memthru.web.panel.render import html, markup
from memthru.web.panel.visit import Visit, redirect

_MOST_SPACES = 100
_PAGE = re.compile(r"/ui(?:[/?][!-~]*)?")


async def sign_in(request: Request) -> Response:
    if CALLER in request.scope:
        return redirect(request, "/ui")
    if request.method != "POST":
        return html(markup("sign_in.html", problem=None))
    try:
        refuse_other_sites(request)
        secret = (await form_of(request)).get("key", "").strip()
        caller = await request.app.state.keys.by_secret(secret)
        token = await asyncio.to_thread(memory_of(request).sessions.sign_in, caller)
    except Unauthorized:
        problem = "That key does not open this memory. It may be mistyped, or revoked."
        return html(markup("sign_in.html", problem=problem), 401)
    except MemthruError as error:
        return html(markup("sign_in.html", problem=error.message), error.status, error.headers)
    asked = unquote(request.cookies.get(ASKED_FOR, ""))
    response = _welcomed(request, token, sessions.SESSION_SECONDS, asked if _PAGE.fullmatch(asked) else "/ui")
    if asked:
        response.delete_cookie(ASKED_FOR, path=SIGN_IN)
    return response


def enter(request: Request) -> Response:
    if request.method == "HEAD":
        return html("")  # A link checker must not use the link up.
    try:
        token = memory_of(request).sessions.follow_link(request.query_params.get("token", ""))
    except MemthruError as error:
        return failure(request, error)
    if token is None:
        return failure(
            request, Unauthorized("this link was used already or has expired; ask your app for another")
        )
    return _welcomed(request, token, sessions.GUEST_SECONDS)


def _welcomed(request: Request, token: str, seconds: int, address: str = "/ui") -> Response:
    response = redirect(request, address)
    # Lax, not Strict: a link is followed from another site, and no GET of a page changes anything.
    response.set_cookie(
        memory_of(request).sessions.cookie_name,
        token,
        max_age=seconds,
        path="/ui",
        secure=is_https(request),
        httponly=True,
        samesite="lax",
    )
    return response


@page("POST", "/ui/sign-out", poll=True)
def sign_out(visit: Visit) -> Response:
    if not visit.signed_in:
        raise BadRequest("nobody is signed in")
    name = visit.memory.sessions.cookie_name
    visit.memory.sessions.sign_out(visit.request.cookies[name])
    response = redirect(visit.request, SIGN_IN)
    response.delete_cookie(name, path="/ui")
    return response


@page("GET", "/ui/spaces")
def spaces(visit: Visit) -> Response:
    found = visit.memory.spaces.visible(visit.viewer, visit.text("q"), _MOST_SPACES + 1)
    return visit.show("spaces.html", spaces=found[:_MOST_SPACES], more=len(found) > _MOST_SPACES)


form = Route(SIGN_IN, sign_in, methods=["GET", "POST"])
link = Route(LINK_PATH, enter)
