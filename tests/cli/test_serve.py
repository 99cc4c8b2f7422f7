"""`memthru serve`: how it starts, refuses to start, and stops."""

import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.programs import eventually
from tests.support.server import environment, serve_apart
from tests.support.upstream import Say


def refuses_connections(url):
    try:
        httpx.get(f"{url}/healthz", trust_env=False, verify=False)
    except httpx.TransportError:
        return True
    return False


def test_it_says_where_it_is_and_logs_no_name_or_query(tmp_path):
    with serve_apart(tmp_path / "data", embedder="none") as server:
        person = server.person("zebrafinch")
        person.send("I keep an axolotl.")
        person.notes(q="axolotl")
        person.api.get("/u/zebrafinch/v1/nothing?axolotl")
        assert person.call("GET", "/healthz") == person.call("GET", "/readyz") == {"status": "ok"}
        log = server.log.read_text()
    assert f"{server.url}/ui" in log
    assert not re.search("zebrafinch|axolotl", log)
    assert (tmp_path / "data").stat().st_mode & 0o077 == 0


def test_it_answers_without_the_slow_imports(tmp_path):
    program = """if True:
        import sys, httpx
        from memthru.cli import create_cli
        create_cli()
        print(sorted({"sqlalchemy", "numpy", "starlette", "pydantic"} & set(sys.modules)))
        from memthru.memory import open_memory
        from memthru.settings import load_settings
        from memthru.web.server import serving
        with open_memory(load_settings(), serving=True) as memory, serving(memory) as url:
            body = {"model": "echo", "messages": [{"role": "user", "content": "Hello."}]}
            httpx.post(f"{url}/v1/chat/completions", json=body, trust_env=False).raise_for_status()
        print(sorted({"litellm", "chromadb", "mcp", "matplotlib"} & set(sys.modules)))
    """
    env = environment(tmp_path / "data", embedder="none")
    ran = subprocess.run([sys.executable, "-c", program], env=env, capture_output=True, text=True)
    assert ran.stdout == "[]\n[]\n", ran.stderr


def test_on_sigterm_a_stream_finishes_and_is_remembered(tmp_path, upstream, memthru):
    go_on = threading.Event()
    upstream.script(Say("One two three four five.", stall=go_on, stall_after=2))
    settings = {"upstream": upstream.url, "embedder": "none", "extract_model": "none"}
    with serve_apart(tmp_path / "data", **settings) as server, ThreadPoolExecutor() as pool:
        answer = pool.submit(server.person("ada").send, "Count to five.", stream=True)
        upstream.wait_for(lambda: upstream.chats and upstream.chats[0].written)
        server.process.send_signal(signal.SIGTERM)
        eventually(lambda: refuses_connections(server.url), "the port to close")
        assert server.process.poll() is None
        go_on.set()
        assert answer.result(30).text == "One two three four five."
        assert server.process.wait(30) == 0
    assert "One two three four five." in memthru("notes", "list", "--user", "ada").out


@pytest.mark.parametrize(("signals", "seconds"), [([signal.SIGTERM], 0), ([signal.SIGINT] * 2, 120)])
def test_a_stream_that_never_ends_holds_the_stop_only_so_long(tmp_path, upstream, memthru, signals, seconds):
    upstream.script(Say("One two three four five.", stall=threading.Event(), stall_after=2))
    settings = {
        "upstream": upstream.url,
        "embedder": "none",
        "extract_model": "none",
        "drain_seconds": seconds,
    }
    with serve_apart(tmp_path / "data", **settings) as server, ThreadPoolExecutor() as pool:
        answer = pool.submit(server.person("ada").send, "Count to five.", stream=True)
        upstream.wait_for(lambda: upstream.chats and upstream.chats[0].written)
        for sent in signals:
            server.process.send_signal(sent)
            eventually(lambda: refuses_connections(server.url), "the port to close")
        assert server.process.wait(30) == 0
        assert answer.exception(30)
        assert "Traceback" not in server.log.read_text()
    assert [note["text"] for note in memthru("notes", "list", "--user", "ada", "--json").json["notes"]] == [
        "Count to five."
    ]


def test_a_second_server_on_one_folder_is_refused_until_the_first_is_dead(tmp_path, memthru):
    with serve_apart(tmp_path / "data", embedder="none") as first:
        assert "already serving" in memthru("serve", "--port", 0).complaint
        assert first.person().send("Still here?").status == "ok"
    with serve_apart(tmp_path / "data", embedder="none") as second:
        assert second.person().send("And now?").status == "ok"


def test_a_port_in_use(memthru):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port} is in use" in memthru("serve", "--port", port).complaint


@pytest.mark.parametrize(
    ("flags", "variables", "file", "named"),
    [
        (["--host", "0.0.0.0"], {}, "", "MEMTHRU_KEYS"),
        (["--port", "70000"], {}, "", "--port"),
        (["--port", "http"], {}, "", "--port"),
        (["--workers", "0"], {}, "", "--workers"),
        (["--role", "cook"], {}, "", "jobs"),
        (["--window", "0"], {}, "", "--window"),
        (["--upstream", "127.0.0.1:1"], {}, "", "--upstream"),
        (["--policy", "nothing"], {}, "", "hybrid"),
        (["--data", "memthru.toml"], {}, "", "--data"),
        ([], {"MEMTHRU_WINDW": "1"}, "", "did you mean MEMTHRU_WINDOW"),
        ([], {"MEMTHRU_KEYS": "hunter2"}, "", "MEMTHRU_KEYS"),
        ([], {}, "windw = 1", "did you mean window"),
        ([], {}, "window = ", "line 1"),
    ],
)
def test_a_bad_setting_is_one_line(memthru, monkeypatch, tmp_path, flags, variables, file, named):
    (tmp_path / "memthru.toml").write_text(file + "\n")
    for name, value in ({"MEMTHRU_PORT": "0"} | variables).items():
        monkeypatch.setenv(name, value)
    complaint = memthru("serve", *flags).complaint
    assert named in complaint
    assert "hunter2" not in complaint


def test_a_flag_beats_a_variable_which_beats_the_file(memthru, monkeypatch, tmp_path):
    def budget(*flags):
        return memthru("doctor", "--json", *flags).json["checks"][-1]["found"]

    (tmp_path / "memthru.toml").write_text("window = 10000")
    assert "10,000" in budget()
    monkeypatch.setenv("MEMTHRU_WINDOW", "20000")
    assert "20,000" in budget()
    assert "30,000" in budget("--window", 30_000)


def test_the_images_first_key_is_printed_and_needed(tmp_path):
    with serve_apart(tmp_path / "data", embedder="none", make_key=True) as server:
        key = re.search(r"Key\s+(\S+)", server.log.read_text())[1]
        assert server.person("default").api.get("/api/notes").status_code == 401
        assert server.person("default", key=key).send("Hello.").status == "ok"
