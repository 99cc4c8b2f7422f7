"""What may name a tenant, a user or a persona."""

import re

from memthru.errors import BadRequest

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def unexpanded(name: str) -> bool:
    """An app's placeholder, such as `{{USER_ID}}`, that would pool everyone who sends it."""
    return "}}" in name.partition("{{")[2]


def checked_name(name: object, source: str, limit: int) -> str:
    """`source` is the header, field or flag that the name came from."""
    if not isinstance(name, str):
        raise BadRequest(f"{source} must be a string", param=source)
    if len(name) > limit:
        raise BadRequest(
            f"{source} is longer than the limit of {limit} characters (MEMTHRU_MAX_ID_LENGTH)", param=source
        )
    if not name.strip():
        raise BadRequest(f"{source} is empty; give a name or leave it out", param=source)
    if unexpanded(name):
        raise BadRequest(
            f"{source} holds an unexpanded {{{{...}}}}; check that the app fills in that placeholder",
            param=source,
        )
    if _UNPRINTABLE.search(name):
        raise BadRequest(f"{source} holds a control character or broken Unicode", param=source)
    return name
