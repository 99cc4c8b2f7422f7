"""What every embedder can do."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class Embedder(Protocol):
    name: str
    """Differs whenever the vectors of passages would."""

    def passages(self, texts: Sequence[str], urgent: bool = False) -> Floats:
        """`urgent` says that a chat is waiting."""
        ...

    def query(self, text: str) -> Floats: ...


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True)), 1e-12)
    return scaled
