"""SillyTavern's World Info, and the lorebook of a Character Card. Both become fragments."""

import base64
import binascii
import json
import re
import struct
from collections.abc import Iterable, Iterator
from typing import IO, Any

from memthru.files.reader import Reading, as_flag, as_integer, as_list, as_object, as_text
from memthru.files.readers.fragment_lists import fragment, split_keywords, usable
from memthru.files.sources import CHUNK, too_long
from memthru.notes import DEFAULT, Note
from memthru.recall.fragments.options import MAX_SCAN_DEPTH

PNG = b"\x89PNG\r\n\x1a\n"

_LOGIC = {0: "any", 1: "not_all", 2: "not_any", 3: "all"}
_SCAN_DEPTH = 2
# A card's name for each field of World Info. SillyTavern keeps the rest in the entry's `extensions`.
_CARD_FIELDS = {
    "keys": "key",
    "secondary_keys": "keysecondary",
    "insertion_order": "order",
    "case_sensitive": "caseSensitive",
    "match_whole_words": "matchWholeWords",
    "scan_depth": "scanDepth",
    "exclude_recursion": "excludeRecursion",
    "prevent_recursion": "preventRecursion",
    "delay_until_recursion": "delayUntilRecursion",
}
_IGNORED = {
    "timers": ("sticky", "cooldown", "delay"),
    "recursion": ("excludeRecursion", "preventRecursion", "delayUntilRecursion"),
    "inclusion groups": ("group",),
    "vector matching": ("vectorized",),
}
_DECORATORS = re.compile(r"\A(?:[ \t]*@@[^\n]*(?:\n|\Z))+")
_NAMES = re.compile(r"\{\{(user|char)\}\}|<(user|bot|char)>", re.IGNORECASE)


def recognises_world(record: dict[str, Any]) -> bool:
    entries = _book(record).get("entries")
    if not isinstance(entries, dict | list):
        return False
    return not entries or any(
        as_object(entry).keys() & {"key", "keys", "constant"} for entry in _all(entries)
    )


def read_world(records: Iterable[Any], reading: Reading) -> Iterator[Note]:
    for record in map(as_object, records):
        yield from _entries(_book(record), "", reading)


def recognises_card(record: dict[str, Any]) -> bool:
    card = as_object(record.get("data")) or record
    return as_text(record.get("spec")).startswith("chara_card") or bool(
        card.keys() & {"character_book", "first_mes"}
    )


def read_card(records: Iterable[Any], reading: Reading) -> Iterator[Note]:
    for record in map(as_object, records):
        card = as_object(record.get("data")) or record
        book = as_object(card.get("character_book"))
        if not _all(book.get("entries")):
            reading.skip("a card with no lorebook; the app itself sends its description and greetings")
        yield from _entries(book, as_text(card.get("nickname") or card.get("name")).strip(), reading)


def card_in_png(stream: IO[bytes], reading: Reading) -> bytes | None:
    """The card's text chunk, wherever it is in the image. Of two, the newer kind counts."""
    found: dict[bytes, bytes] = {}
    stream.read(len(PNG))
    while len(header := stream.read(8)) == 8:
        length, kind = struct.unpack(">I4s", header)
        if kind == b"IEND":
            break
        if kind == b"tEXt":
            if length > reading.options.max_record_bytes:
                raise too_long(reading)
            keyword, _, text = stream.read(length).partition(b"\0")
            found[keyword.lower()] = text
            length = 0
        length += 4
        while length > 0 and (skipped := stream.read(min(length, CHUNK))):
            length -= len(skipped)
    return found.get(b"ccv3") or found.get(b"chara")


def decoded_card(chunk: bytes, reading: Reading) -> Any:
    try:
        return json.loads(base64.b64decode(chunk + b"=="))
    except (binascii.Error, ValueError, RecursionError):
        raise reading.broken("the card in this PNG is damaged or cut off; export it again") from None


def _book(record: dict[str, Any]) -> dict[str, Any]:
    return as_object(record.get("data")) if record.get("spec") == "lorebook_v3" else record


def _all(entries: object) -> list[Any]:
    return list(entries.values()) if isinstance(entries, dict) else as_list(entries)


def _entries(book: dict[str, Any], character: str, reading: Reading) -> Iterator[Note]:
    persona = reading.options.space.persona
    character = character or ("Assistant" if persona == DEFAULT else persona)

    def named(text: str) -> str:
        # A space's user is often an app's id, which would mean nothing to the model.
        return _NAMES.sub(lambda name: "User" if "user" in name[0].lower() else character, text)

    ignored = {"recursion"} if as_flag(book.get("recursive_scanning")) else set()
    reading.line = 0
    for reading.item, raw in enumerate(_all(book.get("entries")), 1):
        entry = _as_world_info(as_object(raw), book)
        content = _without_decorators(entry, ignored)
        if as_flag(entry.get("disable")) or not as_flag(entry.get("enabled"), True):
            reading.skip("a disabled entry")
            continue
        ignored |= _ignored(entry)
        secondary = _keys(entry.get("keysecondary")) if as_flag(entry.get("selective")) else []
        depth, order = as_integer(entry.get("scanDepth")), as_integer(entry.get("order"))
        yield from fragment(
            reading,
            [named(key) for key in _keys(entry.get("key"))],
            named(content),
            secondary=usable([named(key) for key in secondary], reading),
            logic=_LOGIC.get(as_integer(entry.get("selectiveLogic")) or 0, "any"),
            always=as_flag(entry.get("constant")),
            priority=100 if order is None else max(-(10**9), min(order, 10**9)),
            scan_depth=_SCAN_DEPTH if depth is None else max(0, min(depth, MAX_SCAN_DEPTH)),
            case_sensitive=as_flag(entry.get("caseSensitive")),
            whole_words=as_flag(entry.get("matchWholeWords"), True),
        )
    if ignored:
        reading.warn(f"these options are ignored: {', '.join(sorted(ignored))}")


def _as_world_info(entry: dict[str, Any], book: dict[str, Any]) -> dict[str, Any]:
    """`use_regex` is not looked at: cards set it on plain keys, and a real pattern is written /so/."""
    layers = ({"scan_depth": book.get("scan_depth")}, entry, as_object(entry.get("extensions")))
    return {
        _CARD_FIELDS.get(name, name): value
        for layer in layers
        for name, value in layer.items()
        if value is not None
    }


def _keys(value: object) -> list[str]:
    return [as_text(key) for key in value] if isinstance(value, list) else split_keywords(as_text(value))


def _without_decorators(entry: dict[str, Any], ignored: set[str]) -> str:
    """The content, with what its leading @@ lines ask for moved into the entry."""
    content = as_text(entry.get("content")).lstrip()
    lines = _DECORATORS.match(content)
    for line in lines[0].split("\n") if lines else ():
        name, _, value = line.strip().lstrip("@").partition(" ")
        if name == "activate":
            entry["constant"] = True
        elif name == "dont_activate":
            entry["disable"] = True
        elif name == "scan_depth":
            entry["scanDepth"] = value
        elif name.isidentifier():
            ignored.add(f"@@{name[:40]}")
    return content[lines.end() :] if lines else content


def _ignored(entry: dict[str, Any]) -> set[str]:
    ignored = {name for name, fields in _IGNORED.items() if any(entry.get(field) for field in fields)}
    if as_flag(entry.get("useProbability"), True) and as_integer(entry.get("probability")) not in (None, 100):
        ignored.add("probability")
    return ignored | ({"position"} if "position" in entry else set())
