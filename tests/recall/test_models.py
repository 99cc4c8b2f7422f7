"""Any BERT-family model loads, and is used as its own files say."""

import json
import shutil
from random import Random

import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer

from memthru.errors import BadSetting, UpstreamError
from memthru.recall import embedders
from memthru.recall.embedders import OnnxEmbedder, Overrides, UpstreamEmbedder, unit
from memthru.recall.embedders.tokenizer import Unigram
from memthru.upstream import Upstreams
from tests.support.bert import NAMES, WORDS, tiny_model, token_states
from tests.support.hub import local_hub
from tests.support.server import settings_for
from tests.support.upstream import ScriptedUpstream

TEXTS = ["my dog is ill", "ill is dog my", "cat", " ".join(WORDS * 9)]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with local_hub(tmp_path / "cache", monkeypatch) as hub:
        yield hub


def load(name, **overrides):
    name = str(name)
    return OnnxEmbedder(embedders.on_disk(name) or embedders.download(name), name, Overrides(**overrides))


def agreement(vectors, expected):
    return (vectors * unit(np.stack(expected))).sum(axis=1).min()


@pytest.mark.parametrize("family", NAMES)
def test_a_built_graph_agrees_with_a_plain_forward_pass_token_by_token(hub, tmp_path, family):
    folder = tiny_model(tmp_path / "model", family, np.float16 if family == "roberta" else np.float32)
    states = token_states(folder, TEXTS)
    for pooling, expected in {
        "mean": [one.mean(axis=0) for one in states],
        "max": [one.max(axis=0) for one in states],
        "cls": [one[0] for one in states],
        "last": [one[-1] for one in states],
    }.items():
        assert agreement(load(folder, pooling=pooling).passages(TEXTS), expected) > 0.998, pooling


def test_a_graph_built_from_real_safetensors_agrees_with_the_hubs_own_export():
    texts = ["The dentist wants to see me in April.", "I moved to Lisbon last spring and cycle to work."]
    built, exported = (
        load(name).passages(texts) for name in ("sentence-transformers/all-MiniLM-L6-v2", "english")
    )
    assert agreement(built, exported) > 0.975
    assert built[0] @ exported[1] < 0.3


def test_the_english_embedder_keeps_the_name_that_stored_vectors_carry():
    assert load("english").name == "onnx-df4d1c08"


def test_a_large_vocabulary_is_cut_as_the_tokenizers_library_cuts_it():
    folder = embedders.on_disk("multilingual") or embedders.download("multilingual")
    saved = json.loads((folder / "tokenizer.json").read_bytes()) | {"added_tokens": [], "padding": None}
    del saved["model"]["vocab"][20_000:]
    library, ours = Tokenizer.from_str(json.dumps(saved)), Unigram(saved)
    library.enable_truncation(512)
    random = Random(3)
    parts = (
        "Meine Schwester wohnt ﬁn Ｋöln 我的猫叫 小白 забудь номер 2026 , ! 🦊 🦉 ᚠᚢ un believ able".split()
    )
    for size in (0, 900, *range(1, 60)):
        text = "".join(random.choices([*parts, *" " * 8, "\n"], k=size))
        assert ours.encode(text) == library.encode(text).ids, text


def test_safetensors_are_downloaded_and_built_once(hub, tmp_path):
    hub.models["acme/plain"] = tiny_model(tmp_path / "model")
    assert embedders.on_disk("acme/plain") is None
    first = load("acme/plain")
    hub.asked.clear()
    shutil.rmtree(tmp_path / "cache/hub/models--acme--plain")
    again = load("acme/plain")
    assert (hub.asked, again.name) == ([], first.name)
    assert np.array_equal(again.passages(TEXTS), first.passages(TEXTS))


def test_onnx_files_are_preferred_and_their_external_data_is_fetched(hub, tmp_path):
    folder = hub.models["acme/split"] = tiny_model(tmp_path / "model")
    expected, built = load(folder).passages(TEXTS), embedders.on_disk(str(folder))
    shutil.copytree(built, folder / "onnx")
    assert np.array_equal(load("acme/split").passages(TEXTS), expected)
    fetched = {file for _, file in hub.asked}
    assert "onnx/model.onnx_data" in fetched
    assert "model.safetensors" not in fetched


