"""Each protocol's replies and rules, written apart from the package so that each checks the other."""

import json
import re
import zlib

STREAM = "text/event-stream"


def event(data, name=None):
    return (f"event: {name}\n" if name else "").encode() + f"data: {json.dumps(data)}\n\n".encode()


def pieces(text):
    return re.findall(r"\s*\S+|\s+", text)


def text_of(message):
    content = message.get("content") or message.get("output") or ""
    return (
        content
        if isinstance(content, str)
        else "".join(part.get("text") or text_of(part) for part in content)
    )


def completion(request, say, calls):
    """The media type and the chunks of a chat completion."""
    head = {"id": f"chatcmpl-{request.response_id}", "created": 1, "model": request.body.get("model")}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    reason = say.finish_reason or ("tool_calls" if calls else "stop")
    tool_calls = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": given}}
        for id, name, given in calls
    ]
    if not request.body.get("stream"):
        message = {"role": "assistant", "content": say.text or (None if calls else "")}
        message |= {"tool_calls": tool_calls} if calls else {}
        message |= {"reasoning_content": say.reasoning} if say.reasoning else {}
        choices = [{"index": 0, "message": message, "finish_reason": reason}]
        return "application/json", [
            json.dumps(head | {"object": "chat.completion", "choices": choices, "usage": usage}).encode()
        ]

    deltas = [{"role": "assistant", "content": ""}]
    deltas += [{"reasoning_content": piece} for piece in pieces(say.reasoning)]
    deltas += [{"content": piece} for piece in pieces(say.text)]
    for index, (id, name, given) in enumerate(calls):
        opening = {"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": ""}}
        deltas += [{"tool_calls": [opening]}]
        deltas += [
            {"tool_calls": [{"index": index, "function": {"arguments": piece}}]} for piece in pieces(given)
        ]
    head["object"] = "chat.completion.chunk"
    chunks = [head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks.append(head | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
    if (request.body.get("stream_options") or {}).get("include_usage"):
        chunks.append(head | {"choices": [], "usage": usage})
    return STREAM, [*map(event, chunks), b"data: [DONE]\n\n"]


def response(request, say, calls):
    """The media type and the chunks of a response."""
    output = []
    if say.reasoning:
        summary = [{"type": "summary_text", "text": say.reasoning}]
        output.append({"type": "reasoning", "id": f"rs_{request.response_id}", "summary": summary})
    if say.text or not calls:
        content = [{"type": "output_text", "text": say.text, "annotations": []}]
        output.append(
            {
                "type": "message",
                "id": f"msg_{request.response_id}",
                "role": "assistant",
                "status": "completed",
                "content": content,
            }
        )
    for id, name, given in calls:
        output.append(
            {
                "type": "function_call",
                "id": f"fc_{id}",
                "call_id": id,
                "name": name,
                "arguments": given,
                "status": "completed",
            }
        )
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    usage |= {
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    whole = {
        "id": request.response_id,
        "object": "response",
        "created_at": 1,
        "model": request.body.get("model"),
    }
    whole |= {"status": "completed", "output": output, "usage": usage, "error": None}
    whole |= {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
    if not request.body.get("stream"):
        return "application/json", [json.dumps(whole).encode()]

    steps = [("created", {"response": whole | {"status": "in_progress", "output": [], "usage": None}})]
    for index, item in enumerate(output):
        steps += _item_steps(index, item)
    steps.append(("completed", {"response": whole}))
    return STREAM, [
        event({"type": f"response.{name}", "sequence_number": number, **data}, f"response.{name}")
        for number, (name, data) in enumerate(steps)
    ]


def _item_steps(index, item):
    place = {"item_id": item["id"], "output_index": index}
    empty, steps = item, []
    if item["type"] == "message":
        part, empty = item["content"][0], item | {"content": []}
        place["content_index"] = 0
        steps = [("content_part.added", place | {"part": part | {"text": ""}})]
        steps += [
            ("output_text.delta", place | {"delta": piece, "logprobs": []}) for piece in pieces(part["text"])
        ]
        steps += [("output_text.done", place | {"text": part["text"], "logprobs": []})]
        steps += [("content_part.done", place | {"part": part})]
    elif item["type"] == "function_call":
        empty = item | {"arguments": ""}
        steps = [
            ("function_call_arguments.delta", place | {"delta": piece}) for piece in pieces(item["arguments"])
        ]
        steps += [("function_call_arguments.done", place | {"arguments": item["arguments"]})]
    added = ("output_item.added", {"output_index": index, "item": empty})
    return [added, *steps, ("output_item.done", {"output_index": index, "item": item})]


def message(request, say, calls):
    """The media type and the chunks of an answer of Anthropic's."""
    signature = _signature(request.body, len(request.body["messages"]))
    blocks = (
        [{"type": "thinking", "thinking": say.reasoning, "signature": signature}] if say.reasoning else []
    )
    blocks += [{"type": "text", "text": say.text}] if say.text else []
    blocks += [
        {"type": "tool_use", "id": id, "name": name, "input": json.loads(given)} for id, name, given in calls
    ]
    reason = {"length": "max_tokens"}.get(say.finish_reason, "tool_use" if calls else "end_turn")
    end = {"stop_reason": reason, "stop_sequence": None}
    whole = {"id": f"msg_{request.response_id}", "type": "message", "role": "assistant"}
    whole |= {"model": request.body.get("model"), "usage": {"input_tokens": 10, "output_tokens": 5}}
    if not request.body.get("stream"):
        return "application/json", [json.dumps(whole | end | {"content": blocks}).encode()]
    steps = [("message_start", {"message": whole | {"content": [], "stop_reason": None}}), ("ping", {})]
    for index, block in enumerate(blocks):
        empty, deltas = _block_deltas(block)
        steps.append(("content_block_start", {"index": index, "content_block": block | empty}))
        steps += [("content_block_delta", {"index": index, "delta": delta}) for delta in deltas]
        steps.append(("content_block_stop", {"index": index}))
    steps += [("message_delta", {"delta": end, "usage": {"output_tokens": 5}}), ("message_stop", {})]
    return STREAM, [event({"type": name, **data}, name) for name, data in steps]


def _block_deltas(block):
    if block["type"] == "text":
        return {"text": ""}, [{"type": "text_delta", "text": piece} for piece in pieces(block["text"])]
    if block["type"] == "thinking":
        thought = {"type": "thinking_delta", "thinking": block["thinking"]}
        return {"thinking": "", "signature": ""}, [
            thought,
            {"type": "signature_delta", "signature": block["signature"]},
        ]
    given = pieces(json.dumps(block["input"]))
    return {"input": {}}, [{"type": "input_json_delta", "partial_json": piece} for piece in given]


def messages_error(fail):
    return {"type": "error", "error": {"type": fail.code or "invalid_request_error", "message": fail.message}}


def messages_problem(body):
    """What Anthropic would say against these messages, or None."""
    if json.dumps(body).count('"cache_control"') > 4:
        return "A maximum of 4 blocks with cache_control may be provided"
    waiting = set()
    for place, one in enumerate(body["messages"]):
        blocks = _blocks(one["content"])
        if one["role"] == "system":  # Claude Code sends these between turns, with settings of their own.
            continue
        if one.keys() != {"role", "content"}:
            return "Extra inputs are not permitted"
        if not blocks or any(block["type"] == "text" and not block["text"].strip() for block in blocks):
            return "text content blocks must be non-empty"
        results = {block["tool_use_id"] for block in blocks if block["type"] == "tool_result"}
        if results != waiting or any(block["type"] != "tool_result" for block in blocks[: len(results)]):
            return "tool_result blocks must come immediately after their tool_use"
        waiting = {block["id"] for block in blocks if block["type"] == "tool_use"}
        signatures = {block["signature"] for block in blocks if block["type"] == "thinking"}
        if signatures and signatures != {_signature(body, place)}:
            return "Invalid signature in thinking block"
    return None


def _blocks(content):
    """A string is one text block, and caching marks are no part of the prompt."""
    given = [{"type": "text", "text": content}] if isinstance(content, str) else content or []
    return [{key: value for key, value in block.items() if key != "cache_control"} for block in given]


def _signature(body, place):
    """A thinking block is bound to everything before it."""
    before = [_blocks(body.get("system")), *(_blocks(one["content"]) for one in body["messages"][:place])]
    return f"sig{zlib.crc32(json.dumps(before, sort_keys=True).encode())}"


def template_problem(messages):
    """What the strictest chat template would say against these messages, or None."""
    turns = _as_chat(messages)
    if turns and turns[0]["role"] in ("system", "developer"):
        turns = turns[1:]
    expected, waiting = ("user",), set()
    for message in turns:
        role = message["role"]
        if role in ("system", "developer"):
            return "A system message must be the first message, and the only one."
        if role == "tool":
            if message.get("tool_call_id") not in waiting:
                return "A tool result must directly follow its call."
            waiting.remove(message["tool_call_id"])
            expected = ("assistant", "user")
        elif waiting:
            return "A tool call has no result."
        elif role not in expected:
            return "Roles must alternate, beginning with the user."
        else:
            expected = ("assistant",) if role == "user" else ("user",)
            waiting = {call["id"] for call in message.get("tool_calls") or ()}
    return "A tool call has no result." if waiting else None if turns else "There is no user message."


def _as_chat(items):
    turns = []
    for item in items:
        if item.get("type") == "function_call":
            if not turns or turns[-1]["role"] != "assistant":
                turns.append({"role": "assistant"})
            turns[-1]["tool_calls"] = [*turns[-1].get("tool_calls", ()), {"id": item["call_id"]}]
        elif item.get("type") == "function_call_output":
            turns.append({"role": "tool", "tool_call_id": item["call_id"]})
        elif "role" in item:
            turns.append(dict(item))
    return turns
