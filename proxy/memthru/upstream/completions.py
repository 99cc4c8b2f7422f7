"""memthru's own calls to a model, which must suit upstreams that disagree about every optional field."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from memthru import tokens
from memthru.errors import UpstreamError
from memthru.protocols import CHAT, PROTOCOLS, Completion, Protocol
from memthru.protocols.json import Json, field, parse
from memthru.upstream.provider import UpstreamResponse
from memthru.upstream.routing import Destination

_CODE = re.compile(r"[a-z_]{1,60}")
_HINTS = {401: "; check the key", 403: "; check the key", 404: "; check the model's name and the base URL"}
_MOST_TOKENS = 16_000

Send = Callable[[Protocol, Json], Awaitable[UpstreamResponse]]


@dataclass(frozen=True, slots=True)
class OwnCall:
    name: str
    messages: Sequence[Mapping[str, Any]]
    schema: Json | None
    max_tokens: int | None


@dataclass(slots=True)
class Quirks:
    """What earlier calls have shown about a model."""

    protocol: Protocol
    refused: set[str]
    """Optional fields that it does not take."""
    max_tokens: int = 0
    """What it needs, if it reasons before it answers."""


class Refused(UpstreamError):
    """An error in answer to a call of memthru's own. The upstream's words may quote a user's, and are left out."""

    code = "upstream_refused"

    def __init__(self, to: Destination, status: int, body: Any) -> None:
        code = field(body, "error", "code")
        detail = f" ({code})" if isinstance(code, str) and _CODE.fullmatch(code) else ""
        answered = f"answered {status}" if status >= 400 else "reported an error"
        super().__init__(f"the upstream {to.name} {answered}{detail}{_HINTS.get(status, '')}")
        self.upstream_status = status
        self.wrong_route = status in (404, 405) or (status == 400 and "v1/responses" in str(body))


async def complete(to: Destination, task: OwnCall, send: Send, quirks: Quirks) -> Completion:
    """Reasoning counts against `max_tokens`, so an answer that it crowded out is asked for again with more."""
    most = min(_MOST_TOKENS, to.window - _prompt_tokens(task)) if to.window else _MOST_TOKENS
    spent = written = 0
    while True:
        limit = task.max_tokens and max(task.max_tokens, min(most, quirks.max_tokens))
        answer = await _in_a_served_protocol(to, replace(task, max_tokens=limit), send, quirks)
        spent, written = spent + answer.tokens, written + answer.answer_tokens
        if (
            not limit
            or limit >= most
            or answer.finish_reason != "length"
            or tokens.count(answer.text) > limit // 2
        ):
            return answer._replace(tokens=spent, answer_tokens=written)
        quirks.max_tokens = limit * 4


async def _in_a_served_protocol(to: Destination, task: OwnCall, send: Send, quirks: Quirks) -> Completion:
    """Some of OpenAI's models serve only responses, and many servers only chat completions."""
    protocol = quirks.protocol
    try:
        return await _without_refused_fields(to, protocol, task, send, quirks)
    except Refused as refusal:
        other = next(
            (one for one in PROTOCOLS.values() if one.vendor == protocol.vendor and one != protocol), None
        )
        if other is None or not refusal.wrong_route or not to.has_url:
            raise
        try:
            answer = await _without_refused_fields(to, other, task, send, quirks)
        except Refused as second:
            raise (refusal if second.wrong_route else second) from None
        quirks.protocol = other
        return answer


async def _without_refused_fields(
    to: Destination, protocol: Protocol, task: OwnCall, send: Send, quirks: Quirks
) -> Completion:
    body = protocol.task_request(_messages(to, task), task.name, task.schema, task.max_tokens)
    left_out = set(quirks.refused)
    while True:
        asked = protocol.without_fields(body, left_out)
        response = await send(protocol, asked)
        data = await response.read()
        suspects = _suspects(protocol, asked, data) if response.status in (400, 422, 501) else set()
        if not suspects:
            break
        left_out |= suspects
    answer = parse(data)
    if response.status >= 300 or field(answer, "error"):
        raise Refused(to, response.status, answer)
    if (completion := protocol.completion(answer)) is None:
        raise UpstreamError(
            f"the upstream {to.name} did not answer with a completion", code="upstream_bad_reply"
        )
    quirks.refused |= left_out
    return completion


def _messages(to: Destination, task: OwnCall) -> list[Json]:
    items = [dict(message) for message in task.messages]
    if to.pins == "user" and len(items) > 1 and items[0]["role"] == "system":
        items[:2] = [CHAT.prepend(items[1], items[0]["content"])]
    return items


def _prompt_tokens(task: OwnCall) -> int:
    return sum(tokens.count(message["content"]) for message in task.messages)


def _suspects(protocol: Protocol, body: Json, error: bytes) -> set[str]:
    """The optional fields that an error names or, where it names none, those that are most often to blame."""
    text = error.decode("utf-8", "replace").lower()
    if "context" in text or "v1/responses" in text:
        return set()
    usual = {protocol.schema_field, "temperature"}
    named = {name for name in (*usual, *protocol.optional_fields) if name in text}
    named |= {protocol.schema_field} if "schema" in text else set()
    return named & body.keys() or usual & body.keys()