def test_pooling_prefixes_and_dense_layers_follow_the_models_files(hub, tmp_path):
    files = {
        "1_Pooling/config.json": {"pooling_mode_cls_token": True},
        "config_sentence_transformers.json": {"prompts": {"query": "dog ", "document": "boat "}},
        "sentence_bert_config.json": {"do_lower_case": True},
        "modules.json": [{"path": "2_Dense", "type": "sentence_transformers.models.Dense"}],
        "2_Dense/config.json": {"activation_function": "torch.nn.modules.activation.Tanh"},
    }
    folder = hub.models["acme/dense"] = tiny_model(tmp_path / "model", **files)
    weight = np.random.default_rng(1).normal(0, 0.2, (8, 32)).astype(np.float32)
    save_file(
        {"linear.weight": weight, "linear.bias": weight[:, 0].copy()}, folder / "2_Dense/model.safetensors"
    )
    embedder = load("acme/dense")
    vectors = np.stack([embedder.query("My CAT"), embedder.passages(["My CAT"])[0]])
    states = token_states(folder, ["dog my cat", "boat my cat"])
    assert agreement(vectors, [np.tanh(weight @ one[0] + weight[:, 0]) for one in states]) > 0.998


def test_e5_gets_its_prefixes_and_a_setting_replaces_them(hub, tmp_path):
    hub.models["intfloat/e5-small-v2"] = hub.models["acme/plain"] = tiny_model(tmp_path / "model")
    e5, plain = load("intfloat/e5-small-v2"), load("acme/plain")
    assert np.array_equal(e5.query("my cat"), plain.query("query: my cat"))
    assert np.array_equal(e5.passages(["my cat"]), plain.passages(["passage: my cat"]))
    chosen = load("intfloat/e5-small-v2", query_prefix="dog ", passage_prefix="")
    assert np.array_equal(chosen.query("my cat"), plain.query("dog my cat"))
    assert chosen.name == plain.name
    assert len({e5.name, plain.name, load("acme/plain", pooling="cls").name}) == 3


def test_a_changed_folder_is_built_again(hub, tmp_path):
    folder = tiny_model(tmp_path / "model")
    before = load(folder).name
    shutil.rmtree(folder)
    assert load(tiny_model(folder, "mpnet")).name != before


def test_what_cannot_be_loaded_says_why(hub, tmp_path):
    with pytest.raises(BadSetting, match="acme/absent is not on the hub"):
        load("acme/absent")
    folder = tiny_model(tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    for change, cause in [
        ({"model_type": "t5"}, "it is a t5 model"),
        ({"num_hidden_layers": 3}, "lack encoder.layer.2"),
    ]:
        (folder / "config.json").write_text(json.dumps(config | change))
        with pytest.raises(BadSetting, match=cause):
            load(folder)
        assert embedders.on_disk(str(folder)) is None


@pytest.fixture
def server(tmp_path):
    with ScriptedUpstream() as server:
        upstreams = Upstreams(settings_for(tmp_path, upstream=server.url))
        server.embedder = lambda model: UpstreamEmbedder(model, upstreams.embed)
        yield server
        upstreams.close()


@pytest.mark.parametrize("most", [32, 10, 1])
def test_an_upstream_embedder_finds_the_batch_size_that_the_server_takes(server, most):
    texts = [f"note {number}" for number in range(70)]
    expected = server.embedder("words").passages(texts)
    server.most_embedded = most
    embedder = server.embedder("words")
    assert np.array_equal(embedder.passages(texts), expected)
    server.requests.clear()
    embedder.passages(texts)
    assert most / 2 < max(len(request.body["input"]) for request in server.requests) <= most


def test_a_server_that_takes_nothing_does_not_shrink_later_batches(server):
    embedder, server.most_embedded = server.embedder("multilingual-e5-large"), 0
    with pytest.raises(UpstreamError, match="413"):
        embedder.passages(["a", "b", "c"])
    server.most_embedded = 64
    embedder.passages(["a", "b", "c"])
    assert server.requests[-1].body["input"] == ["passage: a", "passage: b", "passage: c"]
