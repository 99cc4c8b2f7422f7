"""The interface that each protocol implements, and what they have in common.

A request is read as a list of items. An item is one message, or one tool result, in the protocol's own shape.
No method changes its argument, and fields that are not understood are kept.
"""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

from memthru import tokens
from memthru.errors import BadRequest, MemthruError, TooLarge
from memthru.protocols import content, sse
from memthru.protocols.json import Json, dumps
from memthru.protocols.replies import OWN_IDS, Completion, Watcher

Role = Literal["system", "user", "assistant", "tool"]
ROLES: dict[str, Role] = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}

_MESSAGE_TOKENS = 4


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: Any


class ToolResult(NamedTuple):
    call: str
    """The id of the call that it answers."""
    text: str


@dataclass(slots=True)
class Message:
    """An item, read."""

    protocol: "Protocol"
    raw: Json
    role: Role
    """An item that is not known counts as `tool`, which is forwarded and never stored."""
    words: str
    """The speaker's own words, without wrappers and reasoning. Tool output has none."""
    name: str | None = None
    attachments: tuple[str, ...] = ()
    """Short digests of the images, audio and files."""
    calls: tuple[str, ...] = ()
    """The ids of the tool calls that this message makes."""
    example: bool = False
    """An app made this up: it is never stored, and is no turn."""
    call_names: tuple[str, ...] = ()
    """The tool that each of `calls` names."""
    result: ToolResult | None = None
    """Set if this is a tool's result whose content may be replaced."""
    lead_in: bool = False
    """The rest of the request depends on this, so no cut drops it."""
    scrubbed: str | None = None
    """Its words without forgotten text, once any has been taken out of `raw`."""

    @property
    def shown(self) -> str:
        """Its words as the model will see them."""
        return self.words if self.scrubbed is None else self.scrubbed

    @property
    def text(self) -> str:
        """All the text of its content, wrappers included."""
        return content.text_of(self.raw)

    @property
    def tokens(self) -> int:
        return self.protocol.count_tokens(self.raw)


@dataclass(frozen=True, slots=True)
class Links:
    """How a request refers to history that the provider holds. The ids are as they were sent."""

    previous: object = None
    """The reply that it goes on from."""
    conversation: object = None
    references: tuple[str, ...] = ()
    """Earlier items that it names by id alone."""
    stored: bool = False
    """The provider will hold the reply to it."""

    @property
    def named(self) -> bool:
        return bool(self.previous or self.conversation or self.references)


