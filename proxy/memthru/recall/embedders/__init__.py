"""Turning text into vectors: with an ONNX model in this process, or with an upstream's embeddings."""

from memthru.recall.embedders.embedder import Embedder, Floats, unit
from memthru.recall.embedders.hub import BUILT_IN, download, needs_network, on_disk
from memthru.recall.embedders.local import OnnxEmbedder
from memthru.recall.embedders.recipe import Overrides
from memthru.recall.embedders.upstream import UpstreamCall, UpstreamEmbedder

__all__ = [
    "BUILT_IN",
    "Embedder",
    "Floats",
    "OnnxEmbedder",
    "Overrides",
    "UpstreamCall",
    "UpstreamEmbedder",
    "download",
    "needs_network",
    "on_disk",
    "unit",
]
