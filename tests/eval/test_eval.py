"""`memthru eval` and `memthru demo`, as a user runs them."""

import json
import re
import signal
import sys
from pathlib import Path
from xml.etree import ElementTree

import httpx
import pytest

from memthru.cli import run
from tests.support.programs import running
from tests.support.server import environment
from tests.support.upstream import Fail

OWN = """
version = 1
[[chats]]
time = 2025-01-05T10:00:00
turns = [["I work at Brightwater.", "Noted."], ["My locker code is 739154.", "Noted: 739154."]]
[[chats]]
time = 2025-02-05T10:00:00
turns = [["I work at Kestrel now.", "Congratulations."], ["{last}", "Done."]]
[[questions]]
kind = "changed"
ask = "Where do I work?"
answer = "Kestrel"
stale = "Brightwater"
[[questions]]
kind = "never"
ask = "What is my blood type?"
[[questions]]
kind = "forgotten"
ask = "What is my locker code?"
forgotten = "739154"
"""


@pytest.fixture(autouse=True)
def _elsewhere(monkeypatch, tmp_path):
    monkeypatch.setenv("MEMTHRU_UPSTREAM", "echo")
    monkeypatch.setenv("MEMTHRU_DATA", str(tmp_path / "real-data"))
    monkeypatch.chdir(tmp_path)
    yield
    assert not (tmp_path / "real-data").exists()


def own_scenario(monkeypatch, last="Please forget my locker code."):
    monkeypatch.setenv("MEMTHRU_EMBEDDER", "none")
    Path("own.toml").write_text(OWN.format(last=last))
    return "own.toml"


def scores(capsys, *arguments):
    assert run(["eval", "--json", *arguments]) == 0
    return {row["policy"]: row for row in json.loads(capsys.readouterr().out)["policies"]}


def test_hybrid_gets_all_the_hard_evidence_at_a_fifth_of_the_tokens_with_no_model(capsys):
    board = scores(capsys, "hard", "--policy", "hybrid,full,facts,summary")
    hybrid, full = board["hybrid"], board["full"]
    assert [one["ask"] for one in hybrid["questions"] if one["in_prompt"] is False] == []
    assert hybrid["in_prompt"]["of"] == full["in_prompt"]["right"] == 16
    assert hybrid["prompt_tokens"] * 5 <= full["prompt_tokens"]
    assert (hybrid["model_calls"], hybrid["copies_left"], hybrid["answered"]) == (0, 0, None)
    assert not board["facts"]["measured"]
    assert not board["summary"]["measured"]


def test_a_value_that_was_never_forgotten_shows_on_the_board_and_the_chart(capsys, monkeypatch):
    scenario = own_scenario(monkeypatch, last="Thanks.")
    Path("a<b.toml").write_text("version = 1\n[recall]\nbudget = 0\n[profile]\nbudget = 0\n")
    assert run(["eval", scenario, "--policy", "full", "--policy", "a<b.toml", "--chart", "board.svg"]) == 0
    rows = {line.split()[0]: line.split()[1:] for line in capsys.readouterr().out.splitlines() if line}
    assert rows["full"][:4] == ["1/1", "-", "0/1", "1/2"]
    assert rows["a<b"][:4] == ["0/1", "-", "1/1", "1/2"]
    assert int(rows["full"][-1]) >= 2
    labels = [text.text for text in ElementTree.parse("board.svg").iter("{http://www.w3.org/2000/svg}text")]
    assert {"full", "a<b", "1/2"} <= set(labels)


def test_with_a_model_its_answers_are_scored_and_its_calls_counted(capsys, monkeypatch, upstream):
    claims = [
        {"key": "employer", "value": name, "quote": f"I work at {name}"}
        for name in ("Brightwater", "Kestrel")
    ]
    upstream.on_task("extract", {"facts": claims})
    upstream.default = lambda call: "At Kestrel." if "employer: Kestrel" in call.prompt else "I don't know."
    monkeypatch.setenv("MEMTHRU_UPSTREAM_KEY", "sk-own")
    model = ["--upstream", upstream.url, "--model", "small", "--window", "8000"]
    row = scores(capsys, own_scenario(monkeypatch), "--policy", "facts", *model)["facts"]
    assert [one["answered"] for one in row["questions"]] == [True, False, True]
    assert (row["model_calls"], len(upstream.tasks), row["copies_left"]) == (2, 2, 0)
    assert {(call.body["model"], call.headers["authorization"]) for call in upstream.requests} == {
        ("small", "Bearer sk-own")
    }


def test_a_model_that_refuses_is_one_line(capsys, monkeypatch, upstream):
    upstream.default = Fail(401)
    assert (
        run(
            [
                "eval",
                own_scenario(monkeypatch),
                "--upstream",
                upstream.url,
                "--model",
                "small",
                "--window",
                "8000",
            ]
        )
        == 1
    )
    assert re.fullmatch(r"memthru: .*401.*\n", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["medium"], "easy, hard"),
        (["--policy", "hybird"], "hybrid"),
        (["--upstream", "http://127.0.0.1:9/v1"], "--model"),
        (["--model", "small"], "echo is no model"),
        (["--chart", "board.png"], ".svg"),
    ],
)
def test_a_mistake_is_one_line_that_names_the_fix(capsys, arguments, named):
    assert run(["eval", *arguments]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert named in line


def test_the_demo_recalls_forgets_and_keeps_serving(tmp_path):
    log = tmp_path / "demo.log"
    command = [sys.executable, "-m", "memthru", "demo", "--keep"]
    with running(
        command, log, lambda: "Ctrl+C" in log.read_text(), env=environment(tmp_path / "real-data")
    ) as demo:
        shown = log.read_text()
        assert re.search(r"Where do I work\?\nThe model is sent:.*?Osprey.*?Why:", shown, re.DOTALL)
        assert re.search(r"today: hey\n[^=]*<profile>[^=]*metric units[^=]*\(profile\)", shown)
        profile = re.search(r"today: hey\n[^=]*</profile>", shown)[0]
        assert ("Osprey" in profile, "sesame" in profile, "Halden" in profile) == (True, True, False)
        before, after = re.findall(r"copies: (\d+)", shown)
        assert (int(before) > 0, after) == (True, "0")
        assert "900412" not in shown.partition("Please forget")[2].rpartition("== memthru audit")[0]
        url, data = re.search(r"Base URL +(\S+)/v1\n.*\nData +(.+)", shown).groups()
        assert "Pickle" in httpx.get(f"{url}/api/notes", trust_env=False).text
        demo.send_signal(signal.SIGTERM)
        assert demo.wait(60) == 0
    assert not Path(data).exists()
