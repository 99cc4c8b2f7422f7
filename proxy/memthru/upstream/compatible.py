"""An upstream that speaks OpenAI's protocol: bytes go there and bytes come back, with no retries."""

import asyncio
import ipaddress
import os
import urllib.request
from collections.abc import AsyncIterator
from functools import cache
from urllib.parse import quote

import aiohttp
from yarl import URL

from memthru.errors import BadRequest, UpstreamError, UpstreamTimeout
from memthru.protocols.json import Json, dumps
from memthru.upstream.headers import coming_down
from memthru.upstream.provider import UpstreamResponse
from memthru.upstream.routing import Destination

_CONNECT_SECONDS = 10


class Compatible:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._sessions: dict[asyncio.AbstractEventLoop, aiohttp.ClientSession] = {}

    async def send(self, to: Destination, path: str, body: Json, headers: dict[str, str]) -> UpstreamResponse:
        return await self.pass_through(
            to, "POST", path, "", headers | {"content-type": "application/json"}, dumps(body)
        )

    async def pass_through(
        self, to: Destination, method: str, path: str, query: str, headers: dict[str, str], body: bytes
    ) -> UpstreamResponse:
        try:
            # The socket's own timeout starts only once the request is sent, and a stalled server reads nothing.
            async with asyncio.timeout(self._timeout):
                response = await self._session().request(
                    method,
                    _url(to.upstream, path, query),
                    # A compressor holds a stream's first words back.
                    headers=headers | {"accept-encoding": "identity"},
                    data=body or None,
                    allow_redirects=False,
                    proxy=_proxy_for(to.upstream),
                )
        except (aiohttp.ClientError, OSError) as error:
            raise self._failure(to, error) from None
        except ValueError:
            raise BadRequest(
                "a header or the upstream's key holds a character that HTTP does not allow"
            ) from None

        async def aclose() -> None:
            response.close()

        if 300 <= response.status < 400 and "location" in response.headers:
            # Relayed, it would lead the client past memthru, with its key.
            response.close()
            moved = response.headers["location"].partition("?")[0][:200]
            message = f"the upstream {to.name} redirects to {moved!a}; set the upstream to the new base URL"
            raise UpstreamError(message, code="upstream_bad_reply")
        return UpstreamResponse(
            response.status, coming_down(response.headers.items()), self._chunks(to, response), aclose
        )

    async def aclose(self) -> None:
        if session := self._sessions.pop(asyncio.get_running_loop(), None):
            await session.close()

    def _session(self) -> aiohttp.ClientSession:
        loop = asyncio.get_running_loop()
        if loop not in self._sessions:
            self._sessions[loop] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0),
                # Users share these connections, so they must not share cookies.
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS, sock_read=self._timeout),
                skip_auto_headers=("content-type",),
                max_field_size=32 * 1024,
            )
        return self._sessions[loop]

    async def _chunks(self, to: Destination, response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
        try:
            while chunk := await response.content.readany():
                yield chunk
        except TimeoutError as error:
            raise self._failure(to, error) from None
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError):
            raise UpstreamError(f"the upstream {to.name} broke off its reply", code="upstream_cut") from None

    def _failure(self, to: Destination, error: Exception) -> UpstreamError:
        """In our own words, since the library's may quote what the upstream sent."""
        upstream = f"the upstream {to.name}"
        if isinstance(error, aiohttp.ConnectionTimeoutError):
            return UpstreamTimeout(f"cannot reach {upstream}: no connection within {_CONNECT_SECONDS} s")
        if isinstance(error, TimeoutError):
            return UpstreamTimeout(
                f"{upstream} was silent for {self._timeout:g} s (MEMTHRU_UPSTREAM_TIMEOUT)"
            )
        if isinstance(error, aiohttp.ClientSSLError):
            return UpstreamError(
                f"cannot reach {upstream}: TLS failed; check the scheme, or set SSL_CERT_FILE"
            )
        if isinstance(error, aiohttp.ClientConnectorDNSError):
            return UpstreamError(f"cannot reach {upstream}: its host name does not resolve")
        if isinstance(error, aiohttp.ClientProxyConnectionError | aiohttp.ClientHttpProxyError):
            return UpstreamError(f"cannot reach {upstream} through the proxy in HTTP_PROXY or HTTPS_PROXY")
        if isinstance(error, aiohttp.ClientConnectorError):
            cause = os.strerror(error.errno).lower() if error.errno else "the connection failed"
            return UpstreamError(f"cannot reach {upstream}: {cause}; check that it is running")
        if isinstance(error, aiohttp.ClientResponseError):
            return UpstreamError(f"{upstream} did not answer in HTTP", code="upstream_bad_reply")
        return UpstreamError(f"{upstream} closed the connection without an answer")


def _url(upstream: str, path: str, query: str) -> URL:
    base = _base(upstream)
    joined = "&".join(filter(None, (base.raw_query_string, quote(query, safe="%&=+/:,;@"))))
    address = f"{base.scheme}://{base.raw_authority}{base.raw_path.rstrip('/')}{quote(path, safe='%/:@')}"
    return URL(f"{address}?{joined}" if joined else address, encoded=True)


@cache
def _base(upstream: str) -> URL:
    return URL(upstream)


@cache
def _proxy_for(upstream: str) -> str | None:
    """Looked up once. aiohttp's `trust_env` would do it for each request, and would send ~/.netrc's logins."""
    url = _base(upstream)
    host = url.host or ""
    try:
        local = ipaddress.ip_address(host).is_loopback
    except ValueError:
        local = host == "localhost"
    return None if local or urllib.request.proxy_bypass(host) else urllib.request.getproxies().get(url.scheme)
