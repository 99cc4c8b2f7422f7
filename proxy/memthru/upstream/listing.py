"""`/v1/models`: what the upstreams say that they serve, with the names from the config file."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

from memthru.errors import UpstreamError, UpstreamTimeout
from memthru.protocols.json import Json, field, objects, parse
from memthru.upstream.provider import UpstreamResponse
from memthru.upstream.routing import Destination, Router

# Open WebUI gives up after 10 s.
SECONDS = 8.0

Ask = Callable[[Destination], Awaitable[UpstreamResponse]]


async def list_models(router: Router, aliases: Iterable[str], ask: Ask) -> UpstreamResponse:
    """An upstream that fails is left out, unless that leaves nothing: then its error is the answer."""
    named = [*aliases, *(name for route, _ in router.routes for name in route.models if "*" not in name)]
    open_ended = {to.upstream: to for route, to in router.routes if any("*" in name for name in route.models)}
    answers = await asyncio.gather(*(_fetch(to, ask) for to in open_ended.values()))

    models: dict[str, Json] = {}
    for upstream, answer in zip(open_ended, answers, strict=True):
        listed = not isinstance(answer, UpstreamError) and answer[0].status == 200 and models_in(answer[1])
        for model in listed or ():
            if router.find(model["id"]).upstream == upstream:
                models.setdefault(model["id"], model)
    if named or (models and len(answers) > 1):
        for name in named:
            models.setdefault(name, entry(name))
        return of(list(models.values()))

    answer = answers[-1]
    if isinstance(answer, UpstreamError):
        raise answer
    response, data = answer
    return response.with_body(data)


def of(models: list[Json]) -> UpstreamResponse:
    return UpstreamResponse.of_json({"object": "list", "data": models, "has_more": False})


def entry(name: str) -> Json:
    """With the fields of OpenAI's list, and those of Anthropic's."""
    openai = {"id": name, "object": "model", "created": 0, "owned_by": "memthru"}
    return openai | {"type": "model", "display_name": name, "created_at": "1970-01-01T00:00:00Z"}


async def _fetch(to: Destination, ask: Ask) -> tuple[UpstreamResponse, bytes] | UpstreamError:
    try:
        async with asyncio.timeout(SECONDS):
            response = await ask(to)
            return response, await response.read()
    except TimeoutError:
        return UpstreamTimeout(f"the upstream {to.name} did not list its models within {SECONDS:g} s")
    except UpstreamError as error:
        return error


def models_in(data: bytes) -> list[Json] | None:
    """The entries of an upstream's list of models. None if it is no such list."""
    body = parse(data)
    entries = body if isinstance(body, list) else field(body, "data")
    if not isinstance(entries, list):
        return None
    return [one for one in objects(entries) if isinstance(one.get("id"), str) and len(one["id"]) < 1000]
