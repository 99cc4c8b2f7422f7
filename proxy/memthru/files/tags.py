"""The comment that ends a line of Markdown, and holds what the line's words do not say of its note.

<!-- n_0d41c2a9be10 journal written 2025-03-03T09:00:00Z role:state sensitive {"ticket": 7} -->
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, tzinfo
from typing import Any, get_args

from memthru.files.reader import as_object, is_metadata
from memthru.notes import Note, Role, iso
from memthru.store.profile import JUDGED
from memthru.text.times import in_utc, parse_time

# These would end the comment, or an editor would change them.
_UNSAFE = re.compile("[<>\xa0\x85\u2028\u2029]")


def words_of(note: Note) -> tuple[str, ...]:
    """What follows the id. A guess that would be made again on arrival is left out."""
    judged = as_object(note.options.get(JUDGED))
    guessed = [
        name for name in ("role", "sensitive") if name in judged and judged[name] == getattr(note, name)
    ]
    shows_role = note.role and ("role" not in guessed or (note.role != "detail" and note.kind != "message"))
    metadata = json.dumps(note.metadata, ensure_ascii=False)
    optional = {
        "many": note.many,
        "internal": note.internal,
        f"expires:{iso(note.expires_at)}": note.expires_at,
        f"role:{note.role}": shows_role,
        f"until:{note.until}": note.until,
        "sensitive": note.sensitive,
        "not-sensitive": note.sensitive is False and "sensitive" not in guessed,
        _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", metadata): note.metadata,
    }
    time = iso(note.time.replace(microsecond=0)) or ""
    return (note.kind, note.source, time, *(word for word, wanted in optional.items() if wanted))


def fields_of(words: Sequence[str], zone: tzinfo) -> dict[str, Any]:
    """The fields that the words after the date give. One that an editor has damaged is passed over."""
    fields: dict[str, Any] = {}
    for word in words:
        name, _, value = word.partition(":")
        with suppress(ValueError, RecursionError):
            if word in ("internal", "sensitive", "not-sensitive"):
                fields[word.removeprefix("not-")] = word != "not-sensitive"
            elif name == "role" and value in get_args(Role):
                fields["role"] = value
            elif name == "until":
                fields["until"] = date.fromisoformat(value)
            elif name == "expires":
                fields["expires_at"] = in_utc(parse_time(value), zone)
            elif word.startswith("{") and is_metadata(metadata := json.loads(word.replace("\xa0", " "))):
                fields["metadata"] = metadata
    return fields
