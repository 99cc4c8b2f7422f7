"""A file's encoding: the one that a person names, or the one that its bytes show."""

import codecs
from functools import partial
from typing import IO

from memthru.errors import BadRequest

_CHUNK = 2**16
# Left to choose among all that it knows, chardet takes a few words for a Mac or ISO code page.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_WINDOWS = (*(f"cp{page}" for page in (*range(1250, 1258), 874, 932, 949)), "gb18030", "big5hkscs")


def named(encoding: str) -> str:
    """An encoding that a person has named, as Python knows it."""
    try:
        name = codecs.lookup(encoding).name
        "a".encode(name)
    except (LookupError, ValueError):
        raise BadRequest(f"{encoding[:40]!r} is not an encoding; try cp1252", param="encoding") from None
    return "utf-8-sig" if name == "utf-8" else name


def detected(stream: IO[bytes]) -> str | None:
    """Unicode or the likeliest Windows code page, by the first part that is not plain ASCII. None if not text."""
    chunks = iter(partial(stream.read, _CHUNK), b"")
    sample = next((chunk for chunk in chunks if not chunk.isascii() or 0 in chunk), b"")
    sample += stream.read(_CHUNK)
    # UTF-8 with a damaged byte is still UTF-8: its reader names the place, where a code page would garble it all.
    text = sample.decode("utf-8", "replace")
    if 0 not in sample and 2 * text.count("\ufffd") <= len(text) - len(text.encode("ascii", "ignore")):
        return "utf-8-sig"
    import chardet

    guesses = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_UNICODE + _WINDOWS, compat_names=False
    )
    # One accent in an English text fits several pages about as well, and the Western one is the commonest.
    return max(guesses, key=lambda one: one["confidence"] / (0.75 if one["encoding"] == "cp1252" else 1))[
        "encoding"
    ]
