"""OpenAI's Chat Completions: `POST /v1/chat/completions`."""

import dataclasses
import secrets
import time
from collections.abc import Collection, Sequence
from typing import Any

from memthru import tokens
from memthru.protocols import sse
from memthru.protocols.base import (
    ROLES,
    Protocol,
    Role,
    ToolCall,
    ToolResult,
    check_options,
    checked_messages,
    model_of,
)
from memthru.protocols.content import text_of, without_thinking
from memthru.protocols.json import Json, dumps, field, objects
from memthru.protocols.replies import MAX_CHARACTERS, Choice, Completion, Reply, Watcher, id_of, pieces, used

# `reasoning_content` is not among them: it carries no signature, and DeepSeek wants it back.
_SIGNED_FIELDS = ("thinking_blocks", "reasoning_details", "reasoning_items")
_THINKING_PARTS = ("thinking", "redacted_thinking")
_MAX_CHOICES = 128


class ChatCompletions(Protocol):
    name = "chat"
    path = "/chat/completions"
    schema_field = "response_format"
    optional_fields = ("max_tokens", "max_completion_tokens")
    text_fields = frozenset(
        {"content", "text", "refusal", "arguments", "input", "transcript", "audio"}
        | {"tool_calls", "function", "function_call", "custom", "provider_specific_fields"}
        | {"reasoning", "reasoning_content", "thinking", "summary", *_SIGNED_FIELDS}
    )

    def items(self, body: Json, max_messages: int) -> list[Json]:
        check_options(body)
        return checked_messages(body, max_messages)

    def with_items(self, body: Json, items: list[Json]) -> Json:
        return body | {"messages": items}

    def calls(self, raw: Json) -> list[ToolCall]:
        return _calls(raw)

    def with_result(self, raw: Json, text: str) -> Json:
        return raw | {"content": text}

    def strip_thinking(self, turn: Sequence[Json], *, in_loop: bool, scrubbed: bool) -> list[Json]:
        stripped = (_unsigned(item, in_loop) if item.get("role") == "assistant" else item for item in turn)
        return [item for item in stripped if item is not None]

    def watcher(self, body: Json) -> Watcher:
        return _Watcher(body["n"] if isinstance(body.get("n"), int) else 1)

    def answer(
        self, body: Json, text: str, prompt_tokens: int = 0, id: str | None = None
    ) -> tuple[str, bytes]:
        head = {
            "id": "chatcmpl-" + secrets.token_hex(12),
            "created": int(time.time()),
            "model": model_of(body),
        }
        written = tokens.count(text)
        usage = {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": written,
            "total_tokens": prompt_tokens + written,
        }
        if not body.get("stream"):
            message = {"role": "assistant", "content": text, "refusal": None}
            choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": "stop"}
            return "application/json", dumps(
                head | {"object": "chat.completion", "choices": [choice], "usage": usage}
            )

        head["object"] = "chat.completion.chunk"
        deltas = [{"role": "assistant", "content": ""}, *({"content": piece} for piece in pieces(text)), {}]
        chunks = [
            head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None if delta else "stop"}]}
            for delta in deltas
        ]
        if field(body, "stream_options", "include_usage"):
            chunks.append(head | {"choices": [], "usage": usage})
        return sse.MEDIA_TYPE, b"".join(map(sse.frame, chunks)) + sse.DONE_FRAME

    def task_request(
        self, messages: list[Json], task: str, schema: Json | None, max_tokens: int | None
    ) -> Json:
        body: Json = {"messages": messages, "temperature": 0}
        if schema is not None:
            body["response_format"] = {"type": "json_schema", "json_schema": {"name": task, "schema": schema}}
        return body if max_tokens is None else body | {"max_tokens": max_tokens}

    def without_fields(self, body: Json, refused: Collection[str]) -> Json:
        if "max_tokens" in refused and "max_tokens" in body:
            # The models that want the newer name spend part of it on reasoning.
            body = body | {"max_completion_tokens": body["max_tokens"] + 8192}
        return super().without_fields(body, refused)

    def completion(self, body: Any) -> Completion | None:
        choice = next(iter(objects(field(body, "choices"))), {})
        if not isinstance(choice.get("message"), dict):
            return None
        reason = choice.get("finish_reason")
        words = self._reply_words(choice["message"])
        return Completion(
            words,
            reason if isinstance(reason, str) else None,
            used(body, "total_tokens"),
            used(body, "completion_tokens"),
        )

    def _role(self, raw: Json) -> Role:
        return ROLES.get(raw["role"], "tool")

    def _result(self, raw: Json) -> ToolResult | None:
        if raw["role"] not in ("tool", "function"):
            return None
        return ToolResult(str(raw.get("tool_call_id") or raw.get("name") or ""), text_of(raw))


