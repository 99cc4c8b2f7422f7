"""`memthru wrap`, with real processes: a small program that reads its base URL as the SDKs do."""

import json
import os
import signal
import subprocess
import sys
import tomllib
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from memthru.cli.wrap import programs
from memthru.cli.wrap.rendezvous import Rendezvous
from tests.support.server import environment, serve_apart

CONVENTION = "In this repository we use pnpm, never npm."
# It prints its base URL, and then sends each line that it reads as a new chat and prints the reply.
AGENT = """
import json, os, sys, urllib.request
base = os.environ["OPENAI_BASE_URL"]
print(base, flush=True)
for line in sys.stdin:
    body = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": line.strip()}]}
    headers = {"content-type": "application/json", "authorization": "Bearer sk-made-up"}
    request = urllib.request.Request(base + "/chat/completions", json.dumps(body).encode(), headers)
    print(json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"], flush=True)
sys.exit(7)
"""
VARIABLES = [name for names, _ in programs.BASE_URLS.values() for name in names]


@pytest.fixture(autouse=True)
def no_base_urls(monkeypatch, tmp_path):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("MEMTHRU_ANTHROPIC_UPSTREAM", "echo")


@contextmanager
def agent(folder, variables, *options):
    folder.mkdir(parents=True, exist_ok=True)
    command = [
        sys.executable,
        "-P",
        "-m",
        "memthru",
        "wrap",
        *options,
        "--",
        sys.executable,
        "-I",
        "-c",
        AGENT,
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        command, cwd=folder, env=variables, text=True, start_new_session=True, **pipes
    ) as wrap:
        try:
            wrap.base = wrap.stdout.readline().strip()
            yield wrap
        finally:
            wrap.stdin.close()


def say(wrap, words):
    print(words, file=wrap.stdin, flush=True)
    return wrap.stdout.readline().strip()


def end(wrap):
    wrap.stdin.close()
    return wrap.wait()


def test_projects_share_a_server_that_stops_with_the_last_and_each_has_its_own_memory(tmp_path, upstream):
    data, shop = tmp_path / "data", tmp_path / "shop"
    (shop / ".git").mkdir(parents=True)
    (shop / "memthru.toml").write_text('upstream = "echo"\nwindow = "not read"')
    (shop / "json.py").write_text("raise SystemExit('the project was imported')")
    variables = environment(
        data, embedder="none", upstream_key="sk-of-another", anthropic_upstream="echo", port=None
    ) | {"OPENAI_BASE_URL": upstream.url}
    with agent(shop, variables) as first:
        assert say(first, CONVENTION) == "Noted."
        assert upstream.chats[0].headers["authorization"] == "Bearer sk-made-up"
        with agent(shop / "src", variables) as second, agent(tmp_path / "other/shop", variables) as other:
            assert (second.base, end(first)) == (first.base, 7)
            assert "memthru.toml is not read" in first.stderr.read()
            for wrap, knows in ((second, True), (other, False)):
                say(wrap, "Do we use pnpm or npm?")
                assert (CONVENTION in json.dumps(upstream.chats[-1].body)) is knows

            with agent(shop, variables | {"OPENAI_BASE_URL": ""}) as elsewhere:
                assert (elsewhere.base, end(elsewhere)) == ("", 1)
                assert "has another upstream" in elsewhere.stderr.read()

            os.killpg(other.pid, signal.SIGKILL)
            say(second, "My name is Ada and I maintain this shop.")
            second.terminate()
            assert second.wait() == 128 + signal.SIGTERM
    assert any("I maintain this shop" in json.dumps(task.body) for task in upstream.tasks)
    assert not Rendezvous(data).has_server()
    with pytest.raises(httpx.ConnectError):
        httpx.get(first.base + "/models", trust_env=False)
    assert {path.name for path in shop.iterdir()} == {".git", "memthru.toml", "json.py", "src"}


def test_a_server_that_is_running_is_used_and_left_running(memthru, tmp_path, monkeypatch):
    show = [sys.executable, "-c", "import os, sys; open('seen', 'w').write(os.environ['ANTHROPIC_BASE_URL'])"]
    with serve_apart(tmp_path / "data", embedder="none", anthropic_upstream="echo") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/u/someone/v1")
        ran = memthru("wrap", "--user", "ada l", "--with", "me, handbook", "--policy", "agent", *show)
        assert (ran.code, "keeps its own --policy" in ran.err) == (0, True)
        persona = programs.project(tmp_path)
        assert (tmp_path / "seen").read_text() == f"{server.url}/u/ada%20l/p/{persona}/with/me,handbook"
        assert f"--persona {persona}" in ran.err

        monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
        assert "ANTHROPIC_BASE_URL" in memthru("wrap", "--", *show).complaint
        assert httpx.get(f"{server.url}/healthz", trust_env=False).is_success


