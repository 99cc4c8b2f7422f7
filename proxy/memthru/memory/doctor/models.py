"""The doctor's checks of the upstreams, the extractor and the budget. They need no store."""

import asyncio
from dataclasses import dataclass
from typing import Literal

from memthru.errors import MemthruError, UpstreamError
from memthru.policy import Policy
from memthru.protocols.json import Json, field
from memthru.save.answers import json_object
from memthru.save.prompts import load_prompt, tagged
from memthru.settings import Settings
from memthru.upstream import Destination, Refused, Upstreams
from memthru.upstream.listing import models_in
from memthru.upstream.routing import Router

_LIST_SECONDS = 10
_CALL_SECONDS = 120
_MODELS_EXAMINED = 5
_SMALL_WINDOW = 4096
# Where servers that say so give a model's window. vLLM uses the first.
_WINDOW_FIELDS = ("max_model_len", "context_length", "context_window")
_TRIAL = "I moved to Porto last spring, and I work as a baker."
_KEY_FIX = "set MEMTHRU_UPSTREAM_KEY, or the key of its route, to a key that it takes"


@dataclass(frozen=True)
class Check:
    name: Literal["store", "jobs", "spaces", "embedder", "upstream", "extractor", "budget"]
    state: Literal["ok", "warn", "fail"]
    found: str
    fix: str | None = None


async def check_models(settings: Settings, policy: Policy, model: str | None) -> list[Check]:
    routes = Router(settings).routes
    # The same server may be behind several routes.
    distinct = {(to.upstream, to.authorization): to for _, to in routes}.values()
    upstreams = Upstreams(settings)
    try:
        answers = await asyncio.gather(*(_upstream(upstreams, to) for to in distinct))
        listed = {entry["id"]: entry for _, models in answers for entry in models}
        named = [
            *settings.aliases,
            *(name for route, _ in routes for name in route.models if "*" not in name),
        ]
        names = [model] if model else list(dict.fromkeys([*named, *listed]))[:_MODELS_EXAMINED]
        return [
            *(check for check, _ in answers),
            await _extractor(upstreams, settings, policy, model),
            *(_budget(upstreams.route(name), policy, listed) for name in names or [None]),
        ]
    finally:
        await upstreams.aclose()


async def _upstream(upstreams: Upstreams, to: Destination) -> tuple[Check, list[Json]]:
    if to.is_echo:
        return Check("upstream", "ok", "echo, which is no model and answers with its prompt"), []
    if to.upstream == "litellm":
        return Check(
            "upstream", "ok", "litellm, where each model's name picks its provider; --model tries one"
        ), []
    try:
        async with asyncio.timeout(_LIST_SECONDS):
            response = await upstreams.models_of(to)
            models = models_in(await response.read())
    except (TimeoutError, UpstreamError) as error:
        found = (
            error.message
            if isinstance(error, UpstreamError)
            else f"{to.name} did not answer in {_LIST_SECONDS} s"
        )
        return Check("upstream", "fail", found, "start it, or set --upstream to its base URL"), []
    if response.status in (401, 403) and not to.has_key:
        found = f"{to.name} answers, and wants a key; memthru has none, so each app's own is passed on"
        return Check("upstream", "warn", found, f"if apps send memthru's key instead, {_KEY_FIX}"), []
    if response.status in (401, 403):
        return Check("upstream", "fail", f"{to.name} refuses the key with {response.status}", _KEY_FIX), []
    if response.status != 200 or models is None:
        fix = "check its own log" if response.status >= 500 else "check --upstream; most base URLs end in /v1"
        return Check(
            "upstream", "fail", f"{to.name} gives no list of models (status {response.status})", fix
        ), []
    return Check("upstream", "ok", f"{to.name} answers; models listed: {len(models)}"), models


async def _extractor(upstreams: Upstreams, settings: Settings, policy: Policy, model: str | None) -> Check:
    name = settings.extract_model or model
    if (name or "").lower() == "none":
        return Check("extractor", "ok", "none: messages are remembered, and no facts or summaries are made")
    to = upstreams.own_route(name)
    if to.is_echo:
        return Check("extractor", "ok", "echo is never asked for facts or summaries")
    if name is None:
        found = "each request's own model and key, in extra billed calls; --model tries one"
        return Check(
            "extractor", "ok", found if policy.facts.extract else f"policy {policy.name} extracts no facts"
        )
    fix = "set MEMTHRU_EXTRACT_MODEL to a model that the upstream serves and that can answer in JSON, or to none"
    try:
        prompt = load_prompt("extract", settings.prompt_dir)
        async with asyncio.timeout(_CALL_SECONDS):
            messages = prompt.messages(tagged("message", _TRIAL))
            answer = await upstreams.complete(
                name, messages, task="extract", authorization={}, schema=prompt.schema, max_tokens=1400
            )
        facts = json_object(answer.text, "facts")["facts"]
    except TimeoutError:
        return Check("extractor", "fail", f"{name} did not answer in {_CALL_SECONDS} s", fix)
    except MemthruError as error:
        if isinstance(error, Refused) and error.upstream_status in (401, 403):
            found = f"{name}: {error.message}" + (
                "" if to.has_key else "; chats lend it theirs, imports cannot"
            )
            return Check("extractor", "fail" if to.has_key else "warn", found, _KEY_FIX)
        return Check("extractor", "fail", f"{name}: {error.message}", fix)
    if not facts:
        return Check(
            "extractor", "warn", f"{name} found no fact in a sentence that has two", "try a larger model"
        )
    return Check("extractor", "ok", f"{name} answers in the right shape")


def _budget(to: Destination, policy: Policy, listed: dict[str, Json]) -> Check:
    model, wanted = to.model or "the model", policy.window.budget
    entry = listed.get(model, {})
    claims = (*map(entry.get, _WINDOW_FIELDS), field(entry, "meta", "n_ctx"))
    served = next((size for size in claims if type(size) is int and size > 0), None)
    budget = min(wanted, int(to.window * policy.window.share)) if to.window else wanted
    if served and (budget > served or (to.window or 0) > served):
        found = f"{model} is served with a window of {served:,} tokens, and memthru assumes more"
        return Check("budget", "fail", found, f"pass --window {served}")
    if not policy.window.trim:
        return Check("budget", "ok", f"policy {policy.name} leaves trimming to the app")
    window = to.window or served
    if window is None and to.is_echo:
        return Check("budget", "ok", f"{budget:,} tokens; echo has no window")
    if window is None:
        found = (
            f"the window of {model} is unknown, and Ollama would cut a prompt of {budget:,} tokens silently"
        )
        return Check(
            "budget", "warn", found, "pass --window with the context size that the server runs the model at"
        )
    if window < _SMALL_WINDOW:
        found = f"a window of {window:,} tokens is short: extraction needs {_SMALL_WINDOW:,}"
        return Check(
            "budget", "warn", found, "run the model with a larger context, and raise --window to match"
        )
    return Check("budget", "ok", f"{budget:,} tokens of the {window:,} that {model} takes")
