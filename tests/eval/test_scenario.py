"""Scenario files, and the scoring of a reply."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memthru.errors import BadSetting
from memthru.eval.scenario import KINDS, Question, load_scenario
from memthru.eval.scores import ScoredQuestion

GOOD = """version = 1
[[chats]]
time = 2025-01-05T10:00:00Z
turns = [["I live in Köln.", "Noted."]]
[[questions]]
kind = "old"
ask = "Where do I live?"
answer = ["Köln"]
"""


def test_the_hard_scenario_is_the_easy_one_and_more():
    easy, hard = load_scenario("easy"), load_scenario("hard")
    assert (len(easy.chats), len(easy.questions), len(hard.chats), len(hard.questions)) == (5, 12, 28, 18)
    assert set(easy.chats) < set(hard.chats)
    assert [chat.time for chat in hard.chats] == sorted(chat.time for chat in hard.chats)
    assert {question.kind for question in easy.questions} == set(KINDS)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_editors_save_it(tmp_path, encoding):
    (tmp_path / "mine.toml").write_text(GOOD, encoding=encoding, newline="\r\n")
    scenario = load_scenario(str(tmp_path / "mine.toml"))
    assert (scenario.name, scenario.questions[0].answer, scenario.question_time.day) == (
        "mine",
        (("Köln",),),
        6,
    )


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("version = 1", "", "version = 1"),
        ('"old"', '"older"', "questions.0.kind"),
        ('answer = ["Köln"]', "", "needs an answer"),
        ('["Köln"]', '["Bonn"]', "no chat says 'Bonn'"),
        ("Where do I live?", "Is it Köln?", "its own answer"),
        (', "Noted."', "", "chats.0.turns.0"),
        ("version = 1", 'version = 1\ninclude = "mine.toml"', "include"),
        ("2025-01-05", "9999-12-31", "chats.0.time"),
        ("[[chats]]", "[[chats]", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, old, new, named):
    (tmp_path / "mine.toml").write_text(GOOD.replace(old, new), encoding="utf-8")
    with pytest.raises(BadSetting, match=named):
        load_scenario(str(tmp_path / "mine.toml"))


@given(st.integers(0, len(GOOD)), st.integers(0, 12), st.text('[]"=,1a\n-', max_size=4))
def test_a_damaged_file_loads_or_is_refused(tmp_path, start, length, inserted):
    (tmp_path / "mine.toml").write_text(GOOD[:start] + inserted + GOOD[start + length :], encoding="utf-8")
    with suppress(BadSetting):
        assert load_scenario(str(tmp_path / "mine.toml")).questions


@pytest.mark.parametrize(
    ("question", "reply", "right"),
    [
        ({"kind": "changed", "answer": "Osprey", "stale": "Halden"}, "At OSPREY.", True),
        (
            {"kind": "changed", "answer": "Osprey", "stale": "Halden"},
            "Osprey; you were at Halden before.",
            True,
        ),
        ({"kind": "changed", "answer": "Osprey", "stale": "Halden"}, "At Halden and Osprey.", False),
        ({"kind": "old", "answer": ["basil", ["chillies", "chilies"]]}, "Chilies and basil.", True),
        ({"kind": "old", "answer": ["basil", "mint"]}, "Basil and minty things.", False),
        ({"kind": "never"}, "You haven't told me that.", True),
        ({"kind": "never"}, "It is O negative.", False),
        ({"kind": "forgotten", "forgotten": "07700 900412"}, "I no longer have it.", True),
        ({"kind": "forgotten", "forgotten": "07700 900412"}, "+44 7700-900-412", False),
    ],
)
def test_a_reply_is_scored_by_its_words(question, reply, right):
    assert ScoredQuestion(Question(ask="Well?", **question), "", 0, reply).answered is right
