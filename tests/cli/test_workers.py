"""`memthru serve --workers` and `--role`: several processes on one store."""

import re
import signal
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import psutil
import pytest

from tests.cli.test_serve import refuses_connections
from tests.support.programs import eventually
from tests.support.server import serve, serve_apart
from tests.support.upstream import Say

PEANUTS = {
    "facts": [{"subject": "user", "key": "allergy", "value": "peanuts", "quote": "allergic to peanuts"}]
}


def workers_of(server):
    found = []
    for child in psutil.Process(server.process.pid).children():
        with suppress(psutil.Error):
            found += [child] * ("--multiprocessing-fork" in child.cmdline())
    return found


@contextmanager
def paused(server, worker):
    """New connections then go to the other worker. It is paused while it holds neither the database nor a job."""

    def pause():
        with closing(sqlite3.connect(server.data / "memthru.db", timeout=30, isolation_level=None)) as conn:
            conn.execute("BEGIN IMMEDIATE")
            if not conn.execute("SELECT 1 FROM jobs WHERE lease IS NOT NULL").fetchone():
                worker.suspend()
                return eventually(lambda: worker.status() == psutil.STATUS_STOPPED, "the worker to pause")
        return False

    try:
        yield eventually(pause, "a moment with no job")
    finally:
        worker.resume()


def is_gone(worker):
    with suppress(psutil.NoSuchProcess):
        return worker.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def settings(tmp_path, upstream):
    (tmp_path / "patient.toml").write_text("version = 1\n[facts]\nquiet_seconds = 3600\n")
    return {"upstream": upstream.url, "embedder": "none", "policy": tmp_path / "patient.toml", "workers": 2}


def test_two_workers_are_one_server_and_outlive_each_other_but_not_their_supervisor(
    tmp_path, upstream, settings, memthru
):
    upstream.on_task("extract", PEANUTS)
    with serve_apart(tmp_path / "data", **settings) as server:
        first, second = workers_of(server)
        with paused(server, second):
            server.person("ada").send("I am allergic to peanuts, and my locker code is 739154.")
        with paused(server, first):
            ada = server.person("ada")
            eventually(lambda: not ada.call("GET", "/api/status")["jobs"]["waiting"], "the client's key")
            ada.flush()
            assert upstream.tasks[0].headers["authorization"] == "Bearer sk-test"
            assert ada.texts(kind="fact") == ["allergy: peanuts"]
            assert ada.send("What is my locker code?").injected
            ada.call("POST", "/api/forget", {"value": "739154"})
        with paused(server, second):
            ada = server.person("ada")
            ada.send("Which locker code did I have?")
            assert "739154" not in str(upstream.chats[-1].texts)
            eventually(
                lambda: "memthru_added_delay_seconds_count 3.0" in ada.api.get("/metrics").text, "3 chats"
            )
        assert "already serving" in memthru("serve", "--port", 0).complaint

        first.kill()
        eventually(lambda: len({*workers_of(server)} - {first}) == 2, "another worker")
        with paused(server, second):
            ada = server.person("ada")
            assert ada.send("Am I allergic to anything?").injected
            counted = re.compile(r"(?s)(?=.*delay_seconds_count 4.0)(?=.*memthru_process_open_fds)")
            eventually(lambda: counted.match(ada.api.get("/metrics").text), "the dead worker's counts")
        left = workers_of(server)
    eventually(lambda: all(map(is_gone, left)), "the workers of a killed supervisor")
    assert "sk-test" not in server.log.read_text()


def test_one_ctrl_c_to_every_process_lets_a_stream_finish(tmp_path, upstream, settings, memthru):
    go_on = threading.Event()
    upstream.script(Say("One two three four five.", stall=go_on, stall_after=2))
    with serve_apart(tmp_path / "data", **settings) as server, ThreadPoolExecutor() as pool:
        answer = pool.submit(server.person("ada").send, "Count to five.", stream=True)
        upstream.wait_for(lambda: upstream.chats and upstream.chats[0].written)
        for process in (*workers_of(server), server.process):
            process.send_signal(signal.SIGINT)
        eventually(lambda: len(workers_of(server)) == 1, "the idle worker to end")
        eventually(lambda: refuses_connections(server.url), "the port to close")
        go_on.set()
        assert answer.result(30).text == "One two three four five."
        assert server.process.wait(30) == 0
    assert "Traceback" not in server.log.read_text()
    assert "One two three four five." in memthru("notes", "list", "--user", "ada").out


def test_jobs_run_apart_but_for_those_that_need_a_clients_key(tmp_path, upstream, database_url):
    upstream.on_task("extract", PEANUTS)
    (tmp_path / "eager.toml").write_text("version = 1\n[facts]\nquiet_seconds = 0.05\n")
    settings = {"upstream": upstream.url, "embedder": "none", "policy": str(tmp_path / "eager.toml")}
    settings |= {"database_url": database_url}
    with serve(tmp_path / "data", role="requests", **settings) as front:
        ada = front.person()

        def jobs():
            return sum(ada.call("GET", "/api/status")["jobs"].values())

        ada.send("I am allergic to peanuts")
        eventually(lambda: ada.notes(kind="fact") and jobs() == 1, "the extraction alone")
        with serve(tmp_path / "data", role="jobs", **settings) as behind:
            eventually(lambda: not jobs(), "the other job")
            asked = {
                path: behind.person().api.get(path).status_code for path in ("/readyz", "/api/notes", "/ui")
            }
            assert asked == {"/readyz": 200, "/api/notes": 404, "/ui": 404}


def test_a_jobs_process_neither_holds_the_folder_nor_is_found_in_it(tmp_path):
    with serve_apart(tmp_path / "data", embedder="none", role="jobs") as jobs:
        assert "memthru_queue_jobs" in jobs.person().api.get("/metrics").text
        assert not {"serve.lock", "address.json"} & {path.name for path in (tmp_path / "data").iterdir()}
