"""Chat Completions and Responses behind one seam, so that memory is written once for both."""

from typing import Any, Protocol

from memthru.errors import BadRequest, MemthruError, TooLarge
from memthru.protocols import answers, sse
from memthru.protocols.json import Json
from memthru.protocols.messages import role_of
from memthru.protocols.replies import ChatWatcher, ReplyWatcher, ResponsesWatcher


class Dialect(Protocol):
    path: str
    """Below the base URL."""

    def items(self, body: Json, max_messages: int) -> list[Json]:
        """The request's messages. Only what memthru reads is checked; the rest is the upstream's business."""

    def with_items(self, body: Json, items: list[Json]) -> Json:
        """A copy of the request with other messages."""

    def watcher(self, choices: int = 1) -> ReplyWatcher: ...

    def answer(
        self, body: Json, text: str, prompt_tokens: int = 0, id: str | None = None
    ) -> tuple[str, bytes]:
        """The media type and the bytes of a reply of memthru's own, streamed if the request asks for that."""

    def error_frame(self, error: MemthruError) -> bytes:
        """The event that makes an SDK raise in the middle of a stream."""


class _Chat:
    path = "/chat/completions"

    def items(self, body: Json, max_messages: int) -> list[Json]:
        _check_options(body)
        messages = body.get("messages")
        if not isinstance(messages, list) or not messages:
            raise BadRequest("messages must be a list of at least one message", param="messages")
        _check_items(messages, "messages", max_messages, need_role=True)
        return messages

    def with_items(self, body: Json, items: list[Json]) -> Json:
        return body | {"messages": items}

    def watcher(self, choices: int = 1) -> ReplyWatcher:
        return ChatWatcher(choices)

    def answer(
        self, body: Json, text: str, prompt_tokens: int = 0, id: str | None = None
    ) -> tuple[str, bytes]:
        return answers.chat_answer(body, text, prompt_tokens)

    def error_frame(self, error: MemthruError) -> bytes:
        return sse.frame(error.envelope())


class _Responses:
    path = "/responses"

    def items(self, body: Json, max_messages: int) -> list[Json]:
        _check_options(body)
        for name in ("instructions", "previous_response_id"):
            _check_type(body, name, str, "a string")
        given = body.get("input")
        if isinstance(given, str):
            given = [{"role": "user", "content": given}]
        elif given is None and any(
            body.get(name) for name in ("prompt", "previous_response_id", "conversation")
        ):
            given = []
        elif not isinstance(given, list):
            raise BadRequest("input must be a string or a list of items", param="input")
        _check_items(given, "input", max_messages, need_role=False)
        return (
            [{"role": "system", "content": body["instructions"]}, *given]
            if body.get("instructions")
            else given
        )

    def with_items(self, body: Json, items: list[Json]) -> Json:
        body, given = dict(body), body.get("input")
        if items and _is_plain(items[0], "system") and self._takes_instructions(body):
            body["instructions"], items = items[0]["content"], items[1:]
        if isinstance(given, str) and len(items) == 1 and _is_plain(items[0], "user"):
            body["input"] = items[0]["content"]
        elif items or given is not None:
            body["input"] = items
        return body

    def watcher(self, choices: int = 1) -> ReplyWatcher:
        return ResponsesWatcher()

    def answer(
        self, body: Json, text: str, prompt_tokens: int = 0, id: str | None = None
    ) -> tuple[str, bytes]:
        return answers.responses_answer(body, text, prompt_tokens, id)

    def error_frame(self, error: MemthruError) -> bytes:
        # The documented event has its fields at the top; OpenAI's SDKs raise only for a nested `error`.
        event = {"type": "error", "sequence_number": 0, "code": error.code, "message": error.message}
        return sse.frame(event | {"param": error.param} | error.envelope(), "error")

    @staticmethod
    def _takes_instructions(body: Json) -> bool:
        """A system message that memthru made goes there too, since a chain does not pile those up."""
        if body.get("instructions"):
            return True
        given = body.get("input")
        own = isinstance(given, list) and given and role_of(given[0]) == "system"
        # Instructions would replace those of a prompt that the provider stores.
        return not own and not body.get("prompt")


CHAT: Dialect = _Chat()
RESPONSES: Dialect = _Responses()


def choices_of(body: Json) -> int:
    """How many replies the request asks for."""
    return body["n"] if isinstance(body.get("n"), int) and body["n"] > 1 else 1


def _is_plain(item: Json, role: str) -> bool:
    return len(item) == 2 and item.get("role") == role and isinstance(item.get("content"), str)


def _check_options(body: Json) -> None:
    _check_type(body, "model", str, "a string")
    _check_type(body, "stream", bool, "true or false")


def _check_type(body: Json, name: str, kind: type, wanted: str) -> None:
    if body.get(name) is not None and not isinstance(body[name], kind):
        raise BadRequest(f"{name} must be {wanted}", param=name)


def _check_items(items: list[Any], name: str, limit: int, need_role: bool) -> None:
    if len(items) > limit:
        message = f"{name} has {len(items):,} entries; the limit is {limit:,} (MEMTHRU_MAX_MESSAGES)"
        raise TooLarge(message, param=name)
    for place, item in enumerate(items):
        if problem := _problem(item, need_role):
            where = f"{name}[{place}]{problem[0]}"
            raise BadRequest(f"{where} must be {problem[1]}", param=where)


def _problem(item: Any, need_role: bool) -> tuple[str, str] | None:
    if type(item) is not dict:
        return "", "an object"
    if type(item.get("role")) is not str:
        if need_role or "role" in item or not (item.get("type") or item.get("id")):
            return ".role", "a string such as user or assistant"
        return None if isinstance(item.get("type") or "", str) else (".type", "a string")
    content = item.get("content")
    if type(content) is not str and content is not None:
        if type(content) is not list or not all(type(part) is dict for part in content):
            return ".content", "a string, a list of parts or null"
        if any(part.get("type") == "text" and type(part.get("text")) is not str for part in content):
            return ".content", "a list whose text parts each have a string as their text"
    calls = item.get("tool_calls")
    if calls is not None and (type(calls) is not list or not all(type(call) is dict for call in calls)):
        return ".tool_calls", "a list of objects"
    return None
