"""Finding a file's encoding from its bytes."""

import codecs
import re
from typing import IO

from memthru.errors import BadRequest

_CHUNK = 2**18
_SAMPLE = 2**15
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# What text read in the wrong code page looks like. charset-normalizer alone cannot tell on a few words.
_SYMBOL_IN_WORD = r"[^\W\d][£¥¦§¨©ª¬¯±²³µ¶¸¹º¼½¾¿×÷ƒ†‡ˆ‰˜][^\W\d]|[\x80-\x9f\ue000-\uf8ff]"
_LATIN = re.compile(rf"{_SYMBOL_IN_WORD}|(?:(?![A-Za-z])[^\W\d_]){{5}}|[^\x00-\x7f\xa0]{{6}}")
_ALPHABET = re.compile(rf"{_SYMBOL_IN_WORD}|[A-Za-z][\u0370-\u0e7f]|[\u0370-\u0e7f][A-Za-z]|[а-яα-ω][А-ЯΑ-Ω]")
_HAN = re.compile(r"[\ue000-\uf8ff\uff61-\uff9f]|[a-z][\u4e00-\ud7ff][a-z]")
# Likeliest first. The second name is the standard set of everyday characters, where the page has a wider one.
_CODE_PAGES = {
    **dict.fromkeys(("cp1252", "cp1250", "cp1254", "cp1257"), (_LATIN, None)),
    "cp932": (_HAN, "shift_jis"),
    "cp949": (re.compile(r"[\u4e00-\u9fff\uf900-\ufaff]"), "iso2022_kr"),
    "gb18030": (_HAN, "gb2312"),
    "cp950": (_HAN, "big5"),
    **dict.fromkeys(("cp1251", "cp1253", "cp1255", "cp1256", "cp874"), (_ALPHABET, None)),
}
_BAD_BYTE = re.compile("[\udc80-\udcff]")
_GOOD_SEQUENCE = re.compile("[^\x00-\x7f\udc80-\udcff]")


def named(encoding: str) -> str:
    """An encoding that a person has named, as Python knows it."""
    try:
        name = codecs.lookup(encoding).name
        "a".encode(name)
    except (LookupError, ValueError):
        raise BadRequest(f"{encoding[:40]!r} is not an encoding; try cp1252", param="encoding") from None
    return "utf-8-sig" if name == "utf-8" else name


def declared(head: bytes) -> str | None:
    """The encoding that a file's first bytes prove."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd, half = head[0::2].count(0), head[1::2].count(0), len(head) // 2
    if odd > half * 0.2 and even < odd * 0.1:
        return "utf-16-le"
    if even > half * 0.2 and odd < even * 0.1:
        return "utf-16-be"
    return None


def guessed(stream: IO[bytes]) -> str:
    """UTF-8, or else the likeliest Windows code page. Reads as far as it must to be sure."""
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    good = 0
    while chunk := stream.read(_CHUNK):
        text = decoder.decode(chunk)
        if text.isascii():
            continue
        good += len(_GOOD_SEQUENCE.findall(text))
        bad = len(_BAD_BYTE.findall(text))
        # UTF-8 with a damaged byte is still UTF-8: its reader names the place, where a code page would garble.
        if bad > good:
            return _code_page(chunk)
        if good > 100:
            break
    return "utf-8"


def _code_page(chunk: bytes) -> str:
    words = re.findall(rb"(?:[^\x80-\xff]{0,30}[\x80-\xff])+[^\x80-\xff]{0,30}", chunk)
    sample = b" ".join(words)
    sample = sample if len(sample) < _SAMPLE else sample[:_SAMPLE].rpartition(b" ")[0]
    likely = [page for page in _CODE_PAGES if _reads_well(sample, page)]
    if likely[:1] == ["cp1252"]:
        return "cp1252"
    import charset_normalizer

    best = charset_normalizer.from_bytes(sample, cp_isolation=likely or list(_CODE_PAGES)).best()
    return best.encoding if best and (best.coherence > 0.1 or not likely) else (*likely, "cp1252")[0]


def _reads_well(sample: bytes, page: str) -> bool:
    signs, everyday = _CODE_PAGES[page]
    try:
        text = sample.decode(page)
    except UnicodeError:
        return False
    rare = text.encode(everyday, "replace").decode(everyday).count("?") - text.count("?") if everyday else 0
    return len(signs.findall(text)) + rare <= len(text) // 1000
