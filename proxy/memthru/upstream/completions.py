"""memthru's own calls to a model, which must suit upstreams that disagree about every optional field."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple

from memthru.errors import UpstreamError
from memthru.protocols.json import Json, field, objects, parse
from memthru.protocols.messages import prepend, text_of, without_thinking
from memthru.upstream.provider import UpstreamResponse
from memthru.upstream.routing import Destination

_OPTIONAL = ("response_format", "temperature", "max_tokens", "max_completion_tokens")
_CODE = re.compile(r"[a-z_]{1,60}")
_HINTS = {401: "; check the key", 403: "; check the key", 404: "; check the model's name and the base URL"}


class Completion(NamedTuple):
    text: str
    finish_reason: str | None
    tokens: int
    """Prompt and answer together, as the upstream counted them; 0 if it did not say."""


class Refused(UpstreamError):
    """An error in answer to a call of memthru's own. The upstream's words may quote a user's, and are left out."""

    code = "upstream_refused"

    def __init__(self, to: Destination, status: int, body: Any) -> None:
        code = field(body, "error", "code")
        detail = f" ({code})" if isinstance(code, str) and _CODE.fullmatch(code) else ""
        answered = f"answered {status}" if status >= 400 else "reported an error"
        super().__init__(f"the upstream {to.name} {answered}{detail}{_HINTS.get(status, '')}")
        self.upstream_status = status


def request_body(
    to: Destination,
    messages: Sequence[Mapping[str, Any]],
    task: str,
    schema: Json | None,
    max_tokens: int | None,
) -> Json:
    items = [dict(message) for message in messages]
    if to.pins == "user" and len(items) > 1 and items[0]["role"] == "system":
        items[:2] = [prepend(items[1], text_of(items[0]))]
    body: Json = {"messages": items, "temperature": 0}
    if schema is not None:
        body["response_format"] = {"type": "json_schema", "json_schema": {"name": task, "schema": schema}}
    if max_tokens is not None:
        body["max_tokens"] = max_tokens
    return body


async def complete(
    to: Destination, body: Json, send: Callable[[Json], Awaitable[UpstreamResponse]], refused: set[str]
) -> Completion:
    """`refused` holds the fields that this model is known to refuse, and gains those that it refuses now."""
    left_out = set(refused)
    while True:
        asked = _without(body, left_out)
        response = await send(asked)
        data = await response.read()
        suspects = _suspects(asked, data) if response.status in (400, 422, 501) else set()
        if not suspects:
            completion = _completion(to, response.status, parse(data))
            refused |= left_out
            return completion
        left_out |= suspects


def _without(body: Json, left_out: set[str]) -> Json:
    if "max_tokens" in left_out and "max_tokens" in body:
        # The models that want the newer name spend part of it on reasoning.
        body = body | {"max_completion_tokens": body["max_tokens"] + 8192}
    return {name: value for name, value in body.items() if name not in left_out}


def _suspects(body: Json, error: bytes) -> set[str]:
    """The optional fields that an error names or, where it names none, those that are most often to blame."""
    text = error.decode("utf-8", "replace").lower()
    if "context" in text:
        return set()
    named = {name for name in _OPTIONAL if name in text} | (
        {"response_format"} if "schema" in text else set()
    )
    return named & body.keys() or {"response_format", "temperature"} & body.keys()


def _completion(to: Destination, status: int, body: Any) -> Completion:
    if status >= 300 or field(body, "error"):
        raise Refused(to, status, body)
    choice = next(iter(objects(field(body, "choices"))), {})
    if not isinstance(choice.get("message"), dict):
        raise UpstreamError(
            f"the upstream {to.name} did not answer with a completion", code="upstream_bad_reply"
        )
    reason, tokens = choice.get("finish_reason"), field(body, "usage", "total_tokens")
    return Completion(
        without_thinking(text_of(choice["message"])),
        reason if isinstance(reason, str) else None,
        tokens if isinstance(tokens, int) else 0,
    )
