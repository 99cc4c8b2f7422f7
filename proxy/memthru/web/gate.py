"""The one check that every request passes. A route is closed unless it is named here."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from memthru.memory.keys import KEYLESS, Caller
from memthru.settings import Settings
from memthru.web.callers import CALLER, missing_key
from memthru.web.keys import Authenticator
from memthru.web.origins import is_panel, refuse_foreign

_PROBES = ("/healthz", "/readyz")


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings, keys: Authenticator) -> None:
        self.app = app
        self.settings = settings
        self.keys = keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self._admit(scope)
        await self.app(scope, receive, send)

    async def _admit(self, scope: Scope) -> None:
        headers, probe = Headers(scope=scope), scope["path"] in _PROBES
        # A probe must not wait for the database to say whether a first key has been made.
        if not (self.keys.were_required if probe else await self.keys.required()):
            refuse_foreign(headers, self.settings)
            scope[CALLER] = KEYLESS
        elif not probe:
            secret = self._secret(headers)
            # The panel has a sign-in page, and knows its visitors by a cookie.
            if not secret and is_panel(scope["path"]):
                return
            if not secret:
                raise missing_key()
            scraper = scope["path"] == "/metrics" and self.keys.is_for_metrics(secret)
            scope[CALLER] = Caller(None, digest="metrics") if scraper else await self.keys.by_secret(secret)

    def _secret(self, headers: Headers) -> str:
        """A client may send the provider's key in one of the SDKs' headers, and memthru's in another."""
        scheme, _, token = headers.get("authorization", "").partition(" ")
        sdks = (token if scheme.lower() == "bearer" else "", headers.get("x-api-key"), headers.get("api-key"))
        sent = [headers["x-memory-key"]] if headers.get("x-memory-key") else filter(None, sdks)
        secrets = [one.encode("latin-1").decode("utf-8", "replace").strip() for one in sent]
        return next(filter(self.keys.is_ours, secrets), secrets[0] if secrets else "")
