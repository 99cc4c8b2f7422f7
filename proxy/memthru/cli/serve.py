"""`memthru serve`."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memthru.cli.options import Config, Data, Options
from memthru.cli.output import say

if TYPE_CHECKING:
    from memthru.memory import Memory

Upstream = Annotated[
    str | None, typer.Option(metavar="URL", help="An OpenAI-compatible base URL, litellm, or echo.")
]
Window = Annotated[int | None, typer.Option(metavar="TOKENS", help="The model's context size.")]
Host = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Where to listen; 127.0.0.1 unless set.")]
Policy = Annotated[
    str | None, typer.Option(metavar="NAME", help="A policy's name or file; hybrid unless set.")
]


def serve(
    upstream: Upstream = None,
    window: Window = None,
    host: Host = None,
    port: Annotated[
        int | None, typer.Option(metavar="NUMBER", help="8400 unless set; 0 picks a free one.")
    ] = None,
    policy: Policy = None,
    workers: Annotated[
        int | None, typer.Option(metavar="NUMBER", help="Processes that share the port; 1 unless set.")
    ] = None,
    role: Annotated[
        str | None, typer.Option(metavar="NAME", help="all, requests, or jobs for background work alone.")
    ] = None,
    data: Data = None,
    config: Config = None,
) -> None:
    """Run the proxy."""
    flags = {"upstream": upstream, "window": window, "host": host, "port": port, "policy": policy}
    # The matrices are small, and a pool of threads would spin on the core that the next request needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with _uncollected():
        settings = Options(data=data, config=config).settings(**flags, workers=workers, role=role)
        from memthru.cli.wrap.rendezvous import Address, Rendezvous
        from memthru.memory import open_memory, process
        from memthru.web.server import Server, listen, only_server, url_of

    process.tune()
    rendezvous, chats = Rendezvous(settings.data), settings.role != "jobs"
    # A replica on PostgreSQL has no folder of its own to be found through.
    findable = rendezvous.serving() if chats and not settings.database_url else nullcontext()
    with findable, only_server(settings), open_memory(settings, serving=chats) as memory:
        first_key = memory.keys.first_key() if settings.make_key else None
        listening = listen(memory)
        url = url_of(listening)

        def ready() -> None:
            rendezvous.publish(Address.of(url, settings))
            _announce(memory, url, first_key)

        if settings.workers == 1:
            Server(memory, listening).run_until_stopped(on_ready=ready)
        else:
            from memthru.web.workers import Supervisor

            Supervisor(settings, listening).run_until_stopped(on_ready=ready)


@contextmanager
def _uncollected() -> Iterator[None]:
    """What imports make lives for ever, so the collector need not walk it, at start-up or during a request."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _announce(memory: "Memory", url: str, key: str | None) -> None:
    settings = memory.settings
    store: Path | str = "PostgreSQL" if settings.database_url else settings.data
    doors = (
        [f"Metrics   {url}/metrics"]
        if settings.role == "jobs"
        else [f"Base URL  {url}/v1", f"Panel     {url}/ui"]
    )
    lines = [*doors, f"Memory    {store}"]
    say("\n".join(lines + ([f"Key       {key}"] if key else [])))
