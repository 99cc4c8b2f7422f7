"""The running summary, through the real proxy, with a scripted summariser."""

import re
import threading

import pytest

from memthru import tokens
from tests.support.server import serve
from tests.support.upstream import Say

CAP = 160
PATIENT = f"version = 1\n[facts]\nextract = false\n[summary]\nquiet_seconds = 3600\nbudget = {CAP}\n"


@pytest.fixture(scope="module")
def proxy(shared_upstream, tmp_path_factory):
    folder = tmp_path_factory.mktemp("summaries")
    (folder / "one-chat.toml").write_text(PATIENT + "[recall]\nbudget = 0\n")
    (folder / "all-chats.toml").write_text(PATIENT + 'scope = "space"\n[recall]\nbudget = 0\n')
    settings = {
        "upstream": shared_upstream.url,
        "embedder": "none",
        "policy": "one-chat",
        "policy_dir": folder,
    }
    with serve(folder / "data", **settings) as server:
        yield server


def recite(call):
    """A summariser that ignores the length it is given."""
    return "SUMMARY. " + " ".join(re.findall(r"<user[^>]*>\n([^.\n]*\.)", call.texts[-1]))


@pytest.fixture(autouse=True)
def summariser(upstream):
    upstream.on_task("summarise", recite)


def test_a_summary_is_prepared_as_the_window_fills_and_shown_from_the_cut(person, upstream):
    chat = person.chat(budget=1000)
    for turn in range(40):
        answer = chat.say(f"Step {turn} is done. " + "Some more words about it follow here. " * 5)
        if answer.tokens["trimmed"]:
            break
        assert "SUMMARY" not in upstream.chats[-1].prompt
        person.flush()
        assert upstream.tasks or answer.tokens["sent"] < 550
        assert not upstream.tasks or answer.tokens["sent"] > 450
    assert "SUMMARY. Step 0 is done." in upstream.chats[-1].texts[0]
    assert len(upstream.tasks) <= 4


def test_compact_summarises_at_once(person, upstream):
    chat = person.chat()
    for text in ("Always answer in French.", "We chose Postgres.", "/compact", "What next?"):
        chat.say(text)
    assert "Always answer in French. We chose Postgres." in upstream.chats[-1].texts[0]


def test_many_chats_stay_in_the_cap_in_dated_segments_made_from_their_own_words(person, upstream):
    for day in range(1, 25):
        person.send(
            f"On day {day} I finished chapter number {day} of the long book.",
            policy="all-chats",
            time=f"2025-03-{day:02}T09:00:00Z",
        )
        person.flush()
        segments = person.notes(kind="summary")
        assert sum(tokens.count(segment["text"]) for segment in segments) <= CAP
        assert f"On day {day} " in segments[-1]["text"]
    assert not any("SUMMARY" in call.prompt for call in upstream.tasks)
    assert {segment["source"] for segment in segments} == {"inferred"}

    person.send("Where was I?", policy="all-chats", mode="read")
    assert re.search(
        r"2025-03-01 to 2025-03-\d\d\n.*\n2025-03-24\n.*On day 24 ", upstream.chats[-1].texts[0], re.DOTALL
    )


def test_a_long_history_takes_few_calls_that_each_fit_4k_and_keep_its_instructions(person, upstream):
    lines = [f"Entry {n} is here. " + "it goes on and on for a while, " * 10 for n in range(600)]
    lines[100] = "From now on, always use metric units."
    person.load(lines)
    person.send("That was all of it.", policy="all-chats")
    person.flush()
    assert len(upstream.tasks) <= 8
    assert all(tokens.count(call.prompt) + call.body["max_tokens"] < 4096 for call in upstream.tasks)
    assert any("metric units" in call.prompt for call in upstream.tasks)
    assert person.texts(kind="summary")[-1].endswith("That was all of it.")


def test_after_a_forget_the_summary_is_made_again_without_the_value(person, upstream):
    chat = person.chat(policy="all-chats")
    chat.say("My locker code is 739154.")
    chat.say("My boat is green.")
    person.flush()
    assert "739154" in person.texts(kind="summary")[0]
    upstream.on_task("summarise", lambda call: recite(call) + " It was 739154.")
    person.call("POST", "/api/forget", {"value": "739154"})
    person.flush()
    [summary] = person.texts(kind="summary")
    assert "green" in summary
    assert "739154" not in summary + upstream.tasks[-1].prompt


def test_a_summary_in_flight_does_not_keep_a_deleted_message(person, upstream):
    release = threading.Event()
    upstream.on_task("summarise", lambda call: Say(recite(call), stall=release))
    chat = person.chat(policy="all-chats")
    chat.say("I have a rash.")
    chat.say("My boat is green.")
    flushing = threading.Thread(target=person.flush)
    flushing.start()
    upstream.wait_for(lambda: upstream.tasks)
    person.call("DELETE", f"/api/notes/{person.notes(kind='message')[0]['id']}")
    release.set()
    flushing.join()
    assert person.texts(kind="summary") == ["SUMMARY. My boat is green."]


def test_an_edit_withdraws_the_segment_that_held_the_old_words(person, upstream):
    chat = person.chat(policy="all-chats")
    chat.say("Let us talk about sailing.")
    chat.say("My boat is red.")
    person.flush()
    chat.redo("My boat is green.")
    person.flush()
    assert person.texts(kind="summary") == ["SUMMARY. Let us talk about sailing. My boat is green."]


@pytest.mark.parametrize(
    "answer", [" ", Say("The user is allergic to pea", finish_reason="length")], ids=["empty", "cut"]
)
def test_an_empty_or_cut_off_summary_is_a_visible_failure(person, upstream, answer):
    upstream.on_task("summarise", answer)
    person.send("I am allergic to peanuts.", policy="all-chats")
    person.flush()
    assert (person.notes(kind="summary"), person.call("GET", "/api/status")["jobs"]["failed"]) == ([], 1)
