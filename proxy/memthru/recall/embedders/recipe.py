"""How a model wants to be used: its prefixes, its pooling and the layers after it.

They are read from the files that sentence-transformers saves beside a model's weights.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from memthru.errors import BadSetting

MODULES, PROMPTS, TRANSFORMER = (
    "modules.json",
    "config_sentence_transformers.json",
    "sentence_bert_config.json",
)
POOLING = "1_Pooling/config.json"

_POOLINGS = {"cls_token": "cls", "max_tokens": "max", "lasttoken": "last"}
# These models were trained with prefixes, and say so only in their descriptions.
_KNOWN_PREFIXES = {
    re.compile(r"\be5-(small|base|large)\b(?!-instruct)", re.I): ("query: ", "passage: "),
    re.compile(r"\bnomic-embed-text\b", re.I): ("search_query: ", "search_document: "),
}


class Overrides(NamedTuple):
    """Settings that take the place of what the model's files say."""

    pooling: str | None = None
    query_prefix: str | None = None
    passage_prefix: str | None = None


@dataclass(frozen=True)
class Recipe:
    query_prefix: str
    passage_prefix: str
    pooling: str
    lower_case: bool
    dense: tuple[str, ...]
    """The folders of the linear layers that follow the pooling."""

    @classmethod
    def read(cls, folder: Path, name: str, overrides: Overrides) -> "Recipe":
        prompts = read_json(folder / PROMPTS).get("prompts") or {}
        return cls(
            *prefixes(name, overrides, prompts),
            pooling=overrides.pooling or pooling_of(folder),
            lower_case=bool(read_json(folder / TRANSFORMER).get("do_lower_case")),
            dense=dense_layers(folder),
        )


def prefixes(name: str, overrides: Overrides, prompts: dict[str, str]) -> tuple[str, str]:
    """For a query and for a passage: the setting, else the model's own prompt, else its family's."""
    query, passage = next((pair for family, pair in _KNOWN_PREFIXES.items() if family.search(name)), ("", ""))
    query = prompts.get("query") or query
    passage = prompts.get("document") or prompts.get("passage") or prompts.get("corpus") or passage
    return (
        query if overrides.query_prefix is None else overrides.query_prefix,
        passage if overrides.passage_prefix is None else overrides.passage_prefix,
    )


def pooling_of(folder: Path) -> str:
    config = read_json(folder / POOLING)
    for saved, pooling in _POOLINGS.items():
        if config.get(f"pooling_mode_{saved}") or config.get("pooling_mode") in (saved, pooling):
            return pooling
    return "mean"


def dense_layers(folder: Path) -> tuple[str, ...]:
    modules = read_json(folder / MODULES)
    return tuple(PurePosixPath(one["path"]).name for one in modules if one["type"].endswith(".Dense"))


def read_json(path: Path) -> Any:
    """An empty object for a file that is not there."""
    try:
        return json.loads(path.read_bytes()) if path.is_file() else {}
    except ValueError:
        raise BadSetting(f"{path} is not valid JSON") from None