class Protocol(ABC):
    name: ClassVar[str]
    path: ClassVar[str]
    """Below the base URL."""
    vendor: ClassVar[Literal["openai", "anthropic"]] = "openai"
    """Whose keys and headers its clients send."""
    previous_field: ClassVar[str] = ""
    """The field that holds `Links.previous`, for error messages."""
    text_fields: ClassVar[frozenset[str]]
    """The fields that hold text or lead to some. The rest are ids, types, signatures and binary data."""
    schema_field: ClassVar[str]
    """The field that asks for an answer in a JSON schema."""
    optional_fields: ClassVar[tuple[str, ...]] = ()
    """What else `task_request` sends that an upstream may refuse."""
    count_path: ClassVar[str | None] = None
    """The route that counts a request's tokens."""
    own_prefix: ClassVar[str] = OWN_IDS[0]

    # The request

    @abstractmethod
    def items(self, body: Json, max_messages: int) -> list[Json]:
        """The request's items. Only what memthru reads is checked; the rest is the upstream's business."""

    @abstractmethod
    def with_items(self, body: Json, items: list[Json]) -> Json:
        """A copy of the request with other items."""

    def count_tools(self, body: Json) -> int:
        """The schemas of the tools and of the answer, which providers put in the prompt."""
        schemas = (body.get("tools"), body.get("functions"), body.get(self.schema_field))
        return sum(tokens.count_once(dumps(schema).decode()) for schema in schemas if schema)

    def compacts(self, body: Json) -> bool:
        """Whether the request asks the provider to compact the chat, and not to answer it."""
        return False

    def count_request(self, body: Json) -> int:
        return self.count_tools(body) + sum(map(self.count_tokens, self.items(body, 2**31)))

    # One item

    def read(self, raw: Json) -> Message:
        """One item, with no app's habits taken into account."""
        given = raw.get("content")
        if len(raw) == 2 and type(given) is str and (role := ROLES.get(raw.get("role", ""))):
            return Message(
                self, raw, role, content.without_thinking(given) if role == "assistant" else given.strip()
            )
        role, lead_in = self._role(raw), self._leads_in(raw)
        name = raw["name"] if "role" in raw and isinstance(raw.get("name"), str) else None
        message = Message(self, raw, role, "", name, example=lead_in, lead_in=lead_in)
        if role == "tool":
            message.result = self._result(raw)
        elif role == "assistant":
            calls = self.calls(raw)
            message.words = self._reply_words(raw)
            message.calls = tuple(call.id for call in calls)
            message.call_names = tuple(call.name for call in calls)
        else:
            message.words, message.attachments = content.text_of(raw).strip(), content.attachments(given)
        return message

    @abstractmethod
    def calls(self, raw: Json) -> list[ToolCall]:
        """The tool calls in an item of the assistant's."""

    @abstractmethod
    def with_result(self, raw: Json, text: str) -> Json:
        """A copy of a tool's result with `text` as its whole content."""

    def count_tokens(self, raw: Json) -> int:
        if len(raw) == 2 and type(text := raw.get("content")) is str:
            return _MESSAGE_TOKENS + tokens.count_once(text)
        return _MESSAGE_TOKENS + content.count(raw, self.text_fields)

    def map_text(self, raw: Json, change: Callable[[str], str]) -> Json:
        """Change every text in an item. A tool's JSON stays JSON; an unchanged item is returned itself."""
        from_tool = self._role(raw) == "tool"
        if len(raw) == 2 and type(text := raw.get("content")) is str and not from_tool:
            return raw if (new := change(text)) == text else raw | {"content": new}
        changed: Json = content.changed(raw, change, self.text_fields, from_tool)
        return changed

    def prepend(self, raw: Json, text: str) -> Json:
        """A copy with `text` and a blank line before the content."""
        given = self._content(raw)
        if given and isinstance(given, list):
            return raw | {"content": [self._text_part(raw, text + "\n\n"), *given]}
        return raw | {"content": f"{text}\n\n{given}" if given else text}

    def append(self, raw: Json, text: str) -> Json:
        """A copy with a blank line and `text` after the content."""
        given = self._content(raw)
        if given and isinstance(given, list):
            return raw | {"content": [*given, self._text_part(raw, "\n\n" + text)]}
        return raw | {"content": f"{given}\n\n{text}" if given else text}

    # Several items

    def with_system(self, lead: Sequence[Json], text: str) -> list[Json]:
        """The items that open a request, with `text` joined to their system message, or else in a new one."""
        items = list(lead)
        at = next((at for at, item in enumerate(items) if not self._leads_in(item)), len(items))
        if at < len(items) and self._role(items[at]) == "system":
            items[at] = self.append(items[at], text)
        else:
            items.insert(0, {"role": "system", "content": text})
        return items

    @abstractmethod
    def strip_thinking(self, turn: Sequence[Json], *, in_loop: bool, scrubbed: bool) -> list[Json]:
        """One turn's items without the signed reasoning that a changed past makes invalid.

        What the provider demands back stays. `in_loop` says that the turn's tool loop is still open, and
        `scrubbed` that forgotten text was removed, which the reasoning may hold in encrypted form.
        """

    # History that the provider holds

    def links(self, body: Json) -> Links:
        return Links()

    def with_previous(self, body: Json, id: str | None) -> Json:
        """A copy of the request that goes on from another reply, or from none."""
        return body

    def with_replies(self, body: Json, texts: Mapping[str, str]) -> Json:
        """A copy of the request in which each of these references is the reply that it names."""
        return body

    # The reply

    @abstractmethod
    def watcher(self, body: Json) -> Watcher:
        """For the reply to this request."""

    @abstractmethod
    def answer(
        self, body: Json, text: str, prompt_tokens: int = 0, id: str | None = None
    ) -> tuple[str, bytes]:
        """The media type and the bytes of a reply of memthru's own, streamed if the request asks for that."""

    def count_answer(self, body: Json) -> Json:
        """memthru's own answer on `count_path`, for an upstream that has none."""
        return {"input_tokens": self.count_request(body)}

    def new_id(self) -> str:
        """For a reply of memthru's own."""
        return self.own_prefix + secrets.token_hex(16)

    def error(self, error: MemthruError) -> tuple[int, Json]:
        """The status and the body that make this protocol's SDKs raise."""
        return error.status, error.envelope()

    def error_frame(self, error: MemthruError) -> bytes:
        """The event that makes them raise in the middle of a stream."""
        return sse.frame(self.error(error)[1])

    # memthru's own calls

    @abstractmethod
    def task_request(
        self, messages: list[Json], task: str, schema: Json | None, max_tokens: int | None
    ) -> Json:
        """The body that asks a model for one answer. Each message has a `role` and a string as its `content`."""

    def without_fields(self, body: Json, refused: Collection[str]) -> Json:
        """That body for an upstream that refuses these fields."""
        return {name: value for name, value in body.items() if name not in refused}

    @abstractmethod
    def completion(self, body: Any) -> Completion | None:
        """None if the body is no answer in this protocol."""

    # What the methods above ask each protocol

    @abstractmethod
    def _role(self, raw: Json) -> Role: ...

    @abstractmethod
    def _result(self, raw: Json) -> ToolResult | None: ...

    def _leads_in(self, raw: Json) -> bool:
        return False

    def _reply_words(self, raw: Json) -> str:
        return content.without_thinking(content.text_of(raw))

    def _content(self, raw: Json) -> Any:
        """The content in the form that text is added to."""
        return raw.get("content")

    def _text_part(self, raw: Json, text: str) -> Json:
        return {"type": "text", "text": text}


