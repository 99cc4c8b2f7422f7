import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
import yaml

from memthru.settings import load_settings
from memthru.upstream import Upstreams
from tests.support.needs import need
from tests.support.programs import ROOT, answers, free_port, running
from tests.support.server import Person, environment, serve

EXAMPLES = ROOT / "examples"


def run(command, person):
    variables = {"OPENAI_BASE_URL": f"{person.api.base_url}/u/{person.user}/v1", "OPENAI_API_KEY": "sk-test"}
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=150)
    assert done.returncode == 0, done.stderr
    return done.stdout


def recalled(upstream):
    first, second = upstream.chats
    return "Miso" in second.prompt and len(first.messages) == len(second.messages)


@pytest.mark.parametrize("name", ["openai_sdk.py", "langchain_chat.py", "agents_sdk.py"])
def test_a_python_example_recalls_in_its_second_chat(proxy, upstream, name):
    person = proxy.person("ada" if name == "langchain_chat.py" else None)
    assert "Noted." in run([sys.executable, EXAMPLES / name], person)
    assert recalled(upstream)


@pytest.mark.parametrize("name", ["openai.js", "vercel.js"])
def test_a_node_example_recalls_in_its_second_chat(node, person, upstream, name):
    assert "Noted." in run([node, EXAMPLES / "node" / name], person)
    assert recalled(upstream)


def test_the_support_bot_gives_each_user_the_handbook_and_only_their_own_notes(tmp_path, upstream):
    with serve(tmp_path, upstream=upstream.url, keys="shop:shop-key", extract_model="none") as server:
        variables = os.environ | {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": "shop-key"}
        command = [sys.executable, EXAMPLES / "support_bot/bot.py"]
        done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=150)
    assert done.returncode == 0, done.stderr
    ada, bo = (chat.prompt for chat in upstream.chats)
    assert all(words in ada for words in ("two-year warranty", "leaks at the spout", "Waited long"))
    assert ("45 days" in bo, "spout" in bo, "Waited" in bo) == (True, False, False)
    assert "Ticket 7: ['My blue kettle, order 58211, leaks at the spout.']" in done.stdout
    assert "Requests: {'ada': 1, 'bo': 1}\nUsers: ['ada']" in done.stdout


def test_each_of_mem0s_calls_has_its_counterpart(tmp_path):
    with serve(tmp_path, keys="shop:shop-key", embedder="none") as server:
        variables = os.environ | {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": "shop-key"}
        command = [sys.executable, EXAMPLES / "support_bot/from_mem0.py"]
        printed = subprocess.check_output(command, env=variables, text=True, timeout=150)
    assert printed.splitlines() == [
        "search: ['My kettle whistles all night.']",
        "get: Prefers the phone.",
        "history: ['Leeds']",
        "get_all: ['city: York', 'My kettle whistles all night.']",
        "left: []",
    ]


def test_curl_shows_the_debug_header(person):
    need(shutil.which("curl"), "curl")
    assert re.search(
        r"(?im)^x-memory-debug: \[.*My cat is called Miso", run([EXAMPLES / "debug_header.sh"], person)
    )


def test_the_ollama_example_keeps_the_prompt_inside_the_window(tmp_path, upstream):
    port, variables = free_port(), environment(tmp_path / "data", embedder="none", extract_model="none")
    variables |= {
        "OLLAMA_URL": upstream.origin,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    variables.pop("OLLAMA_CONTEXT_LENGTH", None)
    url = f"http://127.0.0.1:{port}"
    with running(
        [EXAMPLES / "ollama.sh", "--port", port],
        tmp_path / "log",
        lambda: answers(f"{url}/healthz"),
        env=variables,
    ):
        history = [
            {"role": ("user", "assistant")[n % 2], "content": f"Line {n}. " + "word " * 200}
            for n in range(41)
        ]
        tokens = Person(url, "ada").send(history, model="gemma3").tokens
    assert tokens["sent"] < 4096 < tokens["client"]


def test_the_routes_example_sends_each_model_where_it_says(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    monkeypatch.setenv("MISTRAL_API_KEY", "dummy")
    route = Upstreams(load_settings(EXAMPLES / "routes.toml")).route
    assert (route("coder").upstream, route("coder").policy, route("coder").has_key) == (
        "litellm",
        "agent",
        True,
    )
    assert (route("gemma3").window, route("mistral-small").drop) == (8192, ("user", "metadata"))
    assert route("incognito").mode == "off"


def test_the_container_examples_settings_let_the_app_in_and_keep_its_users_apart(tmp_path, upstream):
    """No engine runs here: memthru gets the file's settings, and is called as the app's container would call it."""
    given = {"APP_KEY": "an-app-key-0123456789", "UPSTREAM": upstream.url, "UPSTREAM_KEY": "sk-test"}
    text = re.sub(
        r"\$\{(\w+)[^}]*\}", lambda found: given[found[1]], (EXAMPLES / "container/compose.yaml").read_text()
    )
    ours, app = (yaml.safe_load(text)["services"][name]["environment"] for name in ("memthru", "app"))
    settings = {name.removeprefix("MEMTHRU_").lower(): value for name, value in ours.items()}
    address = urlsplit(app["OPENAI_API_BASE_URL"])
    with serve(tmp_path, embedder="none", extract_model="none", **settings) as server:
        for user, words in [
            ("u1", "My cat is called Miso."),
            ("u2", "What is my cat called?"),
            ("u1", "What is my cat called?"),
        ]:
            headers = {
                "Host": address.netloc,
                "Authorization": f"Bearer {app['OPENAI_API_KEY']}",
                "X-OpenWebUI-User-Id": user,
            }
            body = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": words}]}
            httpx.post(
                f"{server.url}{address.path}/chat/completions", json=body, headers=headers, trust_env=False
            ).raise_for_status()
    assert ["Miso" in chat.prompt for chat in upstream.chats] == [True, False, True]
    assert upstream.chats[0].headers["authorization"] == "Bearer sk-test"
