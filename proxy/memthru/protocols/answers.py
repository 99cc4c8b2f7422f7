"""Replies that memthru writes itself, for chat commands and for `echo`, in the shapes that a model's have."""

import re
import secrets
import time

from memthru import tokens
from memthru.protocols import sse
from memthru.protocols.json import Json, dumps, field

# No provider knows an id that begins with this.
OWN_RESPONSE = "resp_memthru"

_PIECE = re.compile(r".{1,256}", re.DOTALL)


def new_response_id() -> str:
    return OWN_RESPONSE + secrets.token_hex(16)


def chat_answer(body: Json, text: str, prompt_tokens: int = 0) -> tuple[str, bytes]:
    head = {"id": "chatcmpl-" + secrets.token_hex(12), "created": int(time.time()), "model": _model(body)}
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
    deltas = [
        {"role": "assistant", "content": ""},
        *({"content": piece} for piece in _PIECE.findall(text)),
        {},
    ]
    chunks = [
        head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None if delta else "stop"}]}
        for delta in deltas
    ]
    if field(body, "stream_options", "include_usage"):
        chunks.append(head | {"choices": [], "usage": usage})
    return sse.MEDIA_TYPE, b"".join(map(sse.frame, chunks)) + sse.DONE_FRAME


def responses_answer(
    body: Json, text: str, prompt_tokens: int = 0, id: str | None = None
) -> tuple[str, bytes]:
    part: Json = {"type": "output_text", "text": text, "annotations": [], "logprobs": []}
    item: Json = {"type": "message", "id": "msg_" + secrets.token_hex(12), "role": "assistant"}
    done = item | {"status": "completed", "content": [part]}
    written = tokens.count(text)
    response: Json = {
        "id": id or new_response_id(),
        "object": "response",
        "created_at": int(time.time()),
        "status": "completed",
        "error": None,
        "incomplete_details": None,
        "model": _model(body),
        "output": [done],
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
        ("output_item.added", {"output_index": 0, "item": item | {"status": "in_progress", "content": []}}),
        ("content_part.added", place | {"part": part | {"text": ""}}),
        *(("output_text.delta", place | {"delta": piece, "logprobs": []}) for piece in _PIECE.findall(text)),
        ("output_text.done", place | {"text": text, "logprobs": []}),
        ("content_part.done", place | {"part": part}),
        ("output_item.done", {"output_index": 0, "item": done}),
        ("completed", {"response": response}),
    ]
    frames = (
        sse.frame({"type": f"response.{name}", "sequence_number": number} | data, f"response.{name}")
        for number, (name, data) in enumerate(events)
    )
    return sse.MEDIA_TYPE, b"".join(frames)


def _model(body: Json) -> str:
    return body.get("model") or "memthru"
