"""Builds an int8 ONNX graph from the safetensors of a BERT-family encoder.

The graph reads one text at a time, so it needs no padding mask. Each tensor is rounded to bytes and written out as
it is read, so a build takes little memory. ONNX Runtime maps that file, and reads only the words that are used.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper, save
from safetensors import safe_open

from memthru.errors import BadSetting

_RUNTIME = "com.microsoft"
_ACTIVATIONS = {"gelu": "Gelu", "gelu_new": "FastGelu", "gelu_pytorch_tanh": "FastGelu", "relu": "Relu"}
_PAGE, _ROWS, _BLOCK = 4096, 8192, 32


class _Layer(NamedTuple):
    """What a family calls the tensors of a layer."""

    path: str = "encoder.layer"
    attention: tuple[str, ...] = ("attention.self.query", "attention.self.key", "attention.self.value")
    attended: str = "attention.output.dense"
    attended_norm: str = "attention.output.LayerNorm"
    up: str = "intermediate.dense"
    down: str = "output.dense"
    norm: str = "output.LayerNorm"


_FAMILIES = {
    **dict.fromkeys(("bert", "roberta", "xlm-roberta", "camembert"), _Layer()),
    "mpnet": _Layer(
        attention=("attention.attn.q", "attention.attn.k", "attention.attn.v"),
        attended="attention.attn.o",
        attended_norm="attention.LayerNorm",
    ),
    "distilbert": _Layer(
        "transformer.layer",
        ("attention.q_lin", "attention.k_lin", "attention.v_lin"),
        *("attention.out_lin", "sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm"),
    ),
}
# A few of these models' activations are so large that one scale for a whole text would round the others away.
_OUTLIERS = ("mpnet",)
_WORDS = "embeddings.word_embeddings.weight"


def build(tensors: Path, config: Mapping[str, Any], target: Path) -> None:
    family, activation = config.get("model_type"), config.get("hidden_act") or config.get("activation")
    if family not in _FAMILIES or activation not in _ACTIVATIONS:
        raise BadSetting(
            f"it is a {family} model with {activation}, and has no ONNX files; "
            f"a graph can be built for {', '.join(_FAMILIES)} with {', '.join(_ACTIVATIONS)}"
        )
    if config.get("position_embedding_type", "absolute") != "absolute":
        raise BadSetting("its positions are not absolute, and it has no ONNX files")
    names = _FAMILIES[family]
    heads = config.get("num_attention_heads") or config["n_heads"]
    # RoBERTa and its heirs number positions from just past the padding token.
    first = 0 if family in ("bert", "distilbert") else config.get("pad_token_id", 1) + 1

    with safe_open(tensors, "np") as source, target.with_name(f"{target.name}_data").open("wb") as data:
        graph = _Graph(source, data, config.get("layer_norm_eps", 1e-12))
        linear = graph.linear_by_blocks if family in _OUTLIERS else graph.linear
        length = graph.node("Shape", "input_ids", start=1)
        states = graph.norm(
            graph.node("Add", graph.words(), graph.positions(first, length)), "embeddings.LayerNorm"
        )
        distances = graph.distance_bias(length) if family == "mpnet" else ""
        for number in range(config.get("num_hidden_layers") or config["n_layers"]):
            layer = f"{names.path}.{number}."
            parts = [linear(states, layer + name) for name in names.attention]
            mixed = graph.node("MultiHeadAttention", *parts, "", "", distances, num_heads=heads)
            attended = linear(mixed, layer + names.attended)
            states = graph.norm(graph.node("Add", attended, states), layer + names.attended_norm)
            inner = graph.node(_ACTIVATIONS[activation], linear(states, layer + names.up))
            down = linear(inner, layer + names.down)
            states = graph.norm(graph.node("Add", down, states), layer + names.norm)

    inputs = [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])]
    outputs = [helper.make_tensor_value_info(states, TensorProto.FLOAT, [1, "tokens", "width"])]
    whole = helper.make_graph(graph.nodes, family, inputs, outputs, graph.constants)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
    save(helper.make_model(whole, opset_imports=opsets, ir_version=8), target)


class _Graph:
    """The nodes and constants so far. Each method adds some, and returns the name of its result."""

    def __init__(self, source: Any, data: BinaryIO, epsilon: float) -> None:
        self._source, self._data, self._epsilon = source, data, epsilon
        self._keys: list[str] = source.keys()
        # A checkpoint that was saved with its training head has "bert." or the like before every name.
        self._root = next((key.removesuffix(_WORDS) for key in self._keys if key.endswith(_WORDS)), "")
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        own = operator in ("DynamicQuantizeMatMul", "MatMulNBits", "MultiHeadAttention", "Gelu", "FastGelu")
        name = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], domain=_RUNTIME * own, **attributes))
        return name

    def words(self) -> str:
        table = self._slice(_WORDS)
        size = table.get_shape()[0]
        parts = [_rounded(table[start : min(size, start + _ROWS)], 127) for start in range(0, size, _ROWS)]
        rows, scales = (self._constant(np.concatenate(some)) for some in zip(*parts, strict=True))
        found = self.node("Cast", self.node("Gather", rows, "input_ids"), to=TensorProto.FLOAT)
        return self.node("Mul", found, self.node("Gather", scales, "input_ids"))

    def positions(self, first: int, length: str) -> str:
        table = self._tensor("embeddings.position_embeddings.weight")[first:]
        if self._root + (kinds := "embeddings.token_type_embeddings.weight") in self._keys:
            table = table + self._tensor(kinds)[0]
        return self.node("Slice", self._constant(table), self._constant(np.array([0], np.int64)), length)

    def distance_bias(self, length: str) -> str:
        """MPNet's attention favours tokens by their distance, in 32 buckets that widen up to 128 tokens."""
        ahead = np.arange(512) - np.arange(512)[:, None]
        far = 8 + (np.log(np.maximum(abs(ahead), 8) / 8) / np.log(128 / 8) * 8 + 1e-6).astype(int)
        buckets = (16 * (ahead > 0) + np.where(abs(ahead) < 8, abs(ahead), np.minimum(far, 15))).astype(
            np.int32
        )
        corner = self.node("Concat", length, length, axis=0)
        used = self.node("Slice", self._constant(buckets), self._constant(np.zeros(2, np.int64)), corner)
        by_head = self._tensor("encoder.relative_attention_bias.weight").T[None]
        return self.node("Gather", self._constant(by_head), used, axis=2)

    def linear(self, states: str, name: str) -> str:
        # Seven bits, because a processor without VNNI overflows when it adds products of eight.
        rows, scales = _rounded(self._tensor(f"{name}.weight"), 63)
        weight, scale = self._constant(rows.T), self._constant(scales[:, 0])
        bias = self._constant(self._tensor(f"{name}.bias"))
        return self.node("DynamicQuantizeMatMul", states, weight, scale, "", bias)

    def linear_by_blocks(self, states: str, name: str) -> str:
        """With a scale for each 32 numbers, of weights and of activations. It takes over twice as long."""
        matrix = self._tensor(f"{name}.weight")
        outputs, inputs = matrix.shape
        blocks, scales = _rounded(matrix.reshape(-1, _BLOCK), 127)
        weight = self._constant((blocks.astype(np.int16) + 128).astype(np.uint8).reshape(outputs, -1, _BLOCK))
        scale, bias = (
            self._constant(scales.reshape(outputs, -1)),
            self._constant(self._tensor(f"{name}.bias")),
        )
        sizes = {"K": inputs, "N": outputs, "bits": 8, "block_size": _BLOCK, "accuracy_level": 4}
        return self.node("MatMulNBits", states, weight, scale, "", "", bias, **sizes)

    def norm(self, states: str, name: str) -> str:
        parts = ("gamma", "beta") if f"{self._root}{name}.gamma" in self._keys else ("weight", "bias")
        scale, bias = (self._constant(self._tensor(f"{name}.{part}")) for part in parts)
        return self.node("LayerNormalization", states, scale, bias, epsilon=self._epsilon)

    def _slice(self, name: str) -> Any:
        if self._root + name not in self._keys:
            raise BadSetting(f"its safetensors lack {name}")
        return self._source.get_slice(self._root + name)

    def _tensor(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._slice(name)[:], np.float32)

    def _constant(self, values: NDArray[Any]) -> str:
        name = f"c{len(self.constants)}"
        if values.nbytes < _PAGE:
            self.constants.append(numpy_helper.from_array(values, name))
            return name
        self._data.write(bytes(-self._data.tell() % _PAGE))
        tensor = TensorProto(name=name, dims=values.shape, data_location=TensorProto.EXTERNAL)
        tensor.data_type = helper.np_dtype_to_tensor_dtype(values.dtype)
        place = {"location": Path(self._data.name).name, "offset": self._data.tell(), "length": values.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._data.write(np.ascontiguousarray(values).data)
        self.constants.append(tensor)
        return name


def _rounded(matrix: NDArray[Any], largest: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Whole numbers, and for each row the scale that brings them back."""
    matrix = matrix.astype(np.float32, copy=False)
    scales = np.maximum(abs(matrix).max(axis=1, keepdims=True), 1e-12) / np.float32(largest)
    return np.rint(matrix / scales).astype(np.int8), scales
