"""`memthru forget`, `audit`, `scrub` and `review`."""

import json

import pytest

from memthru.cli import run
from memthru.memory import open_memory
from tests.support.server import environment, settings_for


@pytest.fixture
def ada(tmp_path, life_in, monkeypatch):
    for name, value in environment(tmp_path, embedder="none").items():
        monkeypatch.setenv(name, value)
    with open_memory(settings_for(tmp_path, embedder="none")) as memory:
        yield life_in(memory).other(user="ada")


def test_audit_shows_where_a_value_is_and_then_that_it_is_nowhere(ada, capsys):
    note = ada.say("My locker code is 739154.")
    assert run(["audit", "739 154", "--check"]) == 1
    shown = capsys.readouterr().out
    assert all(
        part in shown for part in ("default/ada/default", note.id, "notes.text", "memthru.db", "1 copy")
    )

    assert run(["forget", "--about", "my locker code", "--user", "ada", "--dry-run"]) == 0
    assert "Would erase" in capsys.readouterr().out
    assert (
        run(["forget", "739154", "--user", "ada"])
        == run(["audit", "739154", "--check"])
        == run(["scrub"])
        == 0
    )
    shown = capsys.readouterr().out
    assert all(
        part in shown
        for part in ("messages 1", "Copies remaining: 0", "provider's logs", "0 copies", "Reclaimed")
    )
    assert "739154" not in shown


def test_a_held_forget_names_the_command_that_approves_it(ada, capsys):
    ada.say("The divorce was hard.")
    assert run(["forget", "--about", "what I said about my divorce", "--user", "ada"]) == 0
    approving = capsys.readouterr().out.split("`")[1].split()[1:]
    assert run(["review", "--user", "ada"]) == 0
    assert "The divorce was hard." in capsys.readouterr().out
    assert run([*approving, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["erased"]["messages"] == 1
    assert ada.stored() == []


def test_a_forget_in_the_wrong_space_says_where_it_looked(ada, capsys):
    ada.say("My locker code is 739154.")
    assert run(["forget", "739154"]) == 0
    assert "Nothing in the space default/default/default matches" in capsys.readouterr().out


@pytest.mark.parametrize(
    "arguments",
    [["forget"], ["forget", ""], ["forget", "tea", "--everything"], ["forget", "--everything"], ["audit", " "],
     ["forget", "--id", "n_none"], ["review", "approve"], ["review", "reject", "r_none"]],
)  # fmt: skip
def test_a_mistake_is_one_line_and_erases_nothing(ada, capsys, arguments):
    default = ada.other(user="default")
    default.say("I like tea.")
    assert run(arguments) != 0
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert default.texts() == ["I like tea."]


def test_a_mistyped_folder_is_no_clean_audit(ada, tmp_path, capsys):
    assert run(["audit", "739154", "--data", str(tmp_path / "typo")]) != 0
    assert "holds no memthru.db" in capsys.readouterr().err


def test_a_preview_is_confirmed_and_the_forget_is_listed_and_lifted(ada, capsys):
    def answer(*arguments):
        assert run([*arguments, "--user", "ada", "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    ada.say("My locker code is 739154.")
    made = answer("forget", "739154", "--preview", answer("forget", "739154", "--dry-run")["preview"])["id"]
    assert run(["forget", "--list", "--user", "ada"]) == 0
    assert made in capsys.readouterr().out
    assert answer("forget", "--lift", made)["lifted_at"]
    assert ada.guard.empty
    assert [answer(command)["paused"] for command in ("pause", "resume")] == [True, False]
