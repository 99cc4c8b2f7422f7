"""What may name a tenant, a user, a persona or a shared memory."""

import re

from memthru.errors import BadRequest
from memthru.notes import ME

MOST_READ = 8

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


def shared_name(name: object, source: str, limit: int) -> str:
    """It must be possible to write it in a list of memories to read."""
    name = checked_name(name, source, limit).strip()
    if "," in name or name in (ME, "none"):
        raise BadRequest(
            f"{source}: a shared memory's name has no comma, and is not {ME} or none", param=source
        )
    return name


def names_to_read(given: object, source: str, limit: int) -> tuple[str, ...]:
    """A list of shared memories and `me`, from a list or from text with commas. `none` is an empty one."""
    if isinstance(given, str):
        given = [name.strip() for name in given.split(",") if name.strip() not in ("", "none")]
    if not isinstance(given, list | tuple):
        raise BadRequest(f'{source} must be a list of names, such as "handbook,{ME}"', param=source)
    if len(given) > MOST_READ:
        raise BadRequest(f"{source} names more than the limit of {MOST_READ} memories", param=source)
    return tuple(dict.fromkeys(ME if name == ME else shared_name(name, source, limit) for name in given))
