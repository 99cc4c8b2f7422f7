"""Browsers: which pages may call memthru, under which host names, and the address that they reach it at."""

import ipaddress
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from memthru.errors import Forbidden
from memthru.settings import Settings
from memthru.web.failures import error_response

_EXPOSED = (
    *("X-Memory-Injected", "X-Memory-Trace", "X-Memory-Status", "X-Memory-Tokens", "X-Memory-Debug"),
    *("Server-Timing", "Retry-After", "Retry-After-Ms", "X-Should-Retry", "X-Request-Id"),
    *("Content-Disposition", "Mcp-Protocol-Version", "*"),
)


def is_https(request: Request) -> bool:
    forwarded = request.headers.get("x-forwarded-proto", "").partition(",")[0].strip()
    return "https" in (request.url.scheme, forwarded)


def address_of(request: Request) -> str:
    return f"{'https' if is_https(request) else 'http'}://{request.url.netloc}"


def is_panel(path: str) -> bool:
    return path == "/ui" or path.startswith("/ui/")


def refuse_foreign(headers: Headers, settings: Settings) -> None:
    """What guards a server without keys from web pages, DNS rebinding included."""
    host, origin = headers.get("host", "localhost"), headers.get("origin")
    name, port = _address(f"//{host}")
    if not _is_local(name, settings.allowed_hosts):
        raise Forbidden(
            f"without keys memthru answers only to localhost, not to Host {host[:100]!r}; "
            "set MEMTHRU_KEYS, or add that name to MEMTHRU_ALLOWED_HOSTS",
            code="foreign_host",
        )
    if origin is None or _origins(settings) & {"*", origin.lower()}:
        return
    origin_name, origin_port = _address(origin)
    if origin_port != port or not _is_local(origin_name, settings.allowed_hosts):
        raise _foreign(origin)


class CrossOrigin(CORSMiddleware):
    """CORS for the listed origins, but never for the panel. A refused preflight names the fix."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        super().__init__(
            app, _origins(settings), ["*"], ["*"], allow_private_network=True, expose_headers=_EXPOSED
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self.app if is_panel(scope.get("path", "")) else super().__call__)(scope, receive, send)

    def preflight_response(self, request_headers: Headers) -> Response:
        if not self.is_allowed_origin(request_headers["origin"]):
            return error_response(_foreign(request_headers["origin"]))
        return super().preflight_response(request_headers)

    @staticmethod
    def allow_explicit_origin(headers: MutableHeaders, origin: str) -> None:
        CORSMiddleware.allow_explicit_origin(headers, origin)
        headers["Timing-Allow-Origin"] = origin


def _foreign(origin: str) -> Forbidden:
    return Forbidden(
        f"pages from Origin {origin[:100]!r} may not call memthru; add it to MEMTHRU_CORS_ORIGINS",
        code="foreign_origin",
    )


def _origins(settings: Settings) -> set[str]:
    return {listed.rstrip("/").lower() for listed in settings.cors_origins}


def _address(url: str) -> tuple[str, int | None]:
    try:
        parts = urlsplit(url)
        return ("", None) if "@" in parts.netloc else ((parts.hostname or "").rstrip("."), parts.port)
    except ValueError:
        return "", None


@lru_cache(maxsize=32)
def _is_local(name: str, allowed: tuple[str, ...]) -> bool:
    if name == "localhost" or (name and name in (_address(f"//{host}")[0] for host in allowed)):
        return True
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
