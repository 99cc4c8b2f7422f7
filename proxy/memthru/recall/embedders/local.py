"""An embedder that runs an ONNX model in this process."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from zlib import crc32

import numpy as np

from memthru.errors import BadSetting
from memthru.recall.embedders import hub, tokenizer
from memthru.recall.embedders.embedder import Floats, unit
from memthru.recall.embedders.recipe import Overrides, Recipe, pooling_of, read_json

_PASSAGE_TOKENS = 160
# A query's cost grows with its length, and what is asked stands at the start or the end of a long one.
_QUERY_HEAD, _QUERY_TAIL = 24, 48
_POOL: dict[str, Callable[[Floats], Floats]] = {
    "mean": lambda states: states.mean(axis=0),
    "max": lambda states: states.max(axis=0),
    "cls": lambda states: states[0],
    "last": lambda states: states[-1],
}


class OnnxEmbedder:
    def __init__(self, folder: Path, model: str = "", overrides: Overrides | None = None) -> None:
        """`model` is the hub id or the folder that the user named."""
        import onnxruntime

        graph = hub.graph_in(folder)
        if graph is None:
            raise BadSetting(f"{folder} {hub.NEEDS}")
        self._recipe = recipe = Recipe.read(folder, model, overrides or Overrides())

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Each call runs on its caller's thread alone: no pool spins, and the queue cannot take every core.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False  # It is no faster here, and never shrinks.
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._inputs = [one.name for one in self._session.get_inputs()]
        outputs = [one.name for one in self._session.get_outputs()]
        pools_itself = "sentence_embedding" in outputs
        self._output = "sentence_embedding" if pools_itself else outputs[0]
        dense = () if pools_itself else recipe.dense
        self._dense = [_dense(folder / layer) for layer in dense]

        self._encode = tokenizer.load(folder / hub.TOKENIZER)

        # A model that needs nothing beyond its graph is named by that alone, as stored vectors expect.
        weights = [
            *sorted(graph.parent.glob(f"{graph.name}*")),
            *(folder / one / hub.TENSORS for one in dense),
        ]
        usual = recipe.pooling == pooling_of(folder) and recipe.pooling in ("mean", "cls")
        extras = recipe.passage_prefix + recipe.pooling * (not usual) + "lower" * recipe.lower_case
        self.name = f"onnx-{crc32(extras.encode(), _checksum(weights)):08x}"

    def passages(self, texts: Sequence[str], urgent: bool = False) -> Floats:
        # One at a time: a quantised model scales by the whole batch, so a vector would depend on its company.
        prefix = self._recipe.passage_prefix
        return np.stack([self._embed(prefix + text, _PASSAGE_TOKENS - 1, 1) for text in texts])

    def query(self, text: str) -> Floats:
        return self._embed(self._recipe.query_prefix + text, _QUERY_HEAD, _QUERY_TAIL)

    def _embed(self, text: str, head: int, tail: int) -> Floats:
        tokens = self._encode(text.lower() if self._recipe.lower_case else text)
        ids = np.array([tokens if len(tokens) <= head + tail else tokens[:head] + tokens[-tail:]], np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = self._session.run([self._output], {name: known[name] for name in self._inputs})[0][0]
        vector = states.astype(np.float32, copy=False)
        if vector.ndim == 2:
            vector = _POOL[self._recipe.pooling](vector)
        for layer in self._dense:
            vector = layer(vector)
        return unit(vector)


def _dense(folder: Path) -> Callable[[Floats], Floats]:
    """A linear layer that sentence-transformers puts after the pooling, as in LaBSE."""
    from safetensors.numpy import load_file

    activation = read_json(folder / hub.CONFIG).get("activation_function", "Tanh").rpartition(".")[2]
    if activation not in ("Tanh", "Identity") or not (folder / hub.TENSORS).is_file():
        raise BadSetting(f"{folder} needs {hub.TENSORS}, and Tanh or Identity as its activation")
    tensors = load_file(folder / hub.TENSORS)
    weight, bias = tensors["linear.weight"].astype(np.float32), tensors.get("linear.bias", 0)
    return lambda vector: np.tanh(weight @ vector + bias) if activation == "Tanh" else weight @ vector + bias


def _checksum(files: Iterable[Path]) -> int:
    checksum = 0
    for path in files:
        with path.open("rb") as file:
            while chunk := file.read(2**20):
                checksum = crc32(chunk, checksum)
    return checksum
