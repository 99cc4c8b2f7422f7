"""Starting the upstream, memthru and the peer, each in its own process on loopback."""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

# Both proxies check a key, as they would in use.
_KEY = f"sk-{secrets.token_hex(32)}"
AUTHORIZATION = {"Authorization": f"Bearer {_KEY}"}
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Running:
    url: str
    process: psutil.Process

    @property
    def processes(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    @property
    def megabytes(self) -> float:
        """Resident, with any child processes."""
        return self._total(lambda one: one.memory_info().rss) / 2**20

    @property
    def cpu_seconds(self) -> float:
        """With any child processes, living or ended."""
        return self._total(lambda one: sum(one.cpu_times()[:4]))

    @property
    def descriptors(self) -> float:
        return self._total(lambda one: one.num_fds())

    def _total(self, measure: Callable[[psutil.Process], float]) -> float:
        total = 0.0
        for one in self.processes:
            with suppress(psutil.NoSuchProcess):
                total += measure(one)
        return total

    def get(self, path: str, user: str = "default") -> bytes:
        request = urllib.request.Request(self.url + path, headers=AUTHORIZATION | {"X-Memory-User": user})
        with _DIRECT.open(request, timeout=60) as response:
            return response.read()

    def settle(self, user: str = "default") -> None:
        """Wait for the embedder, and for the user's jobs."""
        while True:
            status = json.loads(self.get("/api/status", user))
            if status["embedder"] == "missing":
                raise SystemExit(f"the embedder is missing: {status['warnings']}")
            if status["embedder"] == "ready" and not status["jobs"]["pending"]:
                return
            time.sleep(0.25)


@contextmanager
def _run(command: Sequence[str], ready: str, log: Path, env: Mapping[str, str]) -> Iterator[Running]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    kept = {name: value for name, value in os.environ.items() if not name.startswith("MEMTHRU_")}
    with log.open("ab") as output:
        process = subprocess.Popen([*command, str(port)], stdout=output, stderr=output, env=kept | dict(env))
    running = Running(f"http://127.0.0.1:{port}", psutil.Process(process.pid))
    try:
        deadline = time.monotonic() + 180
        while not _answers(running, ready):
            if process.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"{command[0]} did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.02)
        yield running
    finally:
        with suppress(psutil.NoSuchProcess):
            for one in running.processes:
                one.kill()
        process.wait()


def _answers(running: Running, path: str) -> bool:
    try:
        running.get(path)
    except OSError:
        return False
    return True


def upstream(folder: Path) -> AbstractContextManager[Running]:
    return _run([sys.executable, "-m", "benchmarks.speed.upstream"], "/", folder / "upstream.log", {})


def memthru(
    folder: Path, behind: Running, checkout: Path | None = None, **settings: str
) -> AbstractContextManager[Running]:
    """The embedder, extraction and summaries are on, and no daily allowance spares any work.

    `checkout` names another version's source.
    """
    folder.mkdir(parents=True, exist_ok=True)
    settings |= {"upstream": f"{behind.url}/v1", "window": "128000", "data": str(folder / "data")}
    settings |= {} if checkout else {"anthropic_upstream": "echo", "extract_tokens_per_day": "0"}
    env = {f"MEMTHRU_{name.upper()}": value for name, value in settings.items()}
    env |= {"MEMTHRU_KEYS": f"default:{_KEY}"} | ({"PYTHONPATH": str(checkout / "proxy")} if checkout else {})
    return _run([sys.executable, "-m", "memthru", "serve", "--port"], "/healthz", folder / "memthru.log", env)


@contextmanager
def kept_in(folder: Path | None) -> Iterator[Path]:
    """The folder that was asked for, or else a temporary one."""
    with tempfile.TemporaryDirectory() as scratch:
        (folder or Path(scratch)).mkdir(parents=True, exist_ok=True)
        yield folder or Path(scratch)


def litellm(program: str, folder: Path, behind: Running) -> AbstractContextManager[Running]:
    models = [
        {
            "model_name": name,
            "litellm_params": {"model": f"openai/{name}", "api_base": f"{behind.url}/v1", "api_key": "k"},
        }
        for name in ("short", "long", "slow")
    ]
    config = folder / "litellm.yaml"
    config.write_text(json.dumps({"model_list": models}))
    command = [program, "--config", str(config), "--host", "127.0.0.1", "--telemetry", "False", "--port"]
    env = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True"}
    env |= {"LITELLM_MODE": "PRODUCTION", "LITELLM_MASTER_KEY": _KEY}
    return _run(command, "/health/liveliness", folder / "litellm.log", env)
