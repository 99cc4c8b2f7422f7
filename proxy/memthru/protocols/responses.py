"""OpenAI's Responses API: `POST /v1/responses`."""

import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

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
    check_items,
    check_options,
    model_of,
)
from memthru.protocols.content import text_of, texts, without_thinking
from memthru.protocols.json import Json, dumps, field, objects
from memthru.protocols.replies import MAX_CHARACTERS, Choice, Completion, Reply, Watcher, id_of, pieces, used

_OWN_PARTS = ("input_text", "output_text", "input_image", "input_file")
_TEXT_RESULTS = ("function_call_output", "custom_tool_call_output", "local_shell_call_output")
# Without their ids these are taken as they stand. Any other item is refused without the reasoning that led to it.
_SELF_CONTAINED = ("message", "function_call", "custom_tool_call")


class Responses(Protocol):
    name = "responses"
    path = "/responses"
    previous_field = "previous_response_id"
    schema_field = "text"
    optional_fields = ("max_output_tokens", "store")
    count_path = "/responses/input_tokens"
    text_fields = frozenset(
        {"content", "text", "refusal", "output", "arguments", "input", "summary"}
        | {"action", "command", "commands", "stdout", "stderr", "query", "queries", "results"}
        | {"code", "outputs", "logs", "operation", "diff"}
    )

    def items(self, body: Json, max_messages: int) -> list[Json]:
        check_options(body, "instructions", "previous_response_id")
        given = body.get("input")
        if isinstance(given, str):
            given = [{"role": "user", "content": given}]
        elif given is None and any(
            body.get(name) for name in ("prompt", "previous_response_id", "conversation")
        ):
            given = []
        elif not isinstance(given, list):
            raise BadRequest("input must be a string or a list of items", param="input")
        check_items(given, "input", max_messages, need_role=False)
        system = [{"role": "system", "content": body["instructions"]}] if body.get("instructions") else []
        return system + given

    def with_items(self, body: Json, items: list[Json]) -> Json:
        body, given = dict(body), body.get("input")
        if items and _is_plain(items[0], "system") and self._takes_instructions(body):
            body["instructions"], items = items[0]["content"], items[1:]
        if isinstance(given, str) and len(items) == 1 and _is_plain(items[0], "user"):
            body["input"] = items[0]["content"]
        elif items or given is not None:
            body["input"] = items
        return body

    def compacts(self, body: Json) -> bool:
        return any(item.get("type") == "compaction_trigger" for item in objects(body.get("input"))[-1:])

    def count_tokens(self, raw: Json) -> int:
        schemas = self.count_tools(raw) if raw.get("type") == "additional_tools" else 0
        return super().count_tokens(raw) + schemas

    def calls(self, raw: Json) -> list[ToolCall]:
        if "call_id" not in raw:
            return []
        arguments = raw.get("arguments") or raw.get("input") or raw.get("action")
        return [ToolCall(str(raw["call_id"]), str(raw.get("name") or raw.get("type")), arguments)]

    def with_result(self, raw: Json, text: str) -> Json:
        return raw | {"output": text}

    def strip_thinking(self, turn: Sequence[Json], *, in_loop: bool, scrubbed: bool) -> list[Json]:
        kept = []
        for step in self._steps(turn):
            bound = [
                item for item in step[1:] if "role" not in item and item.get("type") not in _SELF_CONTAINED
            ]
            # A search that the provider ran can go with its reasoning; a call that has a result cannot.
            if bound and (not scrubbed or any("call_id" in item for item in bound)):
                kept += step
            else:
                rest = [item for item in step if not _is_reasoning(item) and item not in bound]
                kept += [_without_id(item) if self._role(item) == "assistant" else item for item in rest]
        return kept

    def links(self, body: Json) -> Links:
        given = body.get("conversation")
        return Links(
            body.get("previous_response_id"),
            given.get("id") if isinstance(given, dict) else given,
            references_in(body),
            body.get("store") is not False,
        )

    def with_previous(self, body: Json, id: str | None) -> Json:
        rest = {name: value for name, value in body.items() if name != "previous_response_id"}
        return rest | {"previous_response_id": id} if id else rest

    def with_replies(self, body: Json, texts: Mapping[str, str]) -> Json:
        if not isinstance(body.get("input"), list):
            return body
        items = [
            _reply_item(item["id"], texts[item["id"]])
            if _is_reference(item) and item["id"] in texts
            else item
            for item in body["input"]
        ]
        return body | {"input": items}

    def watcher(self, body: Json) -> Watcher:
        return _Watcher()

    def answer(
        self, body: Json, text: str, prompt_tokens: int = 0, id: str | None = None
    ) -> tuple[str, bytes]:
        part: Json = {"type": "output_text", "text": text, "annotations": [], "logprobs": []}
        item = _reply_item("msg_" + secrets.token_hex(12), text) | {"content": [part]}
        written = tokens.count(text)
        response: Json = {
            "id": id or self.new_id(),
            "object": "response",
            "created_at": int(time.time()),
            "status": "completed",
            "error": None,
            "incomplete_details": None,
            "model": model_of(body),
            "output": [item],
            "parallel_tool_calls": True,
            "previous_response_id": body.get("previous_response_id"),
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": prompt_tokens,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": written,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": prompt_tokens + written,
            },
        }
        if not body.get("stream"):
            return "application/json", dumps(response)

        begun: Json = response | {"status": "in_progress", "output": [], "usage": None}
        place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        events: list[tuple[str, Json]] = [
            ("created", {"response": begun}),
            ("in_progress", {"response": begun}),
            (
                "output_item.added",
                {"output_index": 0, "item": item | {"status": "in_progress", "content": []}},
            ),
            ("content_part.added", place | {"part": part | {"text": ""}}),
            *(("output_text.delta", place | {"delta": piece, "logprobs": []}) for piece in pieces(text)),
            ("output_text.done", place | {"text": text, "logprobs": []}),
            ("content_part.done", place | {"part": part}),
            ("output_item.done", {"output_index": 0, "item": item}),
            ("completed", {"response": response}),
        ]
        frames = (
            sse.frame({"type": f"response.{name}", "sequence_number": number} | data, f"response.{name}")
            for number, (name, data) in enumerate(events)
        )
        return sse.MEDIA_TYPE, b"".join(frames)

    def count_answer(self, body: Json) -> Json:
        return {"object": "response.input_tokens"} | super().count_answer(body)

    def error_frame(self, error: MemthruError) -> bytes:
        # The documented event has its fields at the top; OpenAI's SDKs raise only for a nested `error`.
        event = {"type": "error", "sequence_number": 0, "code": error.code, "message": error.message}
        return sse.frame(event | {"param": error.param} | error.envelope(), "error")

    def task_request(
        self, messages: list[Json], task: str, schema: Json | None, max_tokens: int | None
    ) -> Json:
        body = self.with_items({"store": False, "temperature": 0}, messages)
        if schema is not None:
            body["text"] = {
                "format": {"type": "json_schema", "name": task, "schema": schema, "strict": False}
            }
        return body if max_tokens is None else body | {"max_output_tokens": max_tokens}

    def completion(self, body: Any) -> Completion | None:
        if not isinstance(field(body, "output"), list):
            return None
        words = "\n".join(item.words for item in _outputs(body["output"]) if item.words)
        cut = (
            "content_filter" if field(body, "incomplete_details", "reason") == "content_filter" else "length"
        )
        return Completion(
            words,
            cut if body.get("status") == "incomplete" else "stop",
            used(body, "total_tokens"),
            used(body, "output_tokens"),
        )

    def _role(self, raw: Json) -> Role:
        if "role" in raw:
            # This item has the developer's role, and no content that pins could join.
            return "tool" if raw.get("type") == "additional_tools" else ROLES.get(raw["role"], "tool")
        kind = raw.get("type") or "item_reference"
        made = kind in ("reasoning", "item_reference", "mcp_list_tools", "program")
        return "assistant" if made or kind.endswith(("_call", "_request")) else "tool"

    def _result(self, raw: Json) -> ToolResult | None:
        if raw.get("type") not in _TEXT_RESULTS:
            return None
        return ToolResult(str(raw.get("call_id") or ""), "\n".join(texts(raw.get("output"))))

    def _leads_in(self, raw: Json) -> bool:
        return raw.get("type") in ("additional_tools", "compaction", "context_compaction")

    def _reply_words(self, raw: Json) -> str:
        return super()._reply_words(raw) if "role" in raw else ""

    def _text_part(self, raw: Json, text: str) -> Json:
        own = raw.get("type") == "message" or any(part.get("type") in _OWN_PARTS for part in raw["content"])
        return {"type": "input_text" if own else "text", "text": text}

    def _takes_instructions(self, body: Json) -> bool:
        """A system message that memthru made goes there too, since a chain does not pile those up."""
        if body.get("instructions"):
            return True
        given = body.get("input")
        own = isinstance(given, list) and given and self._role(given[0]) == "system"
        # Instructions would replace those of a prompt that the provider stores.
        return not own and not body.get("prompt")

    def _steps(self, items: Sequence[Json]) -> Iterator[list[Json]]:
        """Each reasoning item with the assistant's items that follow it, and every other item alone."""
        step: list[Json] = []
        for item in items:
            if step and (
                not _is_reasoning(step[0]) or _is_reasoning(item) or self._role(item) != "assistant"
            ):
                yield step
                step = []
            step.append(item)
        if step:
            yield step


