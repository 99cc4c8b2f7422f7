"""The seam between memthru and a kind of upstream."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from memthru import protocols
from memthru.errors import UpstreamError
from memthru.protocols.json import Json, dumps
from memthru.upstream.routing import Destination

MAX_REPLY_BYTES = 128 * 2**20


@dataclass(frozen=True, slots=True)
class PassedRequest:
    """A client's request to a route without memory."""

    protocol: protocols.Protocol
    method: str
    path: str
    query: str
    headers: Mapping[str, str]
    body: bytes


async def _nothing_to_close() -> None:
    pass


@dataclass(slots=True)
class UpstreamResponse:
    status: int
    headers: dict[str, str]
    """Those that may be relayed, with lower-case names."""
    chunks: AsyncIterator[bytes]
    """Raises UpstreamError if the reply breaks off."""
    aclose: Callable[[], Awaitable[None]] = _nothing_to_close

    @classmethod
    def of(cls, media_type: str, data: bytes, status: int = 200) -> "UpstreamResponse":
        async def chunks() -> AsyncIterator[bytes]:
            yield data

        return cls(status, {"content-type": media_type}, chunks())

    @classmethod
    def of_json(cls, value: Any, status: int = 200) -> "UpstreamResponse":
        return cls.of("application/json", dumps(value), status)

    def with_body(self, data: bytes) -> "UpstreamResponse":
        """This response again, after its body has been read."""
        return UpstreamResponse(self.status, self.headers, self.of("", data).chunks)

    async def read(self, start: bytes = b"") -> bytes:
        """The whole body, of which `start` has been taken already. Closes the response."""
        body = bytearray(start)
        try:
            async for chunk in self.chunks:
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise UpstreamError("the upstream's reply is over 128 MiB", code="upstream_bad_reply")
        finally:
            await self.aclose()
        return bytes(body)


class Provider(Protocol):
    """`headers` are ready to go upstream. A provider that cannot be reached raises UpstreamError."""

    async def send(
        self, to: Destination, path: str, query: str, headers: dict[str, str], body: Json
    ) -> UpstreamResponse:
        """A request that memthru has parsed."""

    async def pass_through(
        self, to: Destination, method: str, path: str, query: str, headers: dict[str, str], body: bytes
    ) -> UpstreamResponse: ...

    async def aclose(self) -> None:
        """Close the connections of the running event loop."""
