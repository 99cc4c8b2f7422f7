"""`/metrics`, for Prometheus."""

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from memthru.errors import Forbidden
from memthru.web.callers import caller_of, memory_of


def scrape(request: Request) -> Response:
    """Answers with the database down too, since that is when it is read."""
    caller, memory = caller_of(request), memory_of(request)
    if not (caller.admin or caller.keyless):
        raise Forbidden("/metrics counts every tenant's use; send MEMTHRU_METRICS_KEY or the admin key")
    return Response(memory.health.metrics(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


routes = [Route("/metrics", scrape)]
