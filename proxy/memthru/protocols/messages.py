"""Anthropic's Messages API: `POST /v1/messages`.

Tool results arrive in user messages, beside the user's own words. Such a message is read as several items, one for
each result and one for the rest, and is put together again when it is forwarded.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from memthru import tokens
from memthru.errors import BadRequest, MemthruError
from memthru.protocols import sse
from memthru.protocols.base import (
    ROLES,
    Links,
    Protocol,
    Role,
    ToolCall,
    ToolResult,
    check_options,
    checked_messages,
    content_problem,
    model_of,
)
from memthru.protocols.content import text_of, texts, without_thinking
from memthru.protocols.json import Json, dumps, field, objects, parse
from memthru.protocols.replies import (
    MAX_CHARACTERS,
    OWN_IDS,
    Choice,
    Completion,
    Reply,
    Watcher,
    id_of,
    pieces,
    used,
)

# Marks an item that was part of the same message as the item before it. It is never forwarded.
_CONTINUES = "memthru:continues"
_THINKING = ("thinking", "redacted_thinking")
_CUT_OFF = {"max_tokens": "length", "model_context_window_exceeded": "length", "refusal": "content_filter"}
_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}
_ANSWER_TOKENS = 4096


class Messages(Protocol):
    name = "messages"
    path = "/messages"
    vendor = "anthropic"
    previous_field = "thread.previous_message_id"
    schema_field = "output_config"
    count_path = "/messages/count_tokens"
    own_prefix = OWN_IDS[1]
    text_fields = frozenset(
        {"content", "text", "thinking", "input", "source", "context", "title", "citations", "cited_text"}
        | {"stdout", "stderr"}
    )

    def items(self, body: Json, max_messages: int) -> list[Json]:
        check_options(body)
        if wanted := content_problem(body.get("system")):
            raise BadRequest(f"system must be {wanted}", param="system")
        items = [{"role": "system", "content": body["system"]}] if body.get("system") else []
        for message in checked_messages(body, max_messages):
            items += _split(message)
        return items

    def with_items(self, body: Json, items: list[Json]) -> Json:
        body = dict(body)
        opens_with_system = any(first.get("role") == "system" for first in body.get("messages", ())[:1])
        if items and items[0]["role"] == "system" and (body.get("system") or not opens_with_system):
            body["system"], items = items[0]["content"], items[1:]
        messages: list[Json] = []
        open_blocks: list[Json] | None = None
        for item in items:
            if _CONTINUES not in item or not isinstance(item.get("content"), list):
                messages.append(item)
                open_blocks = None
            elif item[_CONTINUES] is True and open_blocks is not None:
                open_blocks += item["content"]
            else:
                open_blocks = list(item["content"])
                messages.append(
                    {key: item[key] for key in item if key != _CONTINUES} | {"content": open_blocks}
                )
        return body | {"messages": messages}

    def compacts(self, body: Json) -> bool:
        return isinstance(body.get("compaction"), dict)

    def calls(self, raw: Json) -> list[ToolCall]:
        return _calls(raw.get("content"))

    def with_result(self, raw: Json, text: str) -> Json:
        block = raw["content"][0]
        # A reference loads a deferred tool, which later calls need.
        loads = [part for part in objects(block.get("content")) if part.get("type") == "tool_reference"]
        return raw if loads else raw | {"content": [block | {"content": text}]}

    def strip_thinking(self, turn: Sequence[Json], *, in_loop: bool, scrubbed: bool) -> list[Json]:
        kept = []
        for item in turn:
            blocks = objects(item.get("content"))
            rest = [block for block in blocks if block.get("type") not in _THINKING]
            if len(rest) == len(blocks):
                kept.append(item)
            elif rest:
                kept.append(item | {"content": rest})
        return kept

    def links(self, body: Json) -> Links:
        return Links(field(body, "thread", "previous_message_id"), stored=bool(body.get("thread")))

    def with_previous(self, body: Json, id: str | None) -> Json:
        if not body.get("thread"):
            return body
        return body | {
            "thread": {"type": "continue", "previous_message_id": id} if id else {"type": "create"}
        }

    def watcher(self, body: Json) -> Watcher:
        return _Watcher()

    def answer(
        self, body: Json, text: str, prompt_tokens: int = 0, id: str | None = None
    ) -> tuple[str, bytes]:
        message: Json = {
            "id": id or self.new_id(),
            "type": "message",
            "role": "assistant",
            "model": model_of(body),
        }
        end = {"stop_reason": "end_turn", "stop_sequence": None}
        usage = {"input_tokens": prompt_tokens, "output_tokens": tokens.count(text)}
        if not body.get("stream"):
            whole = message | end | {"content": [{"type": "text", "text": text}], "usage": usage}
            return "application/json", dumps(whole)

        begun = message | dict.fromkeys(end) | {"content": [], "usage": usage | {"output_tokens": 0}}
        deltas = ({"type": "text_delta", "text": piece} for piece in pieces(text))
        events: list[tuple[str, Json]] = [
            ("message_start", {"message": begun}),
            ("content_block_start", {"index": 0, "content_block": {"type": "text", "text": ""}}),
            *(("content_block_delta", {"index": 0, "delta": delta}) for delta in deltas),
            ("content_block_stop", {"index": 0}),
            ("message_delta", {"delta": end, "usage": usage}),
            ("message_stop", {}),
        ]
        return sse.MEDIA_TYPE, b"".join(sse.frame({"type": name} | data, name) for name, data in events)

    def error(self, error: MemthruError) -> tuple[int, Json]:
        # Told that its thread is gone, a client sends the whole conversation again.
        gone = error.code in ("previous_response_not_found", "chain_predates_forget")
        status = 404 if gone else error.status
        kind = _ERROR_TYPES.get(status, "invalid_request_error" if status < 500 else "api_error")
        details = {"details": {"error_code": "thread_not_found"}} if gone else {}
        return status, {"type": "error", "error": {"type": kind, "message": error.message, **details}}

    def error_frame(self, error: MemthruError) -> bytes:
        return sse.frame(self.error(error)[1], "error")

    def task_request(
        self, messages: list[Json], task: str, schema: Json | None, max_tokens: int | None
    ) -> Json:
        body = self.with_items({"max_tokens": max_tokens or _ANSWER_TOKENS, "temperature": 0}, messages)
        if schema is not None:
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        return body

    def completion(self, body: Any) -> Completion | None:
        if not isinstance(field(body, "content"), list):
            return None
        reason = _CUT_OFF.get(str(body.get("stop_reason")), "stop")
        spent = used(
            body, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"
        )
        return Completion(_words(body["content"]), reason, spent, used(body, "output_tokens"))

    def _role(self, raw: Json) -> Role:
        given = raw.get("content")
        is_result = raw["role"] == "user" and type(given) is list and given and _is_result(given[0])
        return "tool" if is_result else ROLES.get(raw["role"], "tool")

    def _result(self, raw: Json) -> ToolResult | None:
        if raw["role"] != "user":
            return None
        block = raw["content"][0]
        return ToolResult(str(block.get("tool_use_id") or ""), text_of(block))

    def _leads_in(self, raw: Json) -> bool:
        blocks = objects(raw.get("content"))
        return bool(blocks) and all(block.get("type") == "compaction" for block in blocks)

    def _reply_words(self, raw: Json) -> str:
        return _words(raw.get("content"))

    def _content(self, raw: Json) -> Any:
        """Always blocks. A client turns a string into a block to mark it for caching, and the bytes must not move."""
        given = raw.get("content")
        return [self._text_part(raw, given)] if given and isinstance(given, str) else given


def error_in(frame: bytes) -> MemthruError | None:
    """What an error event says, with the status that it would have had as a response."""
    if not frame.startswith(b"event: error"):
        return None
    said = field(parse(frame.partition(b"data:")[2]), "error")
    error = MemthruError(str(field(said, "message")))
    statuses = {"invalid_request_error": 400} | {kind: status for status, kind in _ERROR_TYPES.items()}
    error.status = statuses.get(str(field(said, "type")), 500)
    return error


def _is_result(block: Json) -> bool:
    return block.get("type") == "tool_result"


def _split(message: Json) -> Iterator[Json]:
    blocks = message.get("content")
    if (
        message["role"] != "user"
        or type(blocks) is not list
        or len(blocks) < 2
        or not any(map(_is_result, blocks))
    ):
        yield message
        return
    groups: list[list[Json]] = []
    for results, run in groupby(blocks, _is_result):
        alike = list(run)
        groups += [[block] for block in alike] if results else [alike]
    for at, group in enumerate(groups):
        yield message | {"content": group, _CONTINUES: at > 0}


def _calls(blocks: Any) -> list[ToolCall]:
    uses = (block for block in objects(blocks) if block.get("type") == "tool_use")
    return [ToolCall(str(use.get("id") or ""), str(use.get("name") or ""), use.get("input")) for use in uses]


def _words(blocks: Any) -> str:
    """Citations cut a sentence into several blocks, so text blocks that touch are joined as they are."""
    if isinstance(blocks, str):
        return without_thinking(blocks)
    runs = groupby(objects(blocks), lambda block: block.get("type") == "text")
    return without_thinking("\n".join("".join(texts(list(run))) for is_text, run in runs if is_text))


class _Watcher(Watcher):
    def __init__(self) -> None:
        self._id: str | None = None
        self._blocks: list[Json] = []
        """Each piece of text as a block of its own, and the other blocks by their type and id."""
        self._size = 0
        self._stopped = False

    def event(self, value: Any) -> None:
        kind = field(value, "type")
        if self.ended:
            return
        if kind == "content_block_delta" and field(value, "delta", "type") == "text_delta":
            self._add({"type": "text", "text": value["delta"].get("text")})
        elif kind == "content_block_start":
            self._add({name: field(value, "content_block", name) for name in ("type", "id", "text")})
        elif kind == "message_start":
            self._id = id_of(value.get("message"))
        elif kind == "message_delta":
            self._stopped = self._stopped or bool(field(value, "delta", "stop_reason"))
        elif kind == "message_stop":
            self._end()
        elif kind == "error" or field(value, "error"):
            self.ended = True

    def close(self) -> None:
        if self._stopped and not self.ended:
            self._end()

    def whole(self, body: Any) -> None:
        self.ended = True
        if isinstance(blocks := field(body, "content"), list) and not body.get("error"):
            choice = Choice(_words(blocks), tuple(call.id for call in _calls(blocks)))
            self.reply = Reply((choice,), id_of(body))

    def _add(self, block: Json) -> None:
        if self._size <= MAX_CHARACTERS:
            self._blocks.append(block)
            self._size += sum(len(str(value)) for value in block.values())

    def _end(self) -> None:
        self.whole({"id": self._id, "content": self._blocks} if self._size <= MAX_CHARACTERS else None)
