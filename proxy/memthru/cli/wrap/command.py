"""The `wrap` command: choosing the upstreams, and joining or starting the data folder's server."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote, urlsplit

import typer

from memthru.cli.options import Data, Options, flags_for
from memthru.cli.output import warn
from memthru.cli.serve import Host, Policy, Upstream, Window
from memthru.cli.wrap import programs
from memthru.errors import BadRequest, BadSetting

if TYPE_CHECKING:
    from memthru.cli.wrap.rendezvous import Address, Rendezvous
    from memthru.settings import Settings

_ANTHROPIC = "https://api.anthropic.com/v1"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_POLL, _SLOW, _STOPPING_SECONDS = 0.05, 5.0, 60.0
_NOT_FOUND, _NOT_RUNNABLE = 127, 126


def wrap(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", show_default=False)],
    upstream: Upstream = None,
    window: Window = None,
    host: Host = None,
    port: Annotated[int | None, typer.Option(metavar="NUMBER", help="A free one unless set.")] = None,
    policy: Policy = None,
    with_: Annotated[
        str | None,
        typer.Option("--with", metavar="NAMES", help="Also read these shared memories, or me: your own."),
    ] = None,
    user: Annotated[str | None, typer.Option(metavar="NAME", help="The user.")] = None,
    persona: Annotated[
        str | None, typer.Option(metavar="NAME", help="The persona; the project unless set.")
    ] = None,
    data: Data = None,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The config file. The project's own is not read unasked."),
    ] = None,
) -> None:
    """Run a program, such as claude, codex or aider, with a memory for this project.

    It starts a server if none serves the data folder, and exits with the program's status.
    """
    from memthru.cli.wrap.rendezvous import Rendezvous

    flags = {"upstream": upstream, "window": window, "host": host, "port": port, "policy": policy}
    options = Options(
        user=user, persona=persona or programs.project(Path.cwd()), data=data, config=_config(config)
    )
    settings = options.settings(**flags)
    path = _path(options, with_, settings.max_id_length)
    if not shutil.which(command[0]):
        warn(f"{command[0]}: no such program")
        raise typer.Exit(_NOT_FOUND)

    own = {name: url for name, url in programs.base_urls(command, os.environ).items() if not flags.get(name)}
    rendezvous = Rendezvous(settings.data)
    with rendezvous.lease():
        with rendezvous.joining():
            address = _await_server(rendezvous)
            inherited = _inherited(own, options, settings, address)
            if address is None:
                address = _start_server(rendezvous, options, settings, flags, inherited)
            else:
                _check_server(address, options.settings(**flags | inherited), command, flags, inherited)
        warn(f"this project's memory is{flags_for(options.space)}; the panel is {address.url}/ui")
        try:
            status = programs.run(*programs.pointed_at(address.url + path, command, os.environ))
        except OSError as error:
            warn(f"{command[0]}: {error.strerror}")
            status = _NOT_RUNNABLE
    if address.temporary:
        with suppress(KeyboardInterrupt):
            _await_stop(rendezvous)
    raise typer.Exit(status)


def _config(named: Path | None) -> Path:
    """A cloned repository's memthru.toml could name an upstream, which would then get the user's key."""
    if named := named or (Path(name) if (name := os.environ.get("MEMTHRU_CONFIG")) else None):
        return named
    if Path("memthru.toml").is_file():
        warn("this folder's memthru.toml is not read; if it is yours, add --config memthru.toml")
    return Path(os.devnull)


def _path(options: Options, also: str | None, longest: int) -> str:
    from memthru.text.names import names_to_read

    space = options.space
    names = names_to_read(also, "--with", longest) if also is not None else ()
    reading = f"/with/{','.join(quote(name, safe='') for name in names)}" if names else ""
    return f"/u/{quote(space.user, safe='')}/p/{quote(space.persona, safe='')}{reading}/v1"


def _inherited(
    given: dict[str, programs.BaseUrl], options: Options, settings: "Settings", running: "Address | None"
) -> dict[str, str]:
    """The upstream settings that the program's own base URLs give, but for those that point at memthru itself."""
    ports = {settings.port, urlsplit(running.url).port if running else settings.port}
    hosts = {*_LOOPBACK, urlsplit(running.url).hostname if running else settings.host}
    found = {}
    for setting, (source, url) in given.items():
        added = programs.BASE_URLS[setting][1]
        url = url.strip().rstrip("/").removesuffix(added) + added
        try:
            parts = urlsplit(url)
            if parts.hostname not in hosts or parts.port not in ports:
                found[setting] = getattr(options.settings(**{setting: url}), setting)
        except (BadSetting, ValueError):
            example = "https://example.com/v1".removesuffix(added)
            raise BadSetting(f"{source} must be a base URL, such as {example}") from None
    return found


