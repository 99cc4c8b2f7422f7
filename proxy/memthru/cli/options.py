"""The options that commands share: which installation, which space in it, and how to print."""

import functools
import inspect
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memthru.cli.output import say, say_json
from memthru.errors import BadRequest
from memthru.notes import DEFAULT, Space

if TYPE_CHECKING:
    from memthru.memory import Handle, Memory
    from memthru.settings import Settings

Data = Annotated[Path | None, typer.Option("--data", metavar="DIR", help="The data folder.")]
Config = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="The config file; memthru.toml if it is there."),
]
_SHARED: dict[str, tuple[object, object]] = {
    "tenant": (Annotated[str | None, typer.Option("--tenant", metavar="NAME", help="The tenant.")], None),
    "user": (Annotated[str | None, typer.Option("--user", metavar="NAME", help="The user.")], None),
    "persona": (Annotated[str | None, typer.Option("--persona", metavar="NAME", help="The persona.")], None),
    "shared": (
        Annotated[
            str | None, typer.Option("--shared", metavar="NAME", help="A shared memory, in place of a user.")
        ],
        None,
    ),
    "data": (Data, None),
    "config": (Config, None),
    "json": (Annotated[bool, typer.Option("--json", help="Print JSON.")], False),
}


@dataclass(frozen=True)
class Options:
    """A name that was not given is None."""

    tenant: str | None = None
    user: str | None = None
    persona: str | None = None
    shared: str | None = None
    data: Path | None = None
    config: Path | None = None
    json: bool = False

    @property
    def space(self) -> Space:
        if self.shared is not None:
            return Space.shared(self.tenant or DEFAULT, self.shared.strip())
        return Space(self.tenant or DEFAULT, self.user or DEFAULT, self.persona or DEFAULT)

    @property
    def named(self) -> bool:
        return any((self.tenant, self.user, self.persona, self.shared))

    def covers(self, space: Space) -> bool:
        """For commands that look in every space unless a name narrows them."""
        if self.shared is not None:
            return space == self.space
        pairs = ((self.tenant, space.tenant), (self.user, space.user), (self.persona, space.persona))
        return all(given in (None, name) for given, name in pairs)

    def settings(self, **flags: Any) -> "Settings":
        from memthru.observe import logs
        from memthru.settings import load_settings
        from memthru.text.names import checked_name, shared_name

        settings = load_settings(self.config, data=self.data, **flags)
        for flag, name in (("--tenant", self.tenant), ("--user", self.user), ("--persona", self.persona)):
            if name is not None:
                checked_name(name, flag, settings.max_id_length)
        if self.shared is not None:
            shared_name(self.shared, "--shared", settings.max_id_length)
            if self.user or self.persona:
                raise BadRequest("--shared stands in place of --user and --persona; leave those out")
        logs.configure(settings)
        return settings

    @contextmanager
    def open(self, **flags: Any) -> Iterator["Memory"]:
        """The memory, opened beside any server that is running. Flags override settings."""
        settings = self.settings(**flags)
        from memthru.memory import open_memory

        with open_memory(settings) as memory:
            yield memory

    @contextmanager
    def here(self) -> Iterator["Handle"]:
        """The handle on the space that the flags name."""
        with self.open() as memory:
            yield memory.space(self.space)

    def show(self, data: object, text: str) -> None:
        if self.json:
            say_json(data)
        else:
            say(text)


def flags_for(space: Space) -> str:
    """The flags that name a space, each after a blank."""
    names = {"shared": space.persona} if space.is_shared else {"user": space.user, "persona": space.persona}
    given = {"tenant": space.tenant, **names}.items()
    return "".join(
        f" --{flag} {shlex.quote(name)}" for flag, name in given if name != DEFAULT or flag == "shared"
    )


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command whose first parameter is `options` the shared flags, which arrive together in that."""
    first, *own = inspect.signature(command, eval_str=True).parameters.values()
    if first.name != "options":
        return command
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        for name, (annotation, default) in _SHARED.items()
    ]

    @functools.wraps(command)
    def wrapper(**given: Any) -> None:
        command(Options(**{name: given.pop(name) for name in _SHARED}), **given)

    wrapper.__signature__ = inspect.Signature(own + shared)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in own + shared}
    return wrapper
