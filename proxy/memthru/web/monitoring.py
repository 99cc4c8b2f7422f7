"""The probes, which need no key and so say no more than up or down, and `/metrics` for Prometheus."""

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from memthru.errors import Forbidden, StoreError
from memthru.web.bodies import json_response
from memthru.web.callers import caller_of, memory_of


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


def scrape(request: Request) -> Response:
    """Answers with the database down too, since that is when it is read."""
    caller, memory = caller_of(request), memory_of(request)
    if not (caller.admin or caller.keyless):
        raise Forbidden("/metrics counts every tenant's use; send MEMTHRU_METRICS_KEY or the admin key")
    return Response(memory.health.metrics(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


routes = [Route("/healthz", alive), Route("/readyz", ready), Route("/metrics", scrape)]
