"""The models behind memthru: servers with a base URL, other providers through LiteLLM, and `echo`."""

from memthru.protocols import Completion
from memthru.upstream.completions import Refused
from memthru.upstream.headers import credential_headers, is_login
from memthru.upstream.provider import PassedRequest, UpstreamResponse
from memthru.upstream.routing import Destination
from memthru.upstream.upstreams import Upstreams

__all__ = [
    "Completion",
    "Destination",
    "PassedRequest",
    "Refused",
    "UpstreamResponse",
    "Upstreams",
    "credential_headers",
    "is_login",
]
