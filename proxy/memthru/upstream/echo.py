"""`echo` is no model: it answers with the prompt that it got, to show what memthru adds."""

import asyncio

from memthru.errors import NotFound
from memthru.protocols import Protocol
from memthru.protocols.json import Json, dumps
from memthru.upstream.provider import UpstreamResponse
from memthru.upstream.routing import Destination

HEADING = "echo is no model. It was sent this prompt:"


class Echo:
    async def send(
        self, to: Destination, path: str, query: str, headers: dict[str, str], body: Json
    ) -> UpstreamResponse:
        if path != to.protocol.path:
            raise _not_served(path)
        return UpstreamResponse.of(*await asyncio.to_thread(_answer, to.protocol, body))

    async def pass_through(
        self, to: Destination, method: str, path: str, query: str, headers: dict[str, str], body: bytes
    ) -> UpstreamResponse:
        raise _not_served(path)

    async def aclose(self) -> None:
        """There are no connections."""


def _answer(protocol: Protocol, body: Json) -> tuple[str, bytes]:
    shown = (_shown(protocol, item) for item in protocol.items(body, max_messages=2**31))
    return protocol.answer(body, "\n\n".join([HEADING, *shown]), protocol.count_request(body))


def _shown(protocol: Protocol, item: Json) -> str:
    message = protocol.read(item)
    text = message.result.text if message.result else message.text
    if message.role == "assistant" and text.startswith(HEADING):
        # Quoted whole, each echo would be twice as long as the last.
        text = "(an earlier echo)"
    lines = [f"[{message.role}]", text]
    for call in protocol.calls(item) if message.calls else ():
        arguments = call.arguments if isinstance(call.arguments, str) else dumps(call.arguments).decode()
        lines.append(f"(calls {call.name} with {arguments})")
    lines += ["(an attachment)"] * len(message.attachments)
    return "\n".join(filter(None, lines))


def _not_served(path: str) -> NotFound:
    return NotFound(f"echo only answers chats, not /v1{path[:100]}; set --upstream to a real one")
