"""What a program needs in order to talk to memthru, and running it."""

import hashlib
import json
import os
import re
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import NamedTuple
from urllib.parse import urlsplit

BASE_URLS = {
    "upstream": (("OPENAI_BASE_URL", "OPENAI_API_BASE"), ""),
    "anthropic_upstream": (("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"), "/v1"),
}
"""For each setting, the variables that programs read (aider reads the second), and what they add to the URL."""
_ONLY = {"claude": "anthropic_upstream", "codex": "upstream"}
_LONGEST_NAME = 40


class BaseUrl(NamedTuple):
    source: str
    url: str


def project(folder: Path) -> str:
    """The persona for this folder, as "shop-1f3a9c": its git root's name or its own, and a hash of the path."""
    folder = folder.resolve()
    root = next((above for above in (folder, *folder.parents) if (above / ".git").exists()), folder)
    name = re.sub(r"[^\w.-]+", "-", root.name)[:_LONGEST_NAME].strip("-") or "root"
    return f"{name}-{hashlib.sha256(os.fsencode(root)).hexdigest()[:6]}"


def upstreams_used(command: Sequence[str]) -> list[str]:
    return [_ONLY[name]] if (name := _name(command)) in _ONLY else list(BASE_URLS)


def base_urls(command: Sequence[str], variables: Mapping[str, str]) -> dict[str, BaseUrl]:
    """Where the program would go without memthru, by upstream setting, unless that is its provider's usual address."""
    found = {
        setting: BaseUrl(name, variables[name])
        for setting, (names, _) in BASE_URLS.items()
        for name in reversed(names)
        if variables.get(name, "").strip()
    }
    if _name(command) == "claude" and (url := _claude_base_url(variables)):
        found["anthropic_upstream"] = BaseUrl("ANTHROPIC_BASE_URL in Claude Code's settings.json", url)
    if _name(command) == "codex":
        provider, url = _codex_provider(variables)
        if url or (provider != "openai" and "upstream" not in found):
            found["upstream"] = BaseUrl(
                f"OPENAI_BASE_URL, or the base_url of Codex's provider {provider},", url or ""
            )
    return found


def pointed_at(
    base: str, command: Sequence[str], variables: Mapping[str, str]
) -> tuple[list[str], dict[str, str]]:
    """The command and its environment, for a base URL that ends in /v1. No file of the program's is touched."""
    command, variables = list(command), dict(variables)
    for names, added in BASE_URLS.values():
        variables |= dict.fromkeys(names, base.removesuffix(added))
    if any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in variables):
        direct = variables.get("no_proxy") or variables.get("NO_PROXY")
        if direct != "*":
            variables["no_proxy"] = variables["NO_PROXY"] = ",".join(
                filter(None, (direct, urlsplit(base).hostname))
            )
    if _name(command) == "claude":
        # With this it marks its titles, summaries and child agents, which are not the person's words.
        variables.setdefault("CLAUDE_CODE_GATEWAY_HINT_HEADERS", "1")
        if _claude_base_url(variables):
            command[1:1] = [
                "--settings",
                json.dumps({"env": {"ANTHROPIC_BASE_URL": base.removesuffix("/v1")}}),
            ]
    elif _name(command) == "codex":
        command[1:1] = [word for override in _codex_overrides(base, variables) for word in ("-c", override)]
    return command, variables


def _claude_base_url(variables: Mapping[str, str]) -> str | None:
    """The one in the user's settings, which wins over the environment's."""
    folder = Path(variables.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    with suppress(OSError, ValueError, LookupError, TypeError):
        return str(json.loads((folder / "settings.json").read_bytes())["env"]["ANTHROPIC_BASE_URL"])
    return None


def _codex_provider(variables: Mapping[str, str]) -> tuple[str, str | None]:
    """The name and the base URL of the provider in the user's configuration."""
    from memthru.policy.section import read_toml

    path = Path(variables.get("CODEX_HOME") or Path.home() / ".codex", "config.toml")
    config = read_toml(path) if path.is_file() else {}
    name = config.get("model_provider", "openai")
    if name == "openai":
        return name, config.get("openai_base_url")
    return name, config.get("model_providers", {}).get(name, {}).get("base_url")


def _codex_overrides(base: str, variables: Mapping[str, str]) -> list[str]:
    """Codex takes a base URL only as a provider's. The user's own provider keeps its key and headers."""
    name, url = _codex_provider(variables)
    if name != "openai" and url:
        return [f"model_providers.{name}.base_url={json.dumps(base)}"]
    key = next((one for one in ("CODEX_API_KEY", "OPENAI_API_KEY") if variables.get(one)), None)
    login = f'env_key="{key}"' if key else "requires_openai_auth=true"
    provider = f'{{name="memthru",base_url={json.dumps(base)},wire_api="responses",{login}}}'
    return ['model_provider="memthru"', f"model_providers.memthru={provider}"]


def run(command: Sequence[str], variables: Mapping[str, str]) -> int:
    """Run it on this terminal, pass signals on to it, and give its status as a shell would."""
    with subprocess.Popen(command, env=variables, close_fds=False) as program:

        def forward(number: int, _frame: FrameType | None) -> None:
            # The terminal has sent a key's signal to the program too, and an agent quits on a second Ctrl+C.
            if signal.Signals(number).name not in ("SIGINT", "SIGQUIT") or not _has_terminal():
                program.send_signal(number)

        numbers = [one for one in signal.Signals if one.name in ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP")]
        before = {number: signal.signal(number, forward) for number in numbers}
        try:
            status = program.wait()
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
    return status if status >= 0 else 128 - status


def _name(command: Sequence[str]) -> str:
    return Path(command[0]).stem.lower()


def _has_terminal() -> bool:
    if os.name == "nt":
        return True
    with suppress(OSError), Path("/dev/tty").open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
