"""A message's content, which in every protocol is a string or a list of typed parts.

Nothing here changes its argument, and fields that are not understood are kept.
"""

import hashlib
import re
from collections.abc import Callable, Collection
from typing import Any

from memthru import tokens
from memthru.protocols.json import Json, dumps, field, objects, parse

_TEXT_PARTS = ("text", "input_text", "output_text")
_IMAGE_PARTS = ("image_url", "input_image", "image")
_ATTACHED_PARTS = (*_IMAGE_PARTS, "input_audio", "audio_url", "video_url", "file", "input_file", "document")
_ARGUMENTS = ("arguments", "input")

_THINKING = re.compile(r"<(think|thinking)>.*?(</\1>|\Z)|\[THINK\].*?(\[/THINK\]|\Z)", re.DOTALL)
_JSON_SCALAR = re.compile(r'"(?:[^"\\]++|\\.)*+"(\s*+:)?|-?\d[\d.eE+-]*+')

_IMAGE_TOKENS = 765
_SMALL_IMAGE_TOKENS = 85


def texts(content: Any) -> list[str]:
    """The text of each text part."""
    if isinstance(content, str):
        return [content]
    parts = (part for part in objects(content) if part.get("type", "text") in _TEXT_PARTS)
    return [part["text"] for part in parts if isinstance(part.get("text"), str)]


def text_of(message: Json) -> str:
    """The text of a message's content, as it was sent."""
    content = message.get("content")
    return content if type(content) is str else "\n".join(texts(content))


def without_thinking(text: str) -> str:
    """A reply without its inline reasoning, whose opening tag some chat templates keep to themselves."""
    if "think" not in text and "THINK" not in text:
        return text.strip()
    text = _THINKING.sub(
        lambda block: "" if block[2] or block[3] or not block.start() else block[0], text.lstrip()
    )
    return text.rpartition("</think>")[2].rpartition("[/THINK]")[2].strip()


def attachments(content: Any) -> tuple[str, ...]:
    """Short digests of the images, audio and files."""
    return tuple(_digest(part) for part in objects(content) if part.get("type") in _ATTACHED_PARTS)


def count(value: Any, fields: Collection[str], arguments: bool = False) -> int:
    """The tokens in the `fields` that hold text or lead to some. Inside a tool's `arguments` every field does."""
    if isinstance(value, str):
        return tokens.count_once(value)
    if isinstance(value, list):
        return sum(count(item, fields, arguments) for item in value)
    if not isinstance(value, dict):
        return 0
    if value.get("type") in _ATTACHED_PARTS and field(value, "source", "type") not in ("text", "content"):
        small = "low" in (value.get("detail"), field(value, "image_url", "detail"))
        # The true cost of audio and files is the provider's secret; they count as one image.
        return _SMALL_IMAGE_TOKENS if small else _IMAGE_TOKENS
    return sum(
        count(item, fields, arguments or key in _ARGUMENTS)
        for key, item in value.items()
        if arguments or key == "name" or _holds_text(value, key, fields)
    )


def changed(
    value: Any,
    change: Callable[[str], str],
    fields: Collection[str],
    from_tool: bool,
    arguments: bool = False,
) -> Any:
    """The value with `change` applied to each text, or the value itself if that changes none."""
    if isinstance(value, str):
        new = change(value)
        # In JSON an escape can hide a word from `change`, and a change can break the structure.
        if (
            (from_tool or arguments)
            and (new != value or "\\" in value)
            and isinstance(parse(value), dict | list)
        ):
            new = _JSON_SCALAR.sub(lambda scalar: _changed_scalar(scalar, change), value)
        return value if new == value else new
    if isinstance(value, list):
        items = [changed(item, change, fields, from_tool, arguments) for item in value]
        return value if all(new is old for new, old in zip(items, value, strict=True)) else items
    if arguments and type(value) in (int, float):
        return value if (new := change(str(value))) == str(value) else new
    if not isinstance(value, dict):
        return value
    changes = {}
    for key, old in value.items():
        if arguments or _holds_text(value, key, fields):
            new = changed(old, change, fields, from_tool, arguments or key in _ARGUMENTS)
            if new is not old:
                changes[key] = new
    return value | changes if changes else value


def _holds_text(part: Json, key: str, fields: Collection[str]) -> bool:
    """`data` is base64, except in a document of plain text."""
    return key in fields or (key == "data" and part.get("type") == "text")


def _changed_scalar(scalar: re.Match[str], change: Callable[[str], str]) -> str:
    if scalar[1]:
        return scalar[0]
    old = parse(scalar[0]) if scalar[0].startswith('"') else scalar[0]
    new = change(old)
    return scalar[0] if new == old else dumps(new).decode()


def _digest(part: Json) -> str:
    # Every image of a chat comes again with each turn, so megabytes are sampled.
    data = _payload(part)
    sample = f"{len(data)}:{data[:: len(data) // 16384 + 1]}"
    return hashlib.blake2b(sample.encode("utf-8", "surrogatepass"), digest_size=8).hexdigest()


def _payload(value: Any) -> str:
    """The data or the address in an attachment: its longest string."""
    if isinstance(value, dict):
        return max((_payload(item) for key, item in value.items() if key != "type"), key=len, default="")
    return value if isinstance(value, str) else ""
