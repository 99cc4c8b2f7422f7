"""`echo` is no model: it answers with the prompt that it got, to show what memthru adds."""

import asyncio

from memthru.errors import NotFound
from memthru.protocols.dialects import CHAT, RESPONSES, Dialect
from memthru.protocols.json import Json, field, objects
from memthru.protocols.messages import count_tokens, count_tools, read, text_of
from memthru.upstream.provider import UpstreamResponse
from memthru.upstream.routing import Destination

HEADING = "echo is no model. It was sent this prompt:"


class Echo:
    async def send(self, to: Destination, path: str, body: Json, headers: dict[str, str]) -> UpstreamResponse:
        for dialect in (CHAT, RESPONSES):
            if path == dialect.path:
                return UpstreamResponse.of(*await asyncio.to_thread(_answer, dialect, body))
        raise _not_served(path)

    async def pass_through(
        self, to: Destination, method: str, path: str, query: str, headers: dict[str, str], body: bytes
    ) -> UpstreamResponse:
        raise _not_served(path)

    async def aclose(self) -> None:
        """There are no connections."""


def _answer(dialect: Dialect, body: Json) -> tuple[str, bytes]:
    items = dialect.items(body, max_messages=2**31)
    text = "\n\n".join([HEADING, *map(_shown, items)])
    return dialect.answer(body, text, count_tools(body) + sum(map(count_tokens, items)))


def _shown(item: Json) -> str:
    message = read(item)
    text = text_of(item) or text_of({"content": item.get("output")})
    if message.role == "assistant" and text.startswith(HEADING):
        # Quoted whole, each echo would be twice as long as the last.
        text = "(an earlier echo)"
    calls = [call.get("function") for call in objects(item.get("tool_calls"))]
    if item.get("type") == "function_call":
        calls.append(item)
    lines = [f"[{item.get('role') or message.role}]", text]
    lines += [f"(calls {field(call, 'name')} with {field(call, 'arguments')})" for call in calls]
    lines += ["(an attachment)"] * len(message.attachments)
    return "\n".join(filter(None, lines))


def _not_served(path: str) -> NotFound:
    return NotFound(f"echo only answers chats, not /v1{path[:100]}; set --upstream to a real one")
