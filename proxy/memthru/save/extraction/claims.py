"""An extractor's answer as claims, none of them believed yet."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, get_args

from memthru.notes import Role, storable
from memthru.save.answers import BadAnswer, json_object

Status = Literal["true", "ended", "false"]

_LONGEST_NAME, _LONGEST_VALUE, _MOST_CLAIMS = 80, 400, 100
_NO_VALUE = {"", "...", "null", "unknown", "n/a", "not specified", "not mentioned", "unspecified"}
_STATUS: dict[str, Status] = {
    **dict.fromkeys(("ended", "end", "ends", "past", "until", "valid_until"), "ended"),
    **dict.fromkeys(("false", "retract", "retracted", "correction"), "false"),
}


@dataclass(frozen=True)
class Claim:
    subject: str
    key: str
    value: str
    quote: str
    many: bool | None = None
    status: Status = "true"
    story: bool = False
    importance: float | None = None
    cues: tuple[str, ...] = ()
    role: Role | None = None
    sensitive: bool | None = None
    until: date | None = None


@dataclass(frozen=True)
class Wish:
    """A request to forget something, as the extractor heard it."""

    quote: str
    about: str


def read_claims(answer: str) -> tuple[list[Claim], list[Wish]]:
    """One malformed fact is passed over; an answer with none of the right shape is a failure."""
    found = json_object(answer, "facts")
    items = [item for item in found["facts"][:_MOST_CLAIMS] if isinstance(item, dict)]
    if found["facts"] and not any("key" in item or "forget" in item for item in items):
        raise BadAnswer("the model's facts are not objects with a subject, key, value and quote")
    wishes = [
        Wish(_text(wish.get("quote")), _text(wish.get("about") or wish.get("value"))[:_LONGEST_VALUE])
        if isinstance(wish, dict)
        else Wish("", _text(wish)[:_LONGEST_VALUE])
        for wish in _listed(found.get("forget"))[:_MOST_CLAIMS]
    ]
    claims = []
    for item in items:
        if _flag(item.get("forget")):
            wishes.append(Wish(_text(item.get("quote")), _text(item.get("value") or item.get("key"))))
        else:
            claims += _claims(item)
    return claims, [wish for wish in wishes if wish.about.casefold() not in _NO_VALUE]


def _claims(item: dict[str, Any]) -> list[Claim]:
    subject = _text(item.get("subject")) or "user"
    key, quote, status = _text(item.get("key")), _text(item.get("quote")), _status(item)
    if not quote or not re.search(r"\w", key) or max(len(subject), len(key)) > _LONGEST_NAME:
        return []
    values = [_text(value) for value in _listed(item.get("value"))[:_MOST_CLAIMS]] or [""]
    importance = item.get("importance")
    weight = float(importance) if isinstance(importance, int | float) and 0 <= importance <= 1 else None
    cues = tuple(cue for cue in map(_text, _listed(item.get("cues"))[:5]) if 0 < len(cue) <= _LONGEST_NAME)
    many = True if len(values) > 1 else _flag(item.get("many"))
    role = next((role for role in get_args(Role) if role == _text(item.get("role")).casefold()), None)
    story, sensitive, until = (
        bool(_flag(item.get("story"))),
        _flag(item.get("sensitive")),
        _day(item.get("until")),
    )
    return [
        Claim(subject, key, value, quote, many, status, story, weight, cues, role, sensitive, until)
        for value in values
        if len(value) <= _LONGEST_VALUE and (value.casefold() not in _NO_VALUE or status != "true")
    ]


def _status(item: dict[str, Any]) -> Status:
    if item.get("status") is False:
        return "false"
    named = _STATUS.get(_text(item.get("status")).casefold())
    return named or next((status for field, status in _STATUS.items() if _flag(item.get(field))), "true")


def _day(value: object) -> date | None:
    try:
        return date.fromisoformat(_text(value)[:10])
    except ValueError:
        return None


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _flag(value: object) -> bool | None:
    if isinstance(value, str):
        return {"true": True, "yes": True, "false": False, "no": False}.get(value.casefold())
    return value if isinstance(value, bool) else None


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return " ".join(storable(str(value)).split()) if isinstance(value, str | int | float) else ""
