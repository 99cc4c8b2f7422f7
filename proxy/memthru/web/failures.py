"""Every failure leaves in the error envelope of the client's protocol, which for the API is OpenAI's."""

import logging

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memthru.errors import BadRequest, MemthruError, NotFound
from memthru.protocols import CHAT, Protocol, spoken_by
from memthru.web.bodies import json_response

log = logging.getLogger(__name__)


def error_response(error: MemthruError, protocol: Protocol = CHAT) -> Response:
    status, body = protocol.error(error)
    return json_response(body, status, error.headers)


async def no_such_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    path, headers = request.scope["path"][:200], dict(error.headers or {})
    protocol = spoken_by(path, request.headers)
    refusal = BadRequest(error.detail, headers=headers)
    if error.status_code == 404:
        base = "does not end" if protocol.vendor == "anthropic" else "ends"
        fix = f"an app's base URL {base} in /v1, the panel is at /ui, and /api/openapi.json lists the API"
        if path.startswith("/v1/") and not path.startswith("/v1/v1/"):
            fix = "memthru does not pass it on, so call the provider directly"
        refusal = NotFound(f"there is no route {path!r}; {fix}")
    elif error.status_code == 405:
        message = f"{path!r} does not take {request.method}; use {headers.get('Allow', 'another method')}"
        refusal = BadRequest(message, code="method_not_allowed", headers=headers)
    refusal.status = error.status_code
    return error_response(refusal, protocol)


class Failures:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        started = False

        async def watched(message: Message) -> None:
            nonlocal started
            started = True
            await send(message)

        try:
            await self.app(scope, receive, watched)
        except ClientDisconnect:
            return
        except Exception as error:
            if started or not isinstance(error, MemthruError):
                log.exception("a request failed")
            # A response that has begun is left unfinished, and the server then closes its connection.
            if not started:
                unknown = MemthruError("memthru failed on this request; its log says where")
                protocol = spoken_by(scope["path"], Headers(scope=scope))
                await error_response(error if isinstance(error, MemthruError) else unknown, protocol)(
                    scope, receive, send
                )