def _await_server(rendezvous: "Rendezvous") -> "Address | None":
    """The server's address. One that is starting or stopping is waited for."""
    slow = time.monotonic() + _SLOW
    while (address := rendezvous.address()) is None and rendezvous.has_server():
        if slow and time.monotonic() > slow:
            warn("waiting for the data folder's server, which is starting or stopping")
            slow = 0
        time.sleep(_POLL)
    return address


def _start_server(
    rendezvous: "Rendezvous",
    options: Options,
    settings: "Settings",
    flags: dict[str, Any],
    inherited: dict[str, str],
) -> "Address":
    flags = flags | inherited
    if "port" not in settings.model_fields_set:
        flags["port"] = 0
    if inherited.get("upstream", settings.upstream) != settings.upstream:
        # The configured key is another provider's, and OpenAI's variable says nothing of Anthropic's protocol.
        flags["upstream_key"] = ""
        if not (settings.routes or {"upstream", "anthropic_upstream"} & settings.model_fields_set):
            flags.setdefault("anthropic_upstream", _ANTHROPIC)
    given = {"data": settings.data, "config": options.config, "flags": flags, "inherited": list(inherited)}
    rendezvous.withdraw()
    rendezvous.log.touch(0o600)
    with rendezvous.log.open("wb") as log:
        # In a session of its own, where the terminal's Ctrl+C does not reach. -P keeps the project's files unimported.
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", "memthru.cli.wrap.server"],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
            start_new_session=True,
        )
    assert server.stdin is not None
    with server.stdin:
        server.stdin.write(json.dumps(given, default=str).encode())
    while (address := rendezvous.address()) is None:
        if server.poll() is not None:
            last = rendezvous.log.read_text(errors="replace").strip().rpartition("\n")[2]
            known = last.startswith("memthru: ")
            raise BadSetting(
                last.removeprefix("memthru: ") if known else f"the server did not start; see {rendezvous.log}"
            )
        time.sleep(_POLL)
    return address


def _check_server(
    address: "Address",
    wanted: "Settings",
    command: Sequence[str],
    flags: dict[str, Any],
    inherited: dict[str, str],
) -> None:
    """A program's key must not go to another upstream than the one that it is meant for."""
    for setting in programs.upstreams_used(command):
        chosen = flags.get(setting) or setting in inherited or setting in address.inherited
        if chosen and not address.agrees(wanted, setting):
            variable = programs.BASE_URLS[setting][0][0]
            raise BadRequest(
                f"the server of {wanted.data} has another upstream than this program would use ({variable}, or "
                "--upstream); use the same one, end that server, or give this program its own --data"
            )
    if unused := [f"--{name}" for name in ("window", "host", "port", "policy") if flags[name] is not None]:
        warn(f"a server is running already, so it keeps its own {', '.join(unused)}")


def _await_stop(rendezvous: "Rendezvous") -> None:
    """If this was the last program, wait until the server has finished its work, so that the next run knows it."""
    began, told = time.monotonic(), False
    while rendezvous.has_server() and (waited := time.monotonic() - began) < _STOPPING_SECONDS:
        with rendezvous.joining():
            if rendezvous.has_programs():
                return
        if waited > _SLOW and not told:
            warn("saving what was said; Ctrl+C leaves that to the background")
            told = True
        time.sleep(4 * _POLL)