def test_mistakes_are_one_line_and_the_program_does_not_run(memthru, tmp_path, monkeypatch):
    touch = [sys.executable, "-c", "open('ran', 'w')"]
    missing = memthru("wrap", "--", "no-such-agent")
    assert (missing.code, missing.complaint) == (127, "memthru: no-such-agent: no such program")
    assert "nonesuch" in memthru("wrap", "--policy", "nonesuch", "--", *touch).complaint
    monkeypatch.setenv("OPENAI_BASE_URL", "localhost:11434")
    assert "OPENAI_BASE_URL must be a base URL" in memthru("wrap", "--", *touch).complaint
    assert not (tmp_path / "ran").exists()


def test_a_project_is_its_git_root_or_else_its_folder(tmp_path):
    for folder in ("My Shop/.git", "My Shop/src/deep", "old/My Shop", "notes/2026"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "My Shop/src")
    shop, *same = (programs.project(tmp_path / folder) for folder in ("My Shop", "My Shop/src/deep", "link"))
    assert (shop.rpartition("-")[0], same) == ("My-Shop", [shop, shop])
    assert programs.project(tmp_path / "old/My Shop") != shop
    assert programs.project(tmp_path / "notes/2026").startswith("2026-")


BASE = "http://127.0.0.1:8400/u/default/p/shop-1f3a9c/v1"


def test_claude_code_and_aider_get_their_variables_and_bypass_a_proxy():
    given = {"HTTPS_PROXY": "http://127.0.0.1:3128", "NO_PROXY": "intranet"}
    command, variables = programs.pointed_at(BASE, ["/opt/bin/claude", "-p", "hi"], given)
    assert command == ["/opt/bin/claude", "-p", "hi"]
    assert [variables[name] for name in VARIABLES] == [BASE, BASE, BASE[:-3], BASE[:-3]]
    assert (variables["no_proxy"], variables["CLAUDE_CODE_GATEWAY_HINT_HEADERS"]) == (
        "intranet,127.0.0.1",
        "1",
    )


@pytest.mark.parametrize(
    ("given", "login"),
    [({"OPENAI_API_KEY": "sk-made-up"}, {"env_key": "OPENAI_API_KEY"}), ({}, {"requires_openai_auth": True})],
)
def test_codex_gets_a_provider_on_its_command_line(given, login):
    command, _ = programs.pointed_at(BASE, ["codex", "exec", "hi"], given)
    assert (command[0], command[1:5:2], command[5:]) == ("codex", ["-c", "-c"], ["exec", "hi"])
    assert tomllib.loads("\n".join(command[2:5:2])) == {
        "model_provider": "memthru",
        "model_providers": {
            "memthru": {"name": "memthru", "base_url": BASE, "wire_api": "responses", **login}
        },
    }


def test_a_base_url_in_the_agents_own_configuration_becomes_the_upstream(tmp_path):
    for file, text in {
        ".claude/settings.json": '{"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:4000"}}',
        ".codex/config.toml": 'model_provider = "work"\n[model_providers.work]\nbase_url = "http://127.0.0.1:4001/v1"',
    }.items():
        (tmp_path / file).parent.mkdir()
        (tmp_path / file).write_text(text)
    given = {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}
    assert programs.base_urls(["claude"], given)["anthropic_upstream"].url == "http://127.0.0.1:4000"
    _, flag, settings = programs.pointed_at(BASE, ["claude"], given)[0]
    assert (flag, json.loads(settings)) == ("--settings", {"env": {"ANTHROPIC_BASE_URL": BASE[:-3]}})
    assert programs.base_urls(["codex"], {})["upstream"].url == "http://127.0.0.1:4001/v1"
    assert programs.pointed_at(BASE, ["codex"], {})[0] == [
        "codex",
        "-c",
        f'model_providers.work.base_url="{BASE}"',
    ]
    assert programs.base_urls(["aider"], {}) == {}


def test_codex_on_a_local_model_is_not_sent_to_another_provider(memthru, tmp_path, monkeypatch):
    (tmp_path / "codex").symlink_to(sys.executable)
    (tmp_path / "config.toml").write_text('model_provider = "ollama"')
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    assert "Codex's provider ollama" in memthru("wrap", "--", tmp_path / "codex").complaint
