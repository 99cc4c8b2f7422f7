"""The three chat protocols behind one interface. No other package knows the shape of a message or a reply."""

from collections.abc import Mapping

from memthru.protocols.base import Links, Message, Protocol, ToolResult
from memthru.protocols.chat import ChatCompletions
from memthru.protocols.messages import Messages
from memthru.protocols.replies import Choice, Completion, Reply
from memthru.protocols.responses import Responses

CHAT: Protocol = ChatCompletions()
RESPONSES: Protocol = Responses()
MESSAGES: Protocol = Messages()
PROTOCOLS = {protocol.name: protocol for protocol in (CHAT, RESPONSES, MESSAGES)}


def spoken_by(path: str, headers: Mapping[str, str]) -> Protocol:
    """The protocol of a request to any route, as far as keys and errors go."""
    anthropic = (
        "anthropic-version" in headers or "/v1/messages" in path or "sk-ant-" in headers.get("x-api-key", "")
    )
    return MESSAGES if anthropic and not path.endswith((CHAT.path, RESPONSES.path)) else CHAT


__all__ = [
    "CHAT",
    "MESSAGES",
    "PROTOCOLS",
    "RESPONSES",
    "Choice",
    "Completion",
    "Links",
    "Message",
    "Protocol",
    "Reply",
    "ToolResult",
    "spoken_by",
]
