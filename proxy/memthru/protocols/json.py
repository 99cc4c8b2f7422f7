"""JSON at orjson's speed, without its losses: it refuses lone surrogates and rounds huge integers."""

import json
import math
from typing import Any, NoReturn

import orjson

from memthru.errors import BadRequest

Json = dict[str, Any]

_ROUNDED = float(2**63)


def loads(data: bytes, max_depth: int = 100) -> Json:
    """A request's body, which must be one object."""
    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError:
        value = _exactly(data, max_depth)
        _inspect(value, max_depth)
    else:
        if _inspect(value, max_depth):
            value = _exactly(data, max_depth)
    if not isinstance(value, dict):
        raise BadRequest("the body must be a JSON object")
    return value


def parse(data: bytes | str) -> Any:
    """What someone else sent, for reading only; None if it is not JSON."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        try:
            return json.loads(data if isinstance(data, str) else data.decode("utf-8-sig", "replace"))
        except (ValueError, RecursionError):
            return None


def dumps(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:
        return json.dumps(value, separators=(",", ":")).encode()


def objects(value: Any) -> list[Json]:
    """The objects in what should be a list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def field(value: Any, *path: str) -> Any:
    """What lies at the end of a path through what should be objects, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _inspect(value: Any, max_depth: int) -> bool:
    """Refuse deep nesting, and say whether a number may be a rounded integer."""
    rounded = False
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(max_depth):
        below = []
        for container in level:
            for item in container.values() if type(container) is dict else container:
                kind = type(item)
                if kind is str:
                    continue
                if kind is dict or kind is list:
                    below.append(item)
                elif kind is float and abs(item) >= _ROUNDED:
                    rounded = True
        if not below:
            return rounded
        level = below
    raise _too_deep(max_depth)


def _exactly(data: bytes, max_depth: int) -> Any:
    try:
        return json.loads(data.decode("utf-8-sig"), parse_float=_finite, parse_constant=_no_number)
    except UnicodeDecodeError as error:
        raise BadRequest(f"the body is not valid JSON: byte {error.start} is not UTF-8") from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise BadRequest(f"the body is not valid JSON: {error.msg.removesuffix(' at')} at {place}") from None
    except ValueError:
        raise BadRequest("the body is not valid JSON: a number is out of range") from None
    except RecursionError:
        raise _too_deep(max_depth) from None


def _finite(text: str) -> float:
    number = float(text)
    return number if math.isfinite(number) else _no_number(text)


def _no_number(text: str) -> NoReturn:
    raise ValueError(text)


def _too_deep(max_depth: int) -> BadRequest:
    return BadRequest(f"the body's JSON is nested more than {max_depth} deep (MEMTHRU_MAX_JSON_DEPTH)")
