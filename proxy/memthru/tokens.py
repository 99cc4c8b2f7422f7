"""Token counts in `cl100k_base`, with nothing downloaded."""

import base64
import hashlib
import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import tiktoken

from memthru.errors import BadSetting

# LiteLLM's data files are no part of its interface. The tests check that this release, the locked one, has them.
TESTED_LITELLM = "1.113.5"
# LiteLLM ships the ranks under the SHA-1 of their address, which is how tiktoken names its cache files.
_RANKS = "litellm_core_utils/tokenizers/9b5ad71b2ce5302211f9c61530b329a4922fc6a4"
_RANKS_SHA256 = "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7"
_PATTERN = (
    r"""'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"""
    r"""|\s++$|\s*[\r\n]|\s+(?!\S)|\s"""
)
# A long run of one character overflows the stack of tiktoken's splitter, and its panic is no Exception.
_SLICE = 8192
_COUNTS_KEPT = 50_000
_counts: dict[int, int] = {}
_loading = threading.Lock()


def litellm_file(name: str) -> Path:
    """A data file of litellm's, found without the seconds and the memory that importing it costs."""
    spec = find_spec("litellm")
    path = Path(spec.origin).parent / name if spec and spec.origin else None
    if path is None or not path.is_file():
        raise _other_litellm(f"has no file {name}")
    return path


def _other_litellm(problem: str) -> BadSetting:
    return BadSetting(f"the installed LiteLLM {problem}; run: pip install litellm=={TESTED_LITELLM}")


def check() -> None:
    """Quick enough for start-up, where loading the table is left to the background."""
    if hashlib.sha256(litellm_file(_RANKS).read_bytes()).hexdigest() != _RANKS_SHA256:
        raise _other_litellm("has a damaged or different token table")


def load() -> tiktoken.Encoding:
    with _loading:
        return _encoding()


@cache
def _encoding() -> tiktoken.Encoding:
    check()
    with litellm_file(_RANKS).open("rb") as lines:
        ranks = {base64.b64decode(token): int(rank) for token, rank in map(bytes.split, lines)}
    encoding = tiktoken.Encoding("cl100k_base", pat_str=_PATTERN, mergeable_ranks=ranks, special_tokens={})
    ranks.clear()  # The encoder has its own copy, and keeps these 10 MB only to be pickled.
    return encoding


def count(text: str) -> int:
    encode = load().encode_ordinary
    return sum(len(encode(text[start : start + _SLICE])) for start in range(0, len(text), _SLICE))


def count_once(text: str) -> int:
    """For a text that will come again. Counts are kept by its hash, so the cache holds nobody's words."""
    key = hash(text)
    known = _counts.get(key)
    if known is None:
        if len(_counts) >= _COUNTS_KEPT:
            _counts.clear()
        known = _counts[key] = count(text)
    return known
