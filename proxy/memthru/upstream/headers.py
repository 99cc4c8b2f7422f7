"""Which headers cross the proxy, in each direction. All names are lower-case."""

from collections.abc import Iterable, Mapping

from memthru.upstream.routing import Destination

CREDENTIALS = ("authorization", "api-key", "x-api-key", "x-goog-api-key")
# These choose the account that a client's key is billed to, and mean nothing beside another key.
_ACCOUNT = ("openai-organization", "openai-project")
_ANTHROPIC_KEY, _ANTHROPIC_LOGIN = "sk-ant-", "sk-ant-oat"
_ANTHROPIC_VERSION = {"anthropic-version": "2023-06-01"}

_ONE_HOP = frozenset(
    {"connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "http2-settings"}
    | {"content-length", "content-encoding"}
)
# What a browser or a front proxy says about its own connection to memthru, and about who has signed in.
_NOT_UP = _ONE_HOP | {
    *("host", "cookie", "expect", "accept-encoding", "origin", "referer"),
    *("forwarded", "x-real-ip", "true-client-ip", "cdn-loop"),
}
_NOT_UP_PREFIXES = (
    *("x-memory-", "proxy-", "x-forwarded-", "sec-", "cf-", "x-amzn-oidc-", "x-auth-request-"),
    *("x-goog-iap-", "x-goog-authenticated-user-", "x-ms-token-", "x-ms-client-principal", "tailscale-"),
)
# A client sets these itself, for Cloudflare's AI Gateway.
_MEANT_FOR_UPSTREAM = "cf-aig-"
# What would be taken as a statement about memthru's own origin.
_NOT_DOWN = _ONE_HOP | {
    *("date", "server", "server-timing", "set-cookie", "vary", "alt-svc", "nel", "report-to"),
    *("strict-transport-security", "content-security-policy", "reporting-endpoints"),
}
_NOT_DOWN_PREFIXES = ("x-memory-", "proxy-", "access-control-", "cf-")


def credential_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Just those that authenticate a client to its provider."""
    if not any(headers.get(name) for name in CREDENTIALS):
        return {}
    return {name: headers[name] for name in (*CREDENTIALS, *_ACCOUNT) if headers.get(name)}


def client_key(headers: Mapping[str, str]) -> str | None:
    """The bare key, in whichever header it came."""
    for name in CREDENTIALS:
        value = headers.get(name, "")
        if key := (value.partition(" ")[2] if name == "authorization" else value).strip():
            return key
    return None


def is_login(headers: Mapping[str, str]) -> bool:
    """Whether the client has a subscription's token, which is for its own calls only."""
    signed_in = "oauth-" in headers.get("anthropic-beta", "") and "authorization" in headers
    return signed_in or any(_ANTHROPIC_LOGIN in headers.get(name, "") for name in CREDENTIALS)


def withheld(headers: Mapping[str, str], to: Destination) -> list[str]:
    """The headers with an Anthropic key or login token that this upstream must not see."""
    login = is_login(headers)
    # A client of OpenAI's protocols may mean its Anthropic API key for a gateway, but not for OpenAI itself.
    for_gateway = to.protocol.vendor != "anthropic" and not to.upstream.startswith("https://api.openai.com/")
    if to.gets_anthropic_key or (for_gateway and not login):
        return []
    return [name for name in CREDENTIALS if name in headers and (login or _ANTHROPIC_KEY in headers[name])]


def going_up(headers: Mapping[str, str], to: Destination) -> dict[str, str]:
    """Where the route has a key, the client's own credentials stay behind."""
    behind = {name.strip() for name in headers.get("connection", "").lower().split(",")}
    behind.update((*CREDENTIALS, *_ACCOUNT) if to.authorization else withheld(headers, to))
    kept = {
        name: value
        for name, value in headers.items()
        if name not in _NOT_UP
        and name not in behind
        and (not name.startswith(_NOT_UP_PREFIXES) or name.startswith(_MEANT_FOR_UPSTREAM))
    }
    anthropic = to.protocol.vendor == "anthropic"
    if to.authorization:
        kept["authorization"] = to.authorization
        scheme, _, key = to.authorization.partition(" ")
        if scheme == "Bearer" and (anthropic or to.is_azure) and not key.startswith(_ANTHROPIC_LOGIN):
            kept["x-api-key" if anthropic else "api-key"] = key
    return _ANTHROPIC_VERSION | kept if anthropic else kept


def coming_down(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    kept = {}
    for spelled, value in headers:
        name = spelled.lower()
        relayed = name not in _NOT_DOWN and not name.startswith(_NOT_DOWN_PREFIXES)
        if relayed and value.isascii() and value.isprintable():
            kept[name] = value
    return kept
