"""Finds a model's files: in a folder, in the hub's cache, or by downloading them."""

import logging
import shutil
from pathlib import Path
from zlib import crc32

from memthru.errors import BadSetting
from memthru.recall.embedders import recipe

log = logging.getLogger(__name__)

BUILT_IN = {
    "english": "Xenova/all-MiniLM-L6-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
_HUB_IDS = BUILT_IN | {"auto": BUILT_IN["english"]}
# A pinned revision never changes under stored vectors, and needs no call to the hub to be found in its cache.
_REVISIONS = {
    BUILT_IN["english"]: "751bff37182d3f1213fa05d7196b954e230abad9",
    BUILT_IN["multilingual"]: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
TOKENIZER, CONFIG, TENSORS = "tokenizer.json", "config.json", "model.safetensors"
_GRAPHS = (
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model_quint8_avx2.onnx",
    "onnx/model.onnx",
    "model.onnx",
)
_RECIPE = (recipe.MODULES, recipe.PROMPTS, recipe.TRANSFORMER, recipe.POOLING)
NEEDS = f"needs {TOKENIZER}, and either model.onnx or {TENSORS} with its {CONFIG}"


def on_disk(name: str) -> Path | None:
    """The folder with the model's graph, if it can be loaded with no download and no build."""
    source = _source(name)
    if source and graph_in(source):
        return source
    return built if (built := _built(name)).is_dir() else None


def download(name: str) -> Path:
    """Fetch what is missing into the hub's cache, and build a graph if the model comes without one."""
    source = _source(name) or _fetch(_HUB_IDS.get(name, name))
    return source if graph_in(source) else _build(source, _built(name))


def needs_network(name: str) -> bool:
    return not on_disk(name) and not _source(name)


def graph_in(folder: Path) -> Path | None:
    found = (folder / file for file in _GRAPHS if (folder / file).is_file())
    return next(found, None) if (folder / TOKENIZER).is_file() else None


def _is_whole(folder: Path) -> bool:
    return bool(graph_in(folder)) or all((folder / file).is_file() for file in (TOKENIZER, CONFIG, TENSORS))


def _folder(name: str) -> Path | None:
    """The folder that this name means, or None for a hub id."""
    if name in _HUB_IDS:
        return None
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    if name.startswith((".", "/", "~")) or name.count("/") > 1 or "\\" in name:
        raise BadSetting(f"{name} is not a folder")
    return None


def _source(name: str) -> Path | None:
    """The model's own files, if all of them are on this machine."""
    if folder := _folder(name):
        if not _is_whole(folder):
            raise BadSetting(f"{folder} {NEEDS}")
        return folder
    name = _HUB_IDS.get(name, name)
    if name in _REVISIONS:
        # By the cache's documented layout, since the hub's client takes megabytes that would never be freed.
        from huggingface_hub.constants import HF_HUB_CACHE

        folder = Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "snapshots", _REVISIONS[name])
    else:
        from huggingface_hub import try_to_load_from_cache

        tokenizer = try_to_load_from_cache(name, TOKENIZER)
        folder = Path(tokenizer).parent if isinstance(tokenizer, str) else None
    return folder if folder and _is_whole(folder) else None


def _built(name: str) -> Path:
    """Where the graph that is built from a model's safetensors is kept."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    if folder := _folder(name):
        files = sorted(
            path for path in folder.resolve().rglob("*") if path.suffix in (".json", ".safetensors")
        )
        edition = repr([(path, path.stat().st_size, path.stat().st_mtime_ns) for path in files])
        key = f"folder--{crc32(edition.encode()):08x}"
    else:
        key = _HUB_IDS.get(name, name).replace("/", "--")
    return Path(HF_ASSETS_CACHE, "memthru", "graphs-1", key)


def _fetch(name: str) -> Path:
    """File by file, since a mirror need not list a repository. The hub's client draws the progress bar."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, RemoteEntryNotFoundError

    def fetch(file: str) -> Path | None:
        try:
            return Path(hf_hub_download(name, file, revision=_REVISIONS.get(name)))
        except EntryNotFoundError as error:
            # A mirror answers a plain 404, which the client reports as it does a lost connection.
            plain = (
                isinstance(error.__cause__, HfHubHTTPError) and error.__cause__.response.status_code == 404
            )
            if plain or isinstance(error, RemoteEntryNotFoundError):
                return None
            raise BadSetting(f"the hub did not answer for {name}") from error

    if name == BUILT_IN["english"]:
        weights = fetch(_GRAPHS[0])
    else:
        saved = [path for file in _RECIPE if (path := fetch(file))]
        for layer in recipe.dense_layers(saved[0].parent) if saved else ():
            fetch(f"{layer}/{CONFIG}")
            fetch(f"{layer}/{TENSORS}")
        for graph in _GRAPHS:
            if weights := fetch(graph):
                for file in _external_data(weights):
                    if not fetch((Path(graph).parent / file).as_posix()):
                        raise BadSetting(f"{name} lacks {file}, which holds the weights of {graph}")
                break
        else:
            weights = fetch(CONFIG) and fetch(TENSORS)
    # The tokenizer comes last, because `_source` takes it for the sign of a whole download.
    tokenizer = fetch(TOKENIZER) if weights else None
    if tokenizer is None:
        raise BadSetting(f"{name} is not on the hub, or is no embedder: it {NEEDS}")
    return tokenizer.parent


def _external_data(graph: Path) -> set[str]:
    """The files beside a graph that hold its weights."""
    import onnx

    tensors = onnx.load(graph, load_external_data=False).graph.initializer
    return {entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"}


def _build(source: Path, target: Path) -> Path:
    """The folder appears whole or not at all, and needs none of the source's files afterwards."""
    from filelock import FileLock

    from memthru.recall.embedders import bert

    partial = target.with_name(f"{target.name}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_name(f"{target.name}.lock")):
            if not target.is_dir():
                log.info("building an int8 graph from %s; this happens once", source / TENSORS)
                shutil.rmtree(partial, ignore_errors=True)
                dense = [
                    f"{layer}/{file}" for layer in recipe.dense_layers(source) for file in (CONFIG, TENSORS)
                ]
                for file in filter(lambda file: (source / file).is_file(), (TOKENIZER, *_RECIPE, *dense)):
                    (partial / file).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(source / file, partial / file)
                bert.build(source / TENSORS, recipe.read_json(source / CONFIG), partial / "model.onnx")
                partial.rename(target)
    except OSError as error:
        raise BadSetting(f"its graph cannot be written to {target.parent}: {error.strerror}") from None
    return target
