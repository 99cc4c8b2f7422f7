"""What the extractor is shown: the user's words, the end of the reply before them, and the related facts."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from memthru import tokens
from memthru.notes import Note
from memthru.protocols.json import field
from memthru.save import excerpts
from memthru.save.extraction.batch import Batch
from memthru.save.prompts import tagged
from memthru.text import fact_keys, grammar
from memthru.text.quotes import VERY_LONG
from memthru.text.sentences import sentences
from memthru.text.words import STOP_WORDS, split_words

# With the prompt and the answer these fit a context of 4,096 tokens.
MESSAGE_ROOM, _KNOWN_ROOM, _REPLY_ROOM = 1300, 450, 60
_LONGEST_SCANNED = 200_000
_ITEM_ENDS = re.compile(r"[,;、，\n]|\band\b")


class Context(NamedTuple):
    text: str
    shown: list[Note]
    """The replies and facts whose words are in it."""


def own_words(message: Note) -> str:
    """A message within the room. Of a long one, the sentences in which someone speaks of themselves."""
    text, room = message.text, MESSAGE_ROOM - _REPLY_ROOM - 2 * excerpts.MESSAGE_OVERHEAD
    if len(text) > VERY_LONG and tokens.count(text := text[:_LONGEST_SCANNED]) > room:
        text = "\n".join(dict.fromkeys(filter(grammar.in_first_person, sentences(text)))) or text
    return excerpts.clip(text, room)


def cost(message: Note) -> int:
    return tokens.count(own_words(message)) + _REPLY_ROOM + 2 * excerpts.MESSAGE_OVERHEAD


def context_of(batch: Batch) -> Context:
    blocks, shown, said = [], [], []
    for message in batch.messages:
        if reply := batch.reply_before(message):
            said.append(excerpts.clip(reply.text, _REPLY_ROOM, head=0))
            blocks.append(tagged("assistant", said[-1]))
            shown.append(reply)
        said.append(own_words(message))
        day = "" if message.approximate else message.day(batch.zone).isoformat()
        blocks.append(tagged("message", said[-1], date=day, name=message.speaker or ""))
    lines, facts = _known(batch.known, "\n".join(said))
    return Context(
        "\n".join([*([tagged("known", "\n".join(lines))] if lines else []), *blocks]), shown + facts
    )


def bounded(schema: dict[str, Any] | None, batch: Batch) -> dict[str, Any] | None:
    """The schema, allowing no more facts than the words could hold. A small model repeats one until it is cut off."""
    listed = field(schema, "properties", "facts")
    if schema is None or not isinstance(listed, dict):
        return schema
    said = " ".join(message.text for message in batch.messages)
    most = 2 + max(len(split_words(said)) // 6, len(_ITEM_ENDS.findall(said)))
    return schema | {"properties": schema["properties"] | {"facts": {"maxItems": most} | listed}}


def _known(known: Sequence[Note], said: str) -> tuple[list[str], list[Note]]:
    """The profile's facts and those that the words touch; then the other keys, for reuse, without their values."""
    spoken = fact_keys.Spoken(said)
    heard = spoken.words - STOP_WORDS

    def closeness(fact: Note) -> int:
        value = any(
            word in heard and (len(word) > 2 or not word.isascii())
            for word in split_words((fact.value or "")[:200])
        )
        subject = fact.subject != "user" and not heard.isdisjoint(split_words(fact.subject or ""))
        # An ending may share no word with what it ends, so the profile's facts are always shown whole.
        standing = fact.role not in (None, "detail")
        return (
            standing
            + 3 * value
            + 3 * subject
            + ((fact.key or "") in spoken) * (2 if fact.subject == "user" else 1)
        )

    lines: dict[str, Note] = {}
    keys, left = set(), _KNOWN_ROOM
    for close, fact in sorted(((closeness(fact), fact) for fact in known), key=lambda pair: -pair[0]):
        if not close and (fact.subject, fact.key) in keys:
            continue
        keys.add((fact.subject, fact.key))
        parts = (fact.subject, fact.key, fact.value if close else "…")
        line = " | ".join(" ".join((part or "")[:100].split()) for part in parts)
        line += " | many" * fact.many + f" | until {fact.until}" * bool(close and fact.until)
        if (left := left - tokens.count(line) - 1) < 0:
            break
        lines[line] = fact
    return (["subject | key | value", *lines] if lines else []), list(lines.values())
