"""One space's vectors in memory, all of one embedder, as signed bytes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import simsimd
from numpy.typing import NDArray

from memthru.recall.embedders import Floats
from memthru.recall.meaning import TOPICS, Meaning, quantised
from memthru.recall.postings import Rows

# The mean of a few notes says nothing about what is usual in the space.
_USUAL_NEEDS = 40


def grown(column: NDArray[Any], size: int) -> NDArray[Any]:
    """The column with room for at least `size` rows."""
    if size <= len(column):
        return column
    bigger = np.zeros((max(size, len(column) * 5 // 4 + 8), *column.shape[1:]), column.dtype)
    bigger[: len(column)] = column
    return bigger


def products(values: NDArray[np.int8], probe: Floats) -> Floats:
    """The probe's product with every row. In bytes, this is six times as fast as BLAS is in floats."""
    step = np.float32(np.abs(probe).max() / 127)
    found = simsimd.cdist(quantised(probe)[None], values, "dot", out_dtype="float32")
    scaled: Floats = np.asarray(found, np.float32)[0] * step
    return scaled


class Vectors:
    def __init__(self, meaning: Meaning) -> None:
        self.meaning = meaning
        self.size = 0
        self._values: NDArray[np.int8] = np.zeros((1, meaning.width), np.int8)
        self.scale: Floats = np.zeros(1, np.float32)
        """What makes each row a unit vector; 0 where it has none."""
        self.topics: NDArray[np.int8] = np.zeros((1, len(TOPICS)), np.int8)
        self._sum, self._counted = np.zeros(meaning.width), np.zeros(1, np.bool_)
        self.usual: Floats = np.zeros(meaning.width, np.float32)
        """What the space's talk has in common."""

    @property
    def nbytes(self) -> int:
        return int(self._values.nbytes + self.topics.nbytes + 5 * len(self.scale) + 12 * self.meaning.width)

    def reserve(self, size: int) -> None:
        self._values, self.scale = grown(self._values, size), grown(self.scale, size)
        self.topics, self._counted = grown(self.topics, size), grown(self._counted, size)
        self.size = max(self.size, size)

    def put(self, rows: Rows, stored: NDArray[np.int8], counted: NDArray[np.bool_]) -> None:
        """Take rows as `Meaning.of_notes` made them. `usual` is the mean of those that are counted."""
        self.remove(rows)
        width = self.meaning.width
        self._values[rows], self.topics[rows] = stored[:, :width], stored[:, width : width + len(TOPICS)]
        values = stored[:, :width].astype(np.float32)
        lengths = np.sqrt(np.einsum("ij,ij->i", values, values))
        self.scale[rows] = (lengths > 0) / np.maximum(lengths, 1)
        self._counted[rows] = counted & (lengths > 0)
        self._count((self.scale[rows] * counted) @ values)

    def remove(self, rows: Rows | Sequence[int]) -> None:
        gone = np.asarray(rows, np.int32)
        counted = gone[self._counted[gone]]
        self._counted[gone] = False
        if len(counted):
            self._count(-self.units(counted).sum(axis=0))
        self._values[gone] = self.scale[gone] = self.topics[gone] = 0

    def units(self, rows: Rows) -> Floats:
        units: Floats = self._values.take(rows, axis=0) * self.scale[rows, None]
        return units

    def dot(self, rows: Rows, probes: Sequence[Floats]) -> list[Floats]:
        """Each probe's product with these rows."""
        values, scale = self._values.take(rows, axis=0), self.scale.take(rows)
        return [products(values, probe) * scale for probe in probes]

    def scan(self, probe: Floats) -> Floats:
        """The probe's product with every row."""
        return products(self._values[: self.size], probe) * self.scale[: self.size]

    def _count(self, change: Floats) -> None:
        number = int(np.count_nonzero(self._counted))
        self._sum = self._sum + change if number else np.zeros_like(self._sum)
        self.usual = (self._sum / (number + _USUAL_NEEDS)).astype(np.float32)
