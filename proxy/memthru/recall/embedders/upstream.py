"""An embedder that calls an upstream's `/embeddings`."""

from collections.abc import Callable, Sequence
from zlib import crc32

import numpy as np

from memthru.errors import UpstreamError
from memthru.recall.embedders.embedder import Floats, unit
from memthru.recall.embedders.recipe import Overrides, prefixes
from memthru.upstream.completions import Refused

UpstreamCall = Callable[[str, Sequence[str], float], list[list[float]]]
"""Takes a model, texts and a timeout."""

_FIRST_BATCH = 64
# How servers refuse too many texts or tokens in one call. llama.cpp answers 500.
_TOO_MANY = (400, 413, 422, 500)
# A chat waits for its query, so that gives up long before a batch does.
_QUERY_PATIENCE, _BATCH_PATIENCE = 3.0, 60.0


class UpstreamEmbedder:
    def __init__(self, model: str, embed: UpstreamCall, overrides: Overrides | None = None) -> None:
        self._model, self._call = model, embed
        self._query_prefix, self._prefix = prefixes(model, overrides or Overrides(), {})
        self.name = f"upstream:{model}" + f"+{crc32(self._prefix.encode()):08x}" * bool(self._prefix)
        self._batch = _FIRST_BATCH
        self._width: int | None = None

    def passages(self, texts: Sequence[str], urgent: bool = False) -> Floats:
        """A batch that is refused is halved. The smaller size is kept if the server then takes every text."""
        size, done, parts = self._batch, 0, []
        while batch := [self._prefix + text for text in texts[done : done + size]]:
            try:
                parts.append(self._embed(batch, _QUERY_PATIENCE if urgent else _BATCH_PATIENCE))
                done += len(batch)
            except Refused as refusal:
                if len(batch) == 1 or refusal.upstream_status not in _TOO_MANY:
                    raise
                size = len(batch) // 2
        self._batch = size
        return np.concatenate(parts)

    def query(self, text: str) -> Floats:
        vector: Floats = self._embed([self._query_prefix + text], _QUERY_PATIENCE)[0]
        return vector

    def _embed(self, texts: Sequence[str], patience: float) -> Floats:
        answered = self._call(self._model, [text if text.strip() else "." for text in texts], patience)
        vectors = np.array(answered, np.float32)
        if not np.isfinite(vectors).all():
            raise UpstreamError(f"{self.name} did not answer with one vector for each text")
        self._width = self._width or vectors.shape[1]
        if vectors.shape[1] != self._width:
            raise UpstreamError(f"{self.name} changed the length of its vectors")
        return unit(vectors)
