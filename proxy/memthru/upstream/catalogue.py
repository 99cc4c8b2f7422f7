"""What litellm's bundled table knows about models, read without importing it."""

import os
from collections.abc import Iterator
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import ijson

from memthru.tokens import litellm_file

# What these can take depends on how their server was started, whatever the model was trained for.
_SELF_HOSTED = ("ollama", "hosted_vllm/", "lm_studio/", "llamafile/")
# These sign requests with the cloud's own credentials, or need none.
_KEYLESS = ("bedrock", "sagemaker", "vertex_ai", "ollama")
_FAMILIES = {"claude": "anthropic", "gpt": "openai"}
# The table names these providers' models PROVIDER/MODEL, and each may serve a model with a window of its own.
_PROVIDERS_BY_HOST = {
    "api.cerebras.ai": "cerebras",
    "api.deepinfra.com": "deepinfra",
    "api.deepseek.com": "deepseek",
    "api.fireworks.ai": "fireworks_ai",
    "api.groq.com": "groq",
    "api.mistral.ai": "mistral",
    "api.moonshot.ai": "moonshot",
    "api.perplexity.ai": "perplexity",
    "api.sambanova.ai": "sambanova",
    "api.together.ai": "together_ai",
    "api.together.xyz": "together_ai",
    "api.x.ai": "xai",
    "openrouter.ai": "openrouter",
}


def window_of(model: str, upstream: str = "") -> int | None:
    if model.startswith(_SELF_HOSTED):
        return None
    table = windows()
    # A fine-tune is named ft:BASE:OWNER:...
    name = model.split(":")[1] if model.startswith("ft:") else model
    return (
        table.get(f"{_PROVIDERS_BY_HOST.get(urlsplit(upstream).hostname or '')}/{name}")
        or table.get(name)
        or table.get(name.partition("/")[2])
        or table.get("gemini/" + name.removeprefix("models/"))
    )


@cache
def windows() -> dict[str, int]:
    return {
        name: entry["max_input_tokens"]
        for name, entry in _entries()
        if type(entry.get("max_input_tokens")) is int
    }


@cache
def responses_only() -> frozenset[str]:
    """The models that OpenAI does not serve as chat completions."""
    return frozenset(name for name, entry in _entries() if entry["mode"] == "responses")


@cache
def model_names() -> tuple[str, ...]:
    """Every chat model, as PROVIDER/MODEL."""
    names = []
    for name, entry in _entries():
        # The table tells a cloud's families apart, as in bedrock_converse and vertex_ai-anthropic_models.
        provider = str(entry.get("litellm_provider")).partition("-")[0].removesuffix("_converse")
        if "*" not in name and not name.startswith("ft:"):
            names.append(name if name.startswith(provider + "/") else f"{provider}/{name}")
    return tuple(dict.fromkeys(names))


def provider_of(model: str) -> str:
    provider, slash, _ = model.partition("/")
    if slash:
        return provider
    return next((name for family, name in _FAMILIES.items() if model.startswith(family)), "")


def key_in_environment(model: str) -> str | None:
    """The provider's usual variable, such as ANTHROPIC_API_KEY."""
    provider = provider_of(model)
    usable = provider.isascii() and provider.isidentifier()
    return os.environ.get(f"{provider.upper()}_API_KEY", "").strip() or None if usable else None


def is_keyless(model: str) -> bool:
    return provider_of(model).startswith(_KEYLESS)


def _entries() -> Iterator[tuple[str, dict[str, Any]]]:
    """Streamed, because nearly all of the file is prices."""
    with litellm_file("model_prices_and_context_window_backup.json").open("rb") as file:
        for name, entry in ijson.kvitems(file, "", use_float=True):
            if entry.get("mode") in ("chat", "responses"):
                yield name, entry
