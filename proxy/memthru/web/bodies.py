"""Reading a request's body within its limit, and answering in JSON."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from memthru.errors import BadRequest, TooLarge
from memthru.protocols import json
from memthru.settings import Settings

# Past this, parsing takes longer than the hop to a thread.
_PARSED_INLINE = 256 * 1024


async def read_body(request: Request, settings: Settings) -> bytes:
    limit = settings.max_body_bytes
    refusal = TooLarge(f"the body is larger than the limit of {limit:,} bytes (MEMTHRU_MAX_BODY_BYTES)")
    return b"".join([chunk async for chunk in chunks_within(request, limit, refusal)])


async def chunks_within(request: Request, limit: int, refusal: Exception) -> AsyncIterator[bytes]:
    if int(request.headers.get("content-length") or 0) > limit:
        raise refusal
    size = 0
    async for chunk in request.stream():
        if (size := size + len(chunk)) > limit:
            raise refusal
        yield chunk


async def parse_body(request: Request, data: bytes, settings: Settings) -> dict[str, Any]:
    if request.headers.get("content-encoding", "identity").lower() != "identity":
        raise BadRequest("the body is compressed; send plain JSON, without Content-Encoding")
    if len(data) <= _PARSED_INLINE:
        return json.loads(data, settings.max_json_depth)
    return await asyncio.to_thread(json.loads, data, settings.max_json_depth)


def json_response(data: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", **(headers or {})}
    return Response(json.dumps(data), status, headers, media_type="application/json")