def references_in(body: Any) -> tuple[str, ...]:
    """The ids of the earlier items that a request names, in a response's `input` or a conversation's `items`."""
    items = objects(field(body, "input")) + objects(field(body, "items"))
    return tuple(item["id"] for item in items if _is_reference(item))


def _is_plain(item: Json, role: str) -> bool:
    return len(item) == 2 and item.get("role") == role and isinstance(item.get("content"), str)


def _is_reference(item: Any) -> bool:
    return id_of(item) is not None and "role" not in item and item.get("type") in (None, "item_reference")


def _is_reasoning(item: Json) -> bool:
    return item.get("type") == "reasoning" or (_is_reference(item) and item["id"].startswith("rs_"))


def _without_id(item: Json) -> Json:
    """OpenAI looks an item's id up, and then demands the reasoning item that came with it."""
    if "id" not in item or item.get("type") not in _SELF_CONTAINED:
        return item
    return {key: value for key, value in item.items() if key != "id"}


def _reply_item(id: str, text: str) -> Json:
    part = {"type": "output_text", "text": text, "annotations": []}
    return {"type": "message", "id": id, "role": "assistant", "status": "completed", "content": [part]}


class _Output(NamedTuple):
    id: str | None
    words: str
    calls: tuple[str, ...]


def _outputs(output: Any) -> list[_Output]:
    found = []
    for item in objects(output):
        if item.get("type") == "message" and item.get("role", "assistant") == "assistant":
            found.append(_Output(id_of(item), without_thinking(text_of(item)), ()))
        elif "call_id" in item:
            found.append(_Output(None, "", (str(item["call_id"]),)))
    return found


class _Watcher(Watcher):
    def __init__(self) -> None:
        self._items: list[_Output] = []
        self._size = 0

    def event(self, value: Any) -> None:
        kind = field(value, "type")
        if self.ended or kind == "response.output_text.delta":
            return
        if kind == "response.output_item.done" and self._size <= MAX_CHARACTERS:
            self._items += (found := _outputs([value.get("item")]))
            self._size += sum(len(item.words) + len("".join(item.calls)) + 100 for item in found)
        elif kind in ("response.completed", "response.incomplete"):
            self.whole(value.get("response"))
        elif kind in ("response.failed", "error") or field(value, "error"):
            self.ended = True

    def whole(self, body: Any) -> None:
        self.ended = True
        if not isinstance(body, dict) or body.get("error") or body.get("status") in ("failed", "cancelled"):
            return
        # Some servers leave `output` empty in the last event, having sent each item already.
        items = _outputs(body.get("output")) or self._items
        if items or id_of(body):
            words = "\n".join(item.words for item in items if item.words)
            calls = tuple(call for item in items for call in item.calls)
            named = tuple((item.id, item.words) for item in items if item.id)
            self.reply = Reply((Choice(words, calls),), id_of(body), named)
