"""Probes. Neither needs a key, so neither says more than up or down."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from memthru.errors import StoreError
from memthru.web.bodies import json_response
from memthru.web.callers import memory_of


async def alive(request: Request) -> Response:
    return json_response({"status": "ok"})


def ready(request: Request) -> Response:
    """Never asks the provider. Chat outlives the database unless MEMTHRU_STRICT is set, and so does readiness."""
    memory = memory_of(request)
    if memory.health.store_answers():
        return json_response({"status": "ok"})
    if memory.settings.strict:
        raise StoreError("the database does not answer, and MEMTHRU_STRICT is set; run `memthru doctor`")
    return json_response({"status": "degraded"})


routes = [Route("/healthz", alive), Route("/readyz", ready)]
