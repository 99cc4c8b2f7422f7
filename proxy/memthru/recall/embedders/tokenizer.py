"""Turns a text into a model's token ids, as its tokenizer.json says."""

import json
import math
from array import array
from collections.abc import Callable
from pathlib import Path
from typing import Any

_MOST_TOKENS = 512
_LARGE_FILE = 4 * 2**20


def load(path: Path) -> Callable[[str], list[int]]:
    from tokenizers import Tokenizer

    if path.stat().st_size > _LARGE_FILE:
        saved = json.loads(path.read_bytes())
        if saved["model"].get("type") == "Unigram" and not saved["model"].get("byte_fallback"):
            return Unigram(saved).encode
    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MOST_TOKENS)
    # Its cache of words would keep forgotten ones.
    if resize := getattr(tokenizer.model, "_resize_cache", None):
        resize(0)
    return lambda text: tokenizer.encode(text).ids


class Unigram:
    """Cuts each word into its most probable pieces, and gives the same ids as the `tokenizers` library.

    For the 250,000 pieces of a multilingual model the library builds a tree of 280 MB, and holds the interpreter's
    lock all the while. This keeps them in a dictionary, and leaves only normalising and splitting to the library.
    """

    def __init__(self, saved: dict[str, Any]) -> None:
        from tokenizers import Tokenizer

        pieces, self._unknown = saved["model"]["vocab"], saved["model"]["unk_id"]
        self._ids = {piece: number for number, (piece, _) in enumerate(pieces)}
        self._scores = array("d", (score for _, score in pieces))
        self._longest, self._unknown_score = max(map(len, self._ids)), min(self._scores) - 10
        bare: dict[str, Any] = {
            "model": {"type": "Unigram", "vocab": [["", 0]], "unk_id": 0},
            "added_tokens": [],
            "padding": None,
        }
        self._library = Tokenizer.from_str(json.dumps(saved | bare))
        *self._first, self._last = self._library.encode("").ids

    def encode(self, text: str) -> list[int]:
        normalizer, splitter = self._library.normalizer, self._library.pre_tokenizer
        text = text[: _MOST_TOKENS * self._longest]
        text = normalizer.normalize_str(text) if normalizer else text
        ids = list(self._first)
        for word, _ in splitter.pre_tokenize_str(text) if splitter else [(text, None)]:
            ids += self._cut(word)
        return [*ids[: _MOST_TOKENS - 1], self._last]

    def _cut(self, word: str) -> list[int]:
        # For each place in the word, the best way to it: its score, and the start and the id of its last piece.
        best = [(0.0, 0, 0), *[(-math.inf, 0, 0)] * len(word)]
        for start in range(len(word)):
            before = best[start][0]
            for end in range(start + 1, min(len(word), start + self._longest) + 1):
                if (piece := self._ids.get(word[start:end])) is not None:
                    if (score := before + self._scores[piece]) > best[end][0]:
                        best[end] = (score, start, piece)
                elif end == start + 1 and before + self._unknown_score > best[end][0]:
                    best[end] = (before + self._unknown_score, start, self._unknown)
        ids: list[int] = []
        end = len(word)
        while end:
            _, end, piece = best[end]
            if (
                not piece == self._unknown == (ids[-1] if ids else None)
            ):  # a run of unknown letters is one token
                ids.append(piece)
        return ids[::-1]