def _calls(message: Json) -> list[ToolCall]:
    if legacy := field(message, "function_call", "name"):
        return [ToolCall(str(legacy), str(legacy), message["function_call"].get("arguments"))]
    found = []
    for call in objects(message.get("tool_calls")):
        tool = call.get("function") or call.get("custom")
        arguments = field(tool, "arguments") or field(tool, "input")
        found.append(ToolCall(str(call.get("id") or ""), str(field(tool, "name") or ""), arguments))
    return found


def _unsigned(message: Json, in_loop: bool) -> Json | None:
    """None if signed reasoning is all that the message holds."""
    kept = {key: value for key, value in message.items() if key not in _SIGNED_FIELDS}
    if isinstance(extra := message.get("provider_specific_fields"), dict):
        kept["provider_specific_fields"] = {key: extra[key] for key in extra if key not in _SIGNED_FIELDS}
    # Gemini refuses a call of the open loop without its signature, and only Anthropic's is bound to the past.
    details = objects(message.get("reasoning_details"))
    if in_loop and details and not any(map(_is_anthropics, details)):
        kept["reasoning_details"] = message["reasoning_details"]
    if parts := objects(message.get("content")):
        kept["content"] = [part for part in parts if part.get("type") not in _THINKING_PARTS] or None
        if kept["content"] is None and not _calls(message):
            return None
    return message if kept == message else kept


def _is_anthropics(detail: Json) -> bool:
    """An entry of OpenRouter's `reasoning_details`."""
    return str(detail.get("format") or ("anthropic" if detail.get("signature") else "")).startswith(
        "anthropic"
    )


@dataclasses.dataclass(slots=True)
class _Draft:
    pieces: list[str] = dataclasses.field(default_factory=list)
    calls: dict[str, None] = dataclasses.field(default_factory=dict)
    finished: bool = False


class _Watcher(Watcher):
    def __init__(self, choices: int) -> None:
        self._expected = choices
        self._drafts: dict[int, _Draft] = {}
        self._id: str | None = None
        self._size = 0

    def event(self, value: Any) -> None:
        if self.ended:
            return
        if value == sse.DONE:
            self._end()
        elif isinstance(value, dict):
            self._id = self._id or id_of(value)
            self.ended = bool(value.get("error"))
            for choice in objects(value.get("choices")):
                self._add(choice)

    def close(self) -> None:
        """A provider that ignores `n` sends fewer choices than were expected."""
        if self._drafts and all(draft.finished for draft in self._drafts.values()):
            self._end()

    def whole(self, body: Any) -> None:
        self.ended = True
        choices = objects(field(body, "choices"))
        if field(body, "error") or any(choice.get("finish_reason") == "error" for choice in choices):
            return
        texts = tuple(
            Choice(without_thinking(text_of(said)), tuple(call.id for call in _calls(said)))
            for said in objects([choice.get("message") for choice in choices])
        )
        self.reply = Reply(texts, id_of(body)) if texts else None

    def _add(self, choice: Json) -> None:
        index = choice.get("index")
        index = index if isinstance(index, int) and 0 <= index < _MAX_CHOICES else 0
        draft = self._drafts.get(index) or self._drafts.setdefault(index, _Draft())
        delta = choice.get("delta")
        if isinstance(delta, dict) and self._size <= MAX_CHARACTERS:
            if text := text_of(delta):
                draft.pieces.append(text)
                self._size += len(text)
            if "tool_calls" in delta or "function_call" in delta:
                calls = [call.id for call in _calls(delta) if call.id]
                draft.calls.update(dict.fromkeys(calls))
                self._size += sum(map(len, calls))
        if reason := choice.get("finish_reason"):
            draft.finished = True
            self.ended = self.ended or reason == "error"
            if len(self._drafts) >= self._expected:
                self.close()

    def _end(self) -> None:
        if not self.ended and self._drafts and self._size <= MAX_CHARACTERS:
            drafts = (self._drafts[index] for index in sorted(self._drafts))
            texts = tuple(Choice(without_thinking("".join(d.pieces)), tuple(d.calls)) for d in drafts)
            self.reply = Reply(texts, self._id)
        self.ended = True
