"""Providers that do not speak OpenAI's protocol, through LiteLLM. Importing this module takes seconds."""

import asyncio
import logging
import os
import warnings
from collections.abc import AsyncIterator, Iterator
from typing import Any

from memthru.errors import BadRequest, NotFound, UpstreamError, UpstreamTimeout
from memthru.protocols import CHAT, Protocol, sse
from memthru.protocols.json import Json, dumps, field, loads, objects, parse
from memthru.protocols.messages import error_in
from memthru.upstream.headers import client_key, coming_down
from memthru.upstream.provider import UpstreamResponse
from memthru.upstream.routing import Destination

# Without these the import fetches tables from GitHub and loads any .env file that it finds.
os.environ.update(
    LITELLM_MODE="PRODUCTION",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
    LITELLM_LOCAL_AUTOROUTER_PRESETS="True",
    LITELLM_LOCAL_BLOG_POSTS="True",
    LITELLM_LOCAL_POLICY_TEMPLATES="True",
)
# It would read on for ten minutes after a client has left, to count what that reply cost.
os.environ.update(
    ANTHROPIC_MESSAGES_MAX_DETACHED_STREAM_DRAINS="0",
    ANTHROPIC_MESSAGES_DETACHED_STREAM_DRAIN_TIMEOUT_SECONDS="1",
)

import litellm

litellm.suppress_debug_info = True
litellm.turn_off_message_logging = True
litellm.disable_hf_tokenizer_download = True
for _name in ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy"):
    # Its records quote prompts.
    logging.getLogger(_name).disabled = True
# pydantic warns about LiteLLM's types, and the serializer's warnings quote replies.
warnings.filterwarnings("ignore", message="Pydantic serializer warnings|.*`ReadOnly` qualifier")

# LiteLLM obeys whatever it is given, `api_base` and `mock_response` included, so a client may set only these.
_SHARED = {"stream", "temperature", "top_p", "top_logprobs", "tools", "tool_choice", "parallel_tool_calls"}
_SHARED |= {"user", "safety_identifier", "service_tier", "store", "cache_control"}
_SHARED |= {"prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"}
_ALLOWED = {
    "/chat/completions": _SHARED
    | {"messages", "stream_options", "n", "stop", "seed", "max_tokens", "max_completion_tokens", "top_k"}
    | {"presence_penalty", "frequency_penalty", "logit_bias", "logprobs", "functions", "function_call"}
    | {"response_format", "reasoning_effort", "thinking", "verbosity", "modalities", "audio", "prediction"}
    | {"web_search_options"},
    "/responses": _SHARED
    | {"input", "instructions", "max_output_tokens", "text", "reasoning", "include"}
    | {"truncation", "max_tool_calls"},
    "/messages": {"messages", "system", "max_tokens", "stream", "temperature", "top_p", "top_k"}
    | {"stop_sequences", "tools", "tool_choice", "thinking", "output_config", "output_format"}
    | {"context_management", "compaction", "metadata", "service_tier", "speed", "cache_control"},
    "/embeddings": {"input", "dimensions", "encoding_format", "user"},
}
_CALLS = {
    "/chat/completions": litellm.acompletion,
    "/responses": litellm.aresponses,
    "/messages": litellm.anthropic.messages.acreate,
    "/embeddings": litellm.aembedding,
}

# These are no plain providers: they sign in at a terminal, run a model in this process or read local files.
_NOT_PROVIDERS = ("github_copilot/", "chatgpt/", "petals/", "vllm/", "dotprompt/")
_RELAYED = ("retry-after", "x-should-retry", "x-request-id", "request-id", "x-ratelimit-")


