"""An upstream with a base URL: bytes go there and bytes come back, with no retries."""

import asyncio
import os
import urllib.request
from collections.abc import AsyncIterator
from functools import lru_cache
from urllib.parse import quote, urlsplit

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport

from memthru.errors import BadRequest, UpstreamError, UpstreamTimeout
from memthru.protocols.json import Json, dumps
from memthru.upstream.headers import coming_down
from memthru.upstream.provider import UpstreamResponse
from memthru.upstream.routing import Destination, is_loopback

_CONNECT_SECONDS = 10
# The routes that Azure's dated API has below a deployment.
_DEPLOYED = ("/chat/completions", "/completions", "/embeddings", "/audio/", "/images/")
_PROXY = "the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY"
# The transport lets some of aiohttp's errors through.
_FAILURES = (httpx.HTTPError, aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)


class HttpProvider:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._extensions = {"timeout": httpx.Timeout(timeout, connect=_CONNECT_SECONDS).as_dict()}
        self._clients: dict[asyncio.AbstractEventLoop, dict[str, AiohttpTransport]] = {}

    async def send(
        self, to: Destination, path: str, query: str, headers: dict[str, str], body: Json
    ) -> UpstreamResponse:
        return await self.pass_through(
            to, "POST", path, query, headers | {"content-type": "application/json"}, dumps(body)
        )

    async def pass_through(
        self, to: Destination, method: str, path: str, query: str, headers: dict[str, str], body: bytes
    ) -> UpstreamResponse:
        # A compressor holds a stream's first words back.
        headers = {"user-agent": "memthru"} | headers | {"accept-encoding": "identity"}
        try:
            url = _parsed(_url(to, path, query))
            request = httpx.Request(
                method,
                url,
                headers=httpx.Headers(headers, encoding="latin-1").raw,
                content=body,
                extensions=self._extensions,
            )
            # The socket's own timeout starts only once the request is sent, and a stalled server reads nothing.
            async with asyncio.timeout(self._timeout):
                response = await self._transport(to).handle_async_request(request)
        except _FAILURES as error:
            raise self._failure(to, error) from None
        except (ValueError, httpx.InvalidURL):
            raise BadRequest(
                "the address, a header or the upstream's key holds a character that HTTP does not allow"
            ) from None

        if 300 <= response.status_code < 400 and "location" in response.headers:
            # Relayed, it would lead the client past memthru, with its key.
            await response.aclose()
            moved = response.headers["location"].partition("?")[0][:200]
            message = f"the upstream {to.name} redirects to {moved!a}; set the upstream to the new base URL"
            raise UpstreamError(message, code="upstream_bad_reply")
        relayed = coming_down(response.headers.multi_items())
        return UpstreamResponse(response.status_code, relayed, self._chunks(to, response), response.aclose)

    async def aclose(self) -> None:
        for client in self._clients.pop(asyncio.get_running_loop(), {}).values():
            await client.aclose()

    def _transport(self, to: Destination) -> AiohttpTransport:
        """With no client around it, since users share these connections and so must share no cookies."""
        clients = self._clients.setdefault(asyncio.get_running_loop(), {})
        if to.upstream not in clients:
            # The session has the TLS settings, so the transport need not load certificates of its own.
            clients[to.upstream] = AiohttpTransport(client=_session, proxy=proxy_for(to), verify=False)
        return clients[to.upstream]

    async def _chunks(self, to: Destination, response: httpx.Response) -> AsyncIterator[bytes]:
        try:
            # With nothing to decode, httpx's further layers would double what a chunk costs.
            raw, plain = response.stream, "content-encoding" not in response.headers
            async for chunk in (
                raw if plain and isinstance(raw, httpx.AsyncByteStream) else response.aiter_bytes()
            ):
                yield chunk
        except httpx.TimeoutException as error:
            raise self._failure(to, error) from None
        except _FAILURES:
            raise UpstreamError(f"the upstream {to.name} broke off its reply", code="upstream_cut") from None

    def _failure(self, to: Destination, error: Exception) -> UpstreamError:
        """In our own words, since the library's may quote what the upstream sent."""
        upstream = f"the upstream {to.name}"
        cause = error.__cause__ if isinstance(error, httpx.HTTPError) else error
        if isinstance(cause, aiohttp.ConnectionTimeoutError):
            return UpstreamTimeout(f"cannot reach {upstream}: no connection within {_CONNECT_SECONDS} s")
        if isinstance(cause, TimeoutError):
            return UpstreamTimeout(
                f"{upstream} was silent for {self._timeout:g} s (MEMTHRU_UPSTREAM_TIMEOUT)"
            )
        if isinstance(cause, aiohttp.ClientSSLError):
            return UpstreamError(
                f"cannot reach {upstream}: TLS failed; check the scheme, or set SSL_CERT_FILE"
            )
        if isinstance(cause, aiohttp.ClientConnectorDNSError):
            return UpstreamError(f"cannot reach {upstream}: its host name does not resolve")
        if isinstance(cause, aiohttp.ClientProxyConnectionError | aiohttp.ClientHttpProxyError):
            return UpstreamError(f"cannot reach {upstream} through {_PROXY}")
        if isinstance(cause, aiohttp.ClientConnectorError):
            reason = os.strerror(cause.errno).lower() if cause.errno else "the connection failed"
            return UpstreamError(f"cannot reach {upstream}: {reason}; check that it is running")
        if isinstance(cause, aiohttp.ClientResponseError):
            return UpstreamError(f"{upstream} did not answer in HTTP", code="upstream_bad_reply")
        return UpstreamError(f"{upstream} closed the connection without an answer")


def _session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar(), max_field_size=32 * 1024
    )


_parsed = lru_cache(64)(httpx.URL)


def _url(to: Destination, path: str, query: str) -> str:
    """The base URL's own query wins over the client's."""
    address, _, own_query = to.upstream.partition("?")
    address = address.rstrip("/")
    azure = to.is_azure or (address.endswith("/openai") and "api-version=" in query)
    if azure and to.model and path.startswith(_DEPLOYED):
        address += "/deployments/" + quote(to.model, safe="").replace("..", "%2E%2E")
    taken = {pair.partition("=")[0] for pair in own_query.split("&")}
    if address.endswith("/openai/v1"):
        taken.add("api-version")  # Azure's v1 API refuses a dated one.
    given = [pair for pair in query.split("&") if pair.partition("=")[0] not in taken]
    joined = "&".join(filter(None, (own_query, quote("&".join(given), safe="%&=+/:,;@[]"))))
    return address + quote(path, safe="%/:@") + (f"?{joined}" if joined else "")


def proxy_for(to: Destination) -> httpx.Proxy | None:
    """httpx's own reading of the environment would send loopback to the proxy too, and fails on a SOCKS one."""
    url = urlsplit(to.upstream)
    if is_loopback(to.upstream):
        return None
    if urllib.request.proxy_bypass(f"{url.hostname}:{url.port or (443 if url.scheme == 'https' else 80)}"):
        return None
    proxies = urllib.request.getproxies()
    address = proxies.get(url.scheme) or proxies.get("all")
    if not address:
        return None
    if "://" in address and not address.lower().startswith(("http://", "https://")):
        raise UpstreamError(
            f"cannot reach the upstream {to.name}: {_PROXY} must be an HTTP proxy, not SOCKS; "
            "set HTTPS_PROXY, or list the upstream in NO_PROXY"
        )
    return httpx.Proxy(address if "://" in address else f"http://{address}")
