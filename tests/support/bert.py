"""A BERT-family encoder in plain numpy, as the reference for built graphs, and tiny random models to build from."""

import json
import math

import numpy as np
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

WORDS = "query passage : the my a dog cat is ill sleeps dentist april boat red green".split()
_BERT = (
    "encoder.layer.{}.",
    "attention.self.query attention.self.key attention.self.value attention.output.dense "
    "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm",
)
NAMES = {
    "bert": _BERT,
    "xlm-roberta": _BERT,
    "roberta": _BERT,
    "mpnet": (
        "encoder.layer.{}.",
        "attention.attn.q attention.attn.k attention.attn.v attention.attn.o "
        "attention.LayerNorm intermediate.dense output.dense output.LayerNorm",
    ),
    "distilbert": (
        "transformer.layer.{}.",
        "attention.q_lin attention.k_lin attention.v_lin attention.out_lin "
        "sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm",
    ),
}


def token_states(folder, texts):
    """For each text, the last layer's vector of each token."""
    config = json.loads((folder / "config.json").read_text())
    family = config["model_type"]
    root = family.removeprefix("xlm-") + "."
    saved = {key.removeprefix(root): value for key, value in load_file(folder / "model.safetensors").items()}
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    heads = config.get("num_attention_heads") or config["n_heads"]

    def linear(x, name):
        return x @ saved[f"{name}.weight"].T + saved[f"{name}.bias"]

    def norm(x, name):
        spread = np.sqrt(x.var(-1, keepdims=True) + config.get("layer_norm_eps", 1e-12))
        return (x - x.mean(-1, keepdims=True)) / spread * saved[f"{name}.weight"] + saved[f"{name}.bias"]

    def forward(ids):
        places = np.arange(len(ids))
        x = saved["embeddings.word_embeddings.weight"][ids].astype(np.float32)
        x += saved["embeddings.position_embeddings.weight"][
            places + 2 * ("bert" not in family.split("distil"))
        ]
        x += saved.get("embeddings.token_type_embeddings.weight", [0])[0]
        x, bias = norm(x, "embeddings.LayerNorm"), 0
        if family == "mpnet":
            buckets = [[_bucket(key - query) for key in places] for query in places]
            bias = saved["encoder.relative_attention_bias.weight"][buckets].transpose(2, 0, 1)
        for number in range(config.get("num_hidden_layers") or config["n_layers"]):
            path, names = NAMES[family]
            *qkv, out, first, up, down, second = (path.format(number) + name for name in names.split())
            q, k, v = (linear(x, name).reshape(len(ids), heads, -1).transpose(1, 0, 2) for name in qkv)
            scores = q @ k.transpose(0, 2, 1) / math.sqrt(q.shape[-1]) + bias
            shares = np.exp(scores - scores.max(-1, keepdims=True))
            mixed = (shares / shares.sum(-1, keepdims=True) @ v).transpose(1, 0, 2).reshape(len(ids), -1)
            x = norm(x + linear(mixed, out), first)
            inner = linear(x, up)
            inner *= (1 + np.vectorize(math.erf, otypes="f")(inner / math.sqrt(2))) / 2
            x = norm(x + linear(inner, down), second)
        return x

    return [forward(tokenizer.encode(text).ids) for text in texts]


def _bucket(ahead):
    distance = abs(ahead)
    near = distance if distance < 8 else min(15, 8 + int(2 * math.log2(distance / 8) + 1e-6))
    return near + 16 * (ahead > 0)


def tiny_model(folder, family="bert", dtype=np.float32, **files):
    """Saves a random two-layer model as sentence-transformers would, with these further JSON files."""
    random, width = np.random.default_rng(7), 32
    vocabulary = {word: number for number, word in enumerate(["[CLS]", "[PAD]", "[SEP]", "[UNK]", *WORDS])}
    shapes = {
        "embeddings.word_embeddings.weight": (len(vocabulary), width),
        "embeddings.position_embeddings.weight": (514, width),
    }
    if family == "mpnet":
        shapes["encoder.relative_attention_bias.weight"] = (32, 4)
    elif family != "distilbert":
        shapes["embeddings.token_type_embeddings.weight"] = (2, width)
    tensors = {name: random.normal(size=shape) for name, shape in shapes.items()}
    path, names = NAMES[family]
    for name in ["embeddings.LayerNorm", *(path.format(n) + name for n in (0, 1) for name in names.split())]:
        is_norm = "norm" in name.lower()
        tensors[f"{name}.weight"] = random.normal(is_norm, 0.2, width if is_norm else (width, width))
        tensors[f"{name}.bias"] = random.normal(0, 0.2, width)
    folder.mkdir(parents=True)
    root = "" if family in ("bert", "mpnet") else family.removeprefix("xlm-") + "."
    save_file(
        {root + name: value.astype(dtype) for name, value in tensors.items()}, folder / "model.safetensors"
    )

    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    tokenizer.save(str(folder / "tokenizer.json"))
    sizes = {"n_heads": 4, "n_layers": 2, "activation": "gelu"}
    if family != "distilbert":
        sizes = {"num_attention_heads": 4, "num_hidden_layers": 2, "hidden_act": "gelu", "pad_token_id": 1}
    for name, content in {"config.json": {"model_type": family, **sizes}, **files}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    return folder
