"""Reading, counting and changing one message, which is a chat message or an input item of the Responses API.

Nothing here changes its argument, and fields that are not understood are kept.
"""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from memthru import tokens
from memthru.protocols.json import Json, dumps, field, objects, parse

Role = Literal["system", "user", "assistant", "tool"]

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
}
_TEXT_PARTS = ("text", "input_text", "output_text")
_IMAGE_PARTS = ("image_url", "input_image", "image")
_ATTACHED_PARTS = (*_IMAGE_PARTS, "input_audio", "audio_url", "video_url", "file", "input_file", "document")
_RESPONSES_PARTS = ("input_text", "output_text", "input_image", "input_file")
_THINKING_PARTS = ("thinking", "redacted_thinking")
# `reasoning_content` is not among them: it carries no signature, and DeepSeek wants it back.
_SIGNED_FIELDS = ("thinking_blocks", "reasoning_details", "reasoning_items")

# The fields that hold text or lead to some. The rest are ids, types, signatures and binary data.
_TEXT_FIELDS = frozenset(
    {"content", "text", "refusal", "output", "arguments", "input", "transcript", "audio"}
    | {"tool_calls", "function", "function_call", "custom", "provider_specific_fields"}
    | {"action", "command", "commands", "stdout", "stderr", "query", "queries", "results"}
    | {"code", "outputs", "logs", "operation", "diff"}
    | {"reasoning", "reasoning_content", "thinking", "summary", *_SIGNED_FIELDS}
)

_THINK = re.compile(r"<(think|thinking)>.*?(</\1>|\Z)", re.DOTALL)
_JSON_SCALAR = re.compile(r'"(?:[^"\\]++|\\.)*+"(\s*+:)?|-?\d[\d.eE+-]*+')

_MESSAGE_TOKENS = 4
_IMAGE_TOKENS = 765
_SMALL_IMAGE_TOKENS = 85


class ToolResult(NamedTuple):
    call: str
    """The id of the call that it answers."""
    text: str


@dataclass(slots=True)
class Message:
    raw: Json
    role: Role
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
    """The rest of the request depends on this, so no cut drops it. It is never stored, and starts no turn."""
    scrubbed: str | None = None
    """Its words without forgotten text, once any has been taken out of `raw`."""

    @property
    def shown(self) -> str:
        """Its words as the model will see them."""
        return self.words if self.scrubbed is None else self.scrubbed


def read(raw: Json) -> Message:
    """One message, with no app's habits taken into account."""
    content = raw.get("content")
    if len(raw) == 2 and type(content) is str and (role := _ROLES.get(raw.get("role", ""))):
        return Message(raw, role, without_thinking(content) if role == "assistant" else content.strip())
    role = role_of(raw)
    name = raw.get("name") if "name" in raw and "role" in raw and isinstance(raw["name"], str) else None
    if role == "tool":
        lead_in = raw.get("type") in ("additional_tools", "compaction")
        return Message(raw, role, "", name, example=lead_in, result=_result(raw), lead_in=lead_in)
    text = content if type(content) is str else text_of(raw)
    if role == "assistant":
        words = without_thinking(text) if "role" in raw else ""
        return Message(raw, role, words, name, (), calls_of(raw), call_names=_call_names(raw))
    attached = () if type(content) is str else tuple(map(_digest, _attached(content)))
    return Message(raw, role, text.strip(), name, attached)


def role_of(raw: Json) -> Role:
    """A role or an item that is not known counts as tool output, which is forwarded and never stored."""
    if "role" in raw:
        # This item of the Responses API has the developer's role, and no content that pins could join.
        return "tool" if raw.get("type") == "additional_tools" else _ROLES.get(raw["role"], "tool")
    kind = raw.get("type") or "item_reference"
    made = kind in ("reasoning", "item_reference", "mcp_list_tools", "program") or kind.endswith(
        ("_call", "_request")
    )
    return "assistant" if made else "tool"


def text_of(raw: Json) -> str:
    """The text of the content, as it was sent."""
    content = raw.get("content")
    if isinstance(content, str):
        return content
    parts = (part for part in objects(content) if part.get("type", "text") in _TEXT_PARTS)
    return "\n".join(part["text"] for part in parts if isinstance(part.get("text"), str))


def calls_of(raw: Json) -> tuple[str, ...]:
    if "call_id" in raw:
        return (str(raw["call_id"]),)
    if legacy := field(raw, "function_call", "name"):
        return (str(legacy),)
    return tuple(str(call.get("id") or "") for call in objects(raw.get("tool_calls")))


def _call_names(raw: Json) -> tuple[str, ...]:
    if "call_id" in raw:
        return (str(raw.get("name") or raw.get("type")),)
    if legacy := field(raw, "function_call", "name"):
        return (str(legacy),)
    calls = objects(raw.get("tool_calls"))
    return tuple(str(field(call, "function", "name") or field(call, "custom", "name")) for call in calls)


def _result(raw: Json) -> ToolResult | None:
    if raw.get("role") in ("tool", "function"):
        return ToolResult(str(raw.get("tool_call_id") or raw.get("name") or ""), text_of(raw))
    if raw.get("type") in ("function_call_output", "custom_tool_call_output", "local_shell_call_output"):
        return ToolResult(str(raw.get("call_id") or ""), text_of({"content": raw.get("output")}))
    return None


def with_result(raw: Json, text: str) -> Json:
    """A copy of a tool's result with `text` as its whole content."""
    return raw | {"content" if "role" in raw else "output": text}


def without_thinking(text: str) -> str:
    """A reply without its inline reasoning, whose opening tag some chat templates keep to themselves."""
    if "<" not in text or "think" not in text:
        return text.strip()
    text = _THINK.sub(lambda block: "" if block[2] or not block.start() else block[0], text.lstrip())
    return text.rpartition("</think>")[2].strip()


