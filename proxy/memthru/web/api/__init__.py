"""The memory API. A route is a function under `@endpoint` in one of these modules."""

import re
from functools import cache
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from memthru.web.api import files, forget, links, notes, profile, reviews, status, tenants, traces
from memthru.web.api.endpoint import Endpoint
from memthru.web.api.openapi import describe
from memthru.web.bodies import json_response

_MODULES = (notes, profile, traces, forget, reviews, status, files, links, tenants)
ENDPOINTS = [found for module in _MODULES for found in vars(module).values() if isinstance(found, Endpoint)]


@cache
def _description() -> dict[str, Any]:
    return describe(ENDPOINTS)


def openapi(request: Request) -> Response:
    return json_response(_description())


def _route(path: str) -> Route:
    """One route for all of a path's methods, so that a 405 names every one that is allowed."""
    by_method = {endpoint.method: endpoint for endpoint in ENDPOINTS if endpoint.path == path}

    async def respond(request: Request) -> Response:
        return await by_method["GET" if request.method == "HEAD" else request.method].respond(request)

    # A name may hold a slash.
    return Route(re.sub(r"\{(user|name)}", r"{\1:path}", path), respond, methods=list(by_method))


routes = [
    *map(_route, dict.fromkeys(endpoint.path for endpoint in ENDPOINTS)),
    Route("/api/openapi.json", openapi),
]