class LiteLLMProvider:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout

    async def send(
        self, to: Destination, path: str, query: str, headers: dict[str, str], body: Json
    ) -> UpstreamResponse:
        arguments = self._arguments(to, path, body, headers)
        try:
            result = await _CALLS[path](**arguments)
            events = await _begun(result) if arguments.get("stream") else None
        except Exception as error:
            return self._refusal(to, error, arguments)
        if events is None:
            response = UpstreamResponse.of_json(_plain(result))
        else:
            frames = self._frames(to, result, events, arguments)
            response = UpstreamResponse(200, {"content-type": sse.MEDIA_TYPE}, frames, result.aclose)
        response.headers |= _relayed(field(getattr(result, "_hidden_params", None), "additional_headers"))
        return response

    async def pass_through(
        self, to: Destination, method: str, path: str, query: str, headers: dict[str, str], body: bytes
    ) -> UpstreamResponse:
        _check_path(path)
        return await self.send(to, path, query, headers, await asyncio.to_thread(loads, body))

    async def aclose(self) -> None:
        await litellm.close_litellm_async_clients()

    def _arguments(self, to: Destination, path: str, body: Json, headers: dict[str, str]) -> Json:
        _check_path(path)
        model = _checked_model(body.get("model"))
        _check_self_contained(to.protocol, body)
        # A copy, because LiteLLM changes messages in place.
        given = parse(dumps({name: body[name] for name in _ALLOWED[path] if body.get(name) is not None}))
        ours: Json = {"timeout": self._timeout, "num_retries": 0, "max_retries": 0, "drop_params": True}
        if (key := client_key(headers)) and (to.authorization or not to.has_key):
            ours["api_key"] = key
        if beta := headers.get("anthropic-beta"):
            ours["extra_headers"] = {"anthropic-beta": beta}
        if to.window and model.startswith("ollama") and path != "/embeddings":
            ours["num_ctx"] = to.window
        return {**given, **ours, **to.arguments, "model": model}

    async def _frames(
        self, to: Destination, stream: Any, events: AsyncIterator[Any], arguments: Json
    ) -> AsyncIterator[bytes]:
        chat = to.protocol is CHAT
        try:
            async for event in events:
                if isinstance(event, bytes):
                    if failure := error_in(event):
                        failure.message = _providers_words(None, failure, arguments)
                    yield to.protocol.error_frame(failure) if failure else event
                    continue
                data = _plain(event)
                if _ends_reply(data) and _end_is_made_up(stream):
                    raise UpstreamError(f"{_provider(to)} broke off its reply", code="upstream_cut")
                yield sse.frame(data, None if chat else data.get("type"))
        except UpstreamError:
            raise
        except Exception as error:
            if isinstance(silence := self._failure(to, error), UpstreamTimeout):
                raise silence from None
            raise UpstreamError(f"{_provider(to)} broke off its reply", code="upstream_cut") from None
        if chat:
            yield sse.DONE_FRAME

    def _refusal(self, to: Destination, error: Exception, arguments: Json) -> UpstreamResponse:
        """The provider's own status and words, in the envelope of the client's protocol."""
        if failure := self._failure(to, error):
            raise failure from None
        answer = next((cause.response for cause in _causes(error) if _is(cause, "HTTPStatusError")), None)
        status = getattr(answer or error, "status_code", None) or getattr(error, "status", None)
        if not isinstance(status, int) or not 400 <= status < 600 or (answer is None and status == 500):
            status = 502
        too_long = isinstance(error, litellm.ContextWindowExceededError)
        kind = BadRequest if status < 500 else UpstreamError
        refusal = kind(
            _providers_words(answer, error, arguments),
            code="context_length_exceeded" if too_long else "upstream_refused",
        )
        refusal.status = status
        response = UpstreamResponse.of_json(to.protocol.error(refusal)[1], status)
        response.headers |= _relayed(getattr(answer, "headers", None))
        return response

    def _failure(self, to: Destination, error: Exception) -> UpstreamError | None:
        """LiteLLM gives these the status 500, as if the provider had answered."""
        causes = list(_causes(error))
        if any(_is(cause, "HTTPStatusError") for cause in causes):
            return None
        if any(_is(cause, "TimeoutException", "TimeoutError", "APITimeoutError") for cause in causes):
            return UpstreamTimeout(
                f"{_provider(to)} was silent for {self._timeout:g} s (MEMTHRU_UPSTREAM_TIMEOUT)"
            )
        if any(_is(cause, "TransportError", "ClientConnectionError") for cause in causes):
            return UpstreamError(f"cannot reach {_provider(to)}")
        return None


def _check_path(path: str) -> None:
    if path not in _CALLS:
        raise NotFound(f"/v1{path[:100]} is not served through LiteLLM; route its model to a base URL")