def count_tokens(raw: Json) -> int:
    content = raw.get("content")
    if type(content) is str and len(raw) == 2:
        return _MESSAGE_TOKENS + tokens.count_once(content)
    return _MESSAGE_TOKENS + _count_value(raw)


def count_tools(body: Json) -> int:
    """The schemas of the tools and of the answer, which providers put in the prompt."""
    schemas = (
        body.get("tools"),
        body.get("functions"),
        body.get("response_format"),
        field(body, "text", "format"),
    )
    return sum(tokens.count_once(dumps(schema).decode()) for schema in schemas if schema)


def prepend(raw: Json, text: str) -> Json:
    """A copy with `text` and a blank line before the content."""
    content = raw.get("content")
    if content and isinstance(content, list):
        return raw | {"content": [_text_part(raw, text + "\n\n"), *content]}
    return raw | {"content": f"{text}\n\n{content}" if content else text}


def append(raw: Json, text: str) -> Json:
    """A copy with a blank line and `text` after the content."""
    content = raw.get("content")
    if content and isinstance(content, list):
        return raw | {"content": [*content, _text_part(raw, "\n\n" + text)]}
    return raw | {"content": f"{content}\n\n{text}" if content else text}


def map_text(raw: Json, change: Callable[[str], str]) -> Json:
    """Change every text in a message. A tool's JSON stays JSON; an unchanged message is returned itself."""
    if len(raw) == 2 and type(text := raw.get("content")) is str and role_of(raw) != "tool":
        return raw if (new := change(text)) == text else raw | {"content": new}
    changed: Json = _map_value(raw, change, from_tool=role_of(raw) == "tool")
    return changed


def strip_thinking(raw: Json) -> Json | None:
    """The message without signed reasoning, which a changed past makes invalid; None if that is all it holds."""
    if raw.get("type") == "reasoning" or ("role" not in raw and str(raw.get("id")).startswith("rs_")):
        return None
    if role_of(raw) != "assistant":
        return raw
    kept = {key: value for key, value in raw.items() if key not in _SIGNED_FIELDS}
    if isinstance(extra := raw.get("provider_specific_fields"), dict):
        kept["provider_specific_fields"] = {key: extra[key] for key in extra if key not in _SIGNED_FIELDS}
    if raw.get("type") in ("message", "function_call", "custom_tool_call"):
        # OpenAI looks an item's id up, and then demands the reasoning item that came with it.
        kept.pop("id", None)
    if parts := objects(raw.get("content")):
        kept["content"] = [part for part in parts if part.get("type") not in _THINKING_PARTS] or None
        if kept["content"] is None and not calls_of(raw):
            return None
    return raw if kept == raw else kept


def _text_part(raw: Json, text: str) -> Json:
    kinds = [part.get("type") for part in objects(raw["content"])]
    responses = raw.get("type") == "message" or any(kind in _RESPONSES_PARTS for kind in kinds)
    return {"type": "input_text" if responses else "text", "text": text}


def _attached(content: Any) -> list[Json]:
    return [part for part in objects(content) if part.get("type") in _ATTACHED_PARTS]


def _payload(value: Any) -> str:
    """The data or the address in an attachment: its longest string."""
    if isinstance(value, dict):
        return max((_payload(item) for key, item in value.items() if key != "type"), key=len, default="")
    return value if isinstance(value, str) else ""


def _digest(part: Json) -> str:
    # Every image of a chat comes again with each turn, so megabytes are sampled.
    data = _payload(part)
    sample = f"{len(data)}:{data[:: len(data) // 16384 + 1]}"
    return hashlib.blake2b(sample.encode("utf-8", "surrogatepass"), digest_size=8).hexdigest()


def _count_value(value: Any) -> int:
    if isinstance(value, str):
        return tokens.count_once(value)
    if isinstance(value, list):
        return sum(map(_count_value, value))
    if not isinstance(value, dict):
        return 0
    if value.get("type") in _ATTACHED_PARTS:
        small = "low" in (value.get("detail"), field(value, "image_url", "detail"))
        # The true cost of audio and files is the provider's secret; they count as one image.
        return _SMALL_IMAGE_TOKENS if small else _IMAGE_TOKENS
    return sum(_count_value(item) for key, item in value.items() if key in _TEXT_FIELDS or key == "name")


def _map_value(value: Any, change: Callable[[str], str], from_tool: bool, arguments: bool = False) -> Any:
    """Inside a tool's `arguments`, every field holds text."""
    if isinstance(value, str):
        new = change(value)
        # In JSON an escape can hide a word from `change`, and a change can break the structure.
        if (
            (from_tool or arguments)
            and (new != value or "\\" in value)
            and isinstance(parse(value), dict | list)
        ):
            new = _JSON_SCALAR.sub(lambda scalar: _map_scalar(scalar, change), value)
        return value if new == value else new
    if isinstance(value, list):
        items = [_map_value(item, change, from_tool, arguments) for item in value]
        return value if all(new is old for new, old in zip(items, value, strict=True)) else items
    if not isinstance(value, dict):
        return value
    changes = {}
    for key, old in value.items():
        if arguments or key in _TEXT_FIELDS:
            new = _map_value(old, change, from_tool, arguments or key in ("arguments", "input"))
            if new is not old:
                changes[key] = new
    return value | changes if changes else value


def _map_scalar(scalar: re.Match[str], change: Callable[[str], str]) -> str:
    if scalar[1]:
        return scalar[0]
    old = parse(scalar[0]) if scalar[0].startswith('"') else scalar[0]
    new = change(old)
    return scalar[0] if new == old else dumps(new).decode()