def check_options(body: Json, *strings: str) -> None:
    wanted = [("stream", bool, "true or false"), *((name, str, "a string") for name in ("model", *strings))]
    for name, kind, description in wanted:
        if body.get(name) is not None and not isinstance(body[name], kind):
            raise BadRequest(f"{name} must be {description}", param=name)


def checked_messages(body: Json, limit: int) -> list[Json]:
    messages = body.get("messages")
    if not isinstance(messages, list) or not messages:
        raise BadRequest("messages must be a list of at least one message", param="messages")
    check_items(messages, "messages", limit, need_role=True)
    return messages


def check_items(items: list[Any], name: str, limit: int, need_role: bool) -> None:
    if len(items) > limit:
        message = f"{name} has {len(items):,} entries; the limit is {limit:,} (MEMTHRU_MAX_MESSAGES)"
        raise TooLarge(message, param=name)
    for place, item in enumerate(items):
        if problem := _problem(item, need_role):
            where = f"{name}[{place}]{problem[0]}"
            raise BadRequest(f"{where} must be {problem[1]}", param=where)


def content_problem(given: Any) -> str | None:
    """What the content must be, if it is not."""
    if type(given) is str or given is None:
        return None
    if type(given) is not list or not all(type(part) is dict for part in given):
        return "a string, a list of parts or null"
    if any(part.get("type") == "text" and type(part.get("text")) is not str for part in given):
        return "a list whose text parts each have a string as their text"
    return None


def _problem(item: Any, need_role: bool) -> tuple[str, str] | None:
    if type(item) is not dict:
        return "", "an object"
    if type(item.get("role")) is not str:
        if need_role or "role" in item or not (item.get("type") or item.get("id")):
            return ".role", "a string such as user or assistant"
        return None if isinstance(item.get("type") or "", str) else (".type", "a string")
    if wanted := content_problem(item.get("content")):
        return ".content", wanted
    calls = item.get("tool_calls")
    if calls is not None and (type(calls) is not list or not all(type(call) is dict for call in calls)):
        return ".tool_calls", "a list of objects"
    return None


def model_of(body: Json) -> str:
    """The name that a reply of memthru's own gives."""
    return body.get("model") or "memthru"
