"""The chat commands, the boundaries of a conversation, and the summary's place in the prompt."""

import pytest

from tests.support.conversations import extends, filler
from tests.support.server import serve
from tests.support.upstream import ScriptedUpstream

POLICIES = {
    "daily": '[window]\nboundary = "daily"',
    "idle": '[window]\nboundary = "idle"\nidle_minutes = 30',
    "plain": "commands = false",
}


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("policies")
    for name, text in POLICIES.items():
        (folder / f"{name}.toml").write_text(f"version = 1\n{text}")
    data = tmp_path_factory.mktemp("data")
    with (
        ScriptedUpstream() as upstream,
        serve(data, upstream=upstream.url, embedder="none", policy_dir=folder) as proxy,
    ):
        yield proxy, upstream


@pytest.fixture
def upstream(pair):
    pair[1].reset()
    return pair[1]


@pytest.fixture
def person(pair, upstream):
    return pair[0].person()


@pytest.mark.parametrize("stream", [False, True])
def test_commands_are_answered_by_memthru_and_left_out_when_resent(person, upstream, stream):
    chat = person.chat(stream=stream)
    assert "Nothing is remembered" in chat.say("/memory").text
    assert "no reply" in chat.say("/why").text
    chat.say("/remember The spare key is under the blue pot")
    chat.redo()
    chat.say("/pin I am allergic to peanuts")
    listing = chat.say("/memory").text
    assert upstream.chats == [] and "blue pot" in listing and "peanuts" in listing
    assert [(note["source"], note["pinned"]) for note in person.notes()] == [
        ("written", False),
        ("written", True),
    ]

    chat.say("Where is the spare key?")
    [question] = upstream.chats[-1].texts
    assert "peanuts" in question and "blue pot" in question
    assert "blue pot" in chat.say("/why").text


@pytest.mark.parametrize(
    "text", ["/remember this\nand that", "please /new", "/new chapter", "/newest", "/etc/hosts"]
)
def test_what_only_looks_like_a_command_goes_to_the_model(person, upstream, text):
    person.send(text)

    assert upstream.chats[-1].prompt.endswith(text)


def test_a_policy_can_turn_commands_off_and_read_stores_nothing(person, upstream):
    assert person.send("/memory", policy="plain").text == "Noted."
    assert "Nothing was saved" in person.send("/remember tea at four", mode="read").text
    assert "as in" in person.send("/pin").text
    assert "tea at four" not in person.texts()


def test_forget_erases_and_the_resent_history_is_scrubbed(person, upstream):
    chat = person.chat()
    chat.say("My locker code is 739154.")
    chat.say("/forget 739154")
    chat.say("What is my locker code?")

    assert "739154" not in upstream.chats[-1].prompt + "".join(person.texts())
    assert "My locker code is [forgotten]." in upstream.chats[-1].prompt


def test_new_takes_the_past_out_of_the_prompt_and_leaves_it_in_memory(person, upstream):
    chat = person.chat("Be kind.")
    chat.say("The spare key is under the blue pot.")
    chat.say("/new")
    chat.say("good morning")
    assert upstream.chats[-1].texts == ["Be kind.", "good morning"]

    chat.say("Where is the spare key?")
    assert extends(upstream.chats[-1].messages, upstream.chats[-2].messages)
    assert "blue pot" in upstream.chats[-1].texts[-1]


@pytest.mark.parametrize(
    ("policy", "times", "forwarded"),
    [
        ("hybrid", ["01T09:00", "20T09:00", "28T09:00"], [1, 3, 5]),
        ("daily", ["01T23:00", "02T03:59", "02T04:01", "02T23:00"], [1, 3, 1, 3]),
        ("idle", ["01T09:00", "01T09:29", "01T10:00", "01T10:10"], [1, 3, 1, 3]),
    ],
)
def test_a_boundary_starts_the_prompt_afresh(person, upstream, policy, times, forwarded):
    chat = person.chat(policy=policy, timezone="Asia/Tokyo")
    for number, time in enumerate(times):
        chat.say(f"word{number}", time=f"2026-03-{time}:00")

    assert [len(request.messages) for request in upstream.chats] == forwarded
    assert len(person.notes(kind="message")) == 2 * len(times)


def test_compact_puts_a_summary_in_place_of_the_history(person, upstream):
    upstream.on_task("summarise", "They chose the blue tiles.")
    chat = person.chat("Be kind.")
    for number in range(3):
        chat.say(filler(number, 30))

    assert "blue tiles" in chat.say("/compact").text
    chat.say("good morning")
    system, turn = upstream.chats[-1].texts
    assert "blue tiles" in system and turn == "good morning"


def test_a_summary_that_is_ready_waits_for_the_cut(person, upstream):
    upstream.on_task("summarise", "They chose the blue tiles.")
    chat = person.chat("Be kind.", budget=1000, recall_budget=0)
    while not chat.say(filler(len(chat.messages), 60)).tokens["trimmed"]:
        assert upstream.chats[-1].texts[0] == "Be kind."
        person.flush()

    assert "blue tiles" in upstream.chats[-1].texts[0]
    assert chat.say("thanks").tokens["sent"] <= 1000
    assert extends(upstream.chats[-1].messages, upstream.chats[-2].messages)
