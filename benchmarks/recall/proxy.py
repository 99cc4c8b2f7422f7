"""memthru as its users run it: a process of its own, in front of `echo`, which answers with the prompt."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

import httpx

_BLOCK = re.compile(r"<memory>.*</memory>", re.DOTALL)
_POLICY = 'version = 1\nprofile.budget = 0\nfacts.extract = false\nsummary.scope = "none"\n'


class Proxy:
    def __init__(self, url: str) -> None:
        self._http = httpx.Client(base_url=url, timeout=3600, trust_env=False)

    def load(self, user: str, file: Path) -> None:
        """Import a history and wait until it is embedded. A second import adds nothing."""
        headers = {"X-Memory-User": quote(user)}
        self._http.post("/api/import", content=file.read_bytes(), headers=headers).raise_for_status()
        while True:
            self._http.post("/api/flush", headers=headers).raise_for_status()
            status = self._http.get("/api/status", headers=headers).json()
            if status["embedder"] == "missing" or status["jobs"]["failed"]:
                raise SystemExit(f"memthru could not embed {file}: {status}")
            if status["embedder"] != "loading" and not status["jobs"]["pending"]:
                return

    def block(self, user: str, words: str, time: datetime, budget: int) -> str:
        """The notes that the upstream receives with a prompt that opens a new chat."""
        options = {"user": user, "mode": "read", "recall_budget": budget, "time": time.isoformat()}
        body = {"model": "any", "messages": [{"role": "user", "content": words}], "memory": options}
        answer = self._http.post("/v1/chat/completions", json=body).raise_for_status()
        if "index-loading" in (status := answer.headers["X-Memory-Status"]):
            return self.block(user, words, time, budget)
        if status != "ok":
            raise SystemExit(f"memthru answered with the status {status}")
        found = _BLOCK.search(answer.json()["choices"][0]["message"]["content"])
        return found[0] if found else ""


@contextmanager
def running(folder: Path, embedder: str, cache: Path | None = None) -> Iterator[Proxy]:
    """With the default policy, less its profile and all that calls a model."""
    (policy := folder / "recall-only.toml").write_text(_POLICY)
    settings = {"DATA": folder / "data", "UPSTREAM": "echo", "PORT": 0, "TIMEZONE": "UTC"}
    settings |= {"POLICY": policy, "EMBEDDER": embedder, "LOG_LEVEL": "warning"}
    settings |= {"ANTHROPIC_UPSTREAM": "http://127.0.0.1:9/v1"}
    env = {name: value for name, value in os.environ.items() if not name.startswith("MEMTHRU_")}
    env |= {f"MEMTHRU_{name}": str(value) for name, value in settings.items()}
    command = [sys.executable, "-m", *(("benchmarks.recall.cache", cache) if cache else ("memthru", "serve"))]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(
                filter(None, (re.search(r"(http://\S+)/v1", line) for line in server.stdout)), None
            )
            if address is None:
                raise SystemExit("memthru did not start")
            yield Proxy(address[1])
        finally:
            server.terminate()
