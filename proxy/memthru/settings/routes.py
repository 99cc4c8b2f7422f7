"""The config file's tables about upstreams, model aliases and known apps."""

import os
import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from memthru.policy.section import Section

Mode = Literal["on", "read", "off"]


def _upstream(value: str) -> str:
    url = urlsplit(value)
    if value not in ("echo", "litellm") and not (
        url.scheme in ("http", "https") and url.hostname and url.port != 0
    ):
        raise ValueError("must be a base URL such as http://127.0.0.1:11434/v1, or litellm, or echo")
    return value.rstrip("/")


UpstreamName = Annotated[str, AfterValidator(_upstream)]


def _several(value: object) -> object:
    return (value,) if isinstance(value, str) else value


def _pattern(value: str) -> str:
    try:
        re.compile(value)
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error.msg}") from None
    return value


Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_several)]
HeaderName = Annotated[Text, AfterValidator(str.lower)]


class Route(Section):
    models: Texts = Field(min_length=1)
    """Model names, with `*` as a wildcard."""
    upstream: UpstreamName
    key: SecretStr | None = None
    key_env: Text | None = None
    """The variable that holds the key, so that the file need not."""
    window: int | None = Field(None, gt=0)
    drop: Texts = ()
    """Request fields that this upstream refuses."""
    pins: Literal["system", "user"] = "system"
    litellm: dict[str, str | int | float | bool] = Field(default_factory=dict, repr=False)
    """Arguments for LiteLLM that no client may set, such as `api_base` or `aws_region_name`."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.key and self.key_env:
            raise ValueError("has both key and key_env; keep one")
        if self.key_env and not os.environ.get(self.key_env, "").strip():
            raise ValueError("key_env names a variable that is not set")
        if self.litellm and self.upstream != "litellm":
            raise ValueError('has a litellm table, which needs upstream = "litellm"')
        if needed := {"model", "messages", "input", "stream"}.intersection(self.drop):
            raise ValueError(f"cannot drop {min(needed)}")
        return self

    def secret(self) -> SecretStr | None:
        return SecretStr(os.environ[self.key_env]) if self.key_env else self.key


class Alias(Section):
    model: Text
    policy: str | None = None
    mode: Mode | None = None


class Marker(Section):
    """Describes a message. Every condition that is given must hold; of a list, any one entry."""

    role: Literal["system", "user", "assistant"] | None = None
    name: Texts = ()
    begins: Texts = ()
    contains: Texts = ()
    pattern: Annotated[str, AfterValidator(_pattern)] | None = None
    """A regular expression that matches at the beginning."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.name or self.begins or self.contains or self.pattern):
            raise ValueError("needs one of name, begins, contains and pattern")
        return self


class Task(Marker):
    at: Literal["last", "user", "system"] = "last"
    """The request's last message, its last user message, or its first system message."""
    streamed: bool | None = None
    max_tokens: int | None = None
    identified: bool = False
    """Only if the app's headers or signs are there too."""


class MadeUp(Marker):
    with_reply: bool = False
    with_earlier: bool = False
    lead_in: bool = False
    """The app's set-up, which no cut may drop."""


class Wrapper(Section):
    begins: Text | None = None
    ends: Text | None = None
    """Without one, the wrapper is all the rest of the message."""
    anywhere: bool = False
    """Otherwise it opens the message and runs to the last `ends`."""
    pattern: Annotated[str, AfterValidator(_pattern)] | None = None
    """In place of the marks: a regular expression, each of whose matches is a wrapper."""

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if (self.begins is None) == (self.pattern is None):
            raise ValueError("needs one of begins and pattern")
        return self


class App(Section):
    name: Text
    headers: dict[HeaderName, str] = Field(default_factory=dict)
    """Headers that give the app away, each with a text that its value contains."""
    signs: tuple[Marker, ...] = ()
    """Messages that give the app away. An app with signs is only read its own way when it is seen."""
    policy: str | None = None
    conversation_header: HeaderName | None = None
    temporary: Texts = ()
    """Beginnings of the conversation ids of chats that must not be stored."""
    task_header: HeaderName | None = None
    task_headers: dict[HeaderName, Texts] = Field(default_factory=dict)
    """Headers of background requests, each with the values that mark one. An empty list is any value."""
    tasks: tuple[Task, ...] = ()
    wrappers: tuple[Wrapper, ...] = ()
    own_parts: Texts = ()
    """Beginnings of the text parts that the app adds to a user message."""
    word_tags: Texts = ()
    """Where a user message has one of these tags, only what they enclose is the person's."""
    tool_output: tuple[Marker, ...] = ()
    made_up: tuple[MadeUp, ...] = ()