def _checked_model(model: object) -> str:
    if not isinstance(model, str) or not model:
        raise BadRequest(
            "model must name a provider and a model, such as anthropic/claude-haiku-4-5", param="model"
        )
    # Some providers put the name in a URL, or take it for one, and would send the key there.
    if model.startswith(_NOT_PROVIDERS) or any(mark in model for mark in ("://", "..", "?", "#")):
        raise BadRequest("model names a provider or an address that memthru does not call", param="model")
    return model


def _check_self_contained(protocol: Protocol, body: Json) -> None:
    links = protocol.links(body)
    if links.previous or links.conversation:
        name = protocol.previous_field if links.previous else "conversation"
        message = f"{name} needs an upstream that stores responses; through LiteLLM, send the whole history"
        raise BadRequest(message, param=name, code="previous_response_not_found")
    # LiteLLM would run these itself, from memthru's machine.
    if any(tool.get("type") in ("mcp", "file_search") for tool in objects(body.get("tools"))):
        raise BadRequest("tools of type mcp and file_search are not served through LiteLLM", param="tools")


async def _begun(stream: Any) -> AsyncIterator[Any]:
    """Some providers are only called when their stream is first read, and a refusal should keep its status."""
    try:
        head = [await anext(stream)]
        while _is_opening(head[-1]):
            head.append(await anext(stream))
        if isinstance(head[-1], bytes) and (refusal := error_in(head[-1])):
            raise refusal
    except BaseException:
        await stream.aclose()
        raise

    async def events() -> AsyncIterator[Any]:
        for event in head:
            yield event
        async for event in stream:
            yield event

    return events()


def _is_opening(event: Any) -> bool:
    """LiteLLM sends these of its own accord."""
    if isinstance(event, bytes):
        return (
            event.startswith((b"event: message_start", b"event: content_block_start"))
            and event.count(b"data:") == 1
        )
    return getattr(event, "type", None) in ("response.created", "response.in_progress")


def _plain(result: Any) -> Json:
    data: Json = (
        result
        if isinstance(result, dict)
        else result.model_dump(mode="json", exclude_none=True, warnings=False)
    )
    for choice in objects(data.get("choices")):
        choice.setdefault("finish_reason", None)
        if "message" in choice:
            choice["message"].setdefault("content", None)
    return data


def _ends_reply(data: Json) -> bool:
    finished = any(choice.get("finish_reason") for choice in objects(data.get("choices")))
    return finished or data.get("type") == "response.completed"


def _end_is_made_up(stream: Any) -> bool:
    """When a provider's stream just stops, LiteLLM adds a `stop` of its own."""
    chat = getattr(stream, "litellm_custom_stream_wrapper", stream)
    names = ("received_finish_reason", "intermittent_finish_reason")
    return not any(getattr(chat, name, True) for name in names) and not getattr(
        chat, "received_finish_reasons", None
    )


def _is(error: BaseException, *names: str) -> bool:
    """By name, since LiteLLM's providers use several HTTP libraries."""
    return any(kind.__name__ in names for kind in type(error).__mro__)


def _providers_words(answer: Any, error: Exception, arguments: Json) -> str:
    """Or else LiteLLM's, which may quote a traceback or a key."""
    message = str(getattr(error, "message", None) or type(error).__name__)
    try:
        body = parse(answer.content)
    except (AttributeError, RuntimeError):  # There was no answer, or its body was never read.
        body = parse(message[message.find("{") : message.rfind("}") + 1])
    places = (field(body, "error", "message"), field(body, "error"), field(body, "message"), message)
    message = (
        next(words for words in places if words and isinstance(words, str)).partition("Traceback")[0].strip()
    )
    for name, secret in arguments.items():
        if (
            isinstance(secret, str)
            and len(secret) > 7
            and any(word in name for word in ("key", "token", "credentials"))
        ):
            message = message.replace(secret, "[hidden]")
    return message[:4000]


def _causes(error: BaseException | None) -> Iterator[Any]:
    for _ in range(12):
        if error is not None:
            yield error
            error = error.__cause__ or error.__context__


def _relayed(headers: Any) -> dict[str, str]:
    pairs = ((name.removeprefix("llm_provider-"), str(value)) for name, value in (headers or {}).items())
    return coming_down(pair for pair in pairs if pair[0].startswith(_RELAYED))


def _provider(to: Destination) -> str:
    return f"the provider of {(to.model or 'the model')[:100]!a}"
