"""However an app resends its history, each message is stored once, and a take-back is withdrawn."""

import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from memthru.ask import match
from memthru.text.rewording import is_rewording
from tests.support.conversations import assistant, filler, tool_round, user
from tests.support.server import serve
from tests.support.upstream import Fail, Say, ScriptedUpstream


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def pair(request, tmp_path_factory):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None
    options = {"embedder": "none", "extract_model": "none", "database_url": url}
    with (
        ScriptedUpstream() as upstream,
        serve(tmp_path_factory.mktemp("data"), upstream=upstream.url, **options) as proxy,
    ):
        yield proxy, upstream


@pytest.fixture
def upstream(pair):
    pair[1].reset()
    pair[1].default = lambda request: f"Reply {len(pair[1].chats)}."
    return pair[1]


@pytest.fixture
def person(pair, upstream):
    return pair[0].person()


def test_resent_history_is_stored_once_whatever_the_system_prompt_says(person):
    chat = person.chat("It is 9:00.")
    for minute, text in enumerate(["one", "two", "one"]):
        chat.messages[0]["content"] = f"It is 9:0{minute}."
        chat.say(text)

    assert person.texts() == ["one", "Reply 1.", "two", "Reply 2.", "one", "Reply 3."]
    assert len({note["conversation"] for note in person.notes()}) == 1


def test_a_retry_after_a_failure_stores_the_words_once(person, upstream):
    upstream.script(Fail(503))
    with pytest.raises(openai.InternalServerError):
        person.send("I keep bees.")
    assert person.texts() == ["I keep bees."]

    person.send("I keep bees.")
    assert person.texts() == ["I keep bees.", "Reply 2."]


def test_a_retry_that_overtakes_its_first_try_stores_the_words_once(person, upstream):
    release = threading.Event()
    upstream.script(Say("Same.", stall=release), "Same.")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(person.send, "I keep bees.")
        upstream.wait_for(lambda: upstream.chats)
        person.send("I keep bees.")
        release.set()
        first.result()

    assert person.texts() == ["I keep bees.", "Same."]


def test_the_same_opening_later_is_a_new_conversation(person, monkeypatch):
    person.send("good morning")
    monkeypatch.setattr(match, "RETRY_SECONDS", 0)
    person.send("good morning")

    assert person.texts() == ["good morning", "Reply 1.", "good morning", "Reply 2."]


def test_a_repeated_opening_recalls_afresh_once_notes_have_arrived(person, upstream):
    person.send("Where is the spare key?")
    person.write("The spare key is under the blue pot.")
    person.send("Where is the spare key?")

    assert "blue pot" in upstream.chats[-1].prompt
    assert person.texts(kind="message").count("Where is the spare key?") == 1


def test_going_on_from_one_reply_withdraws_the_others_until_one_is_resent(person):
    chat = person.chat()
    chat.say("Name a colour.")
    chat.redo()
    assert person.texts() == ["Name a colour.", "Reply 1.", "Reply 2."]

    chat.say("Why?")
    assert person.texts() == ["Name a colour.", "Reply 2.", "Why?", "Reply 3."]

    person.send([user("Name a colour."), assistant("Reply 1."), user("Tell me more about that one")])
    assert "Reply 1." in person.texts() and "Reply 2." not in person.texts()


def test_an_edit_withdraws_the_old_words_at_once_and_they_return_if_resent(person, upstream):
    chat = person.chat()
    chat.say("hello")
    chat.say("my boat is red")
    before = list(chat.messages)
    chat.redo("my boat is green")

    assert "red" not in upstream.chats[-1].prompt.split()
    assert person.texts() == ["hello", "Reply 1.", "my boat is green", "Reply 3."]

    person.send([*before, user("thanks")])
    assert "my boat is red" in person.texts() and "my boat is green" not in person.texts()


def test_an_edit_in_the_middle_keeps_what_follows_once(person):
    chat = person.chat()
    for text in ("hello", "my boat is red", "it is moored at Leith"):
        chat.say(text)
    chat.messages[2]["content"] = "my boat is green"
    chat.say("thanks")
    chat.say("bye")

    said = [n["text"] for n in person.notes() if n["source"] == "said"]
    assert sorted(said) == ["bye", "hello", "it is moored at Leith", "my boat is green", "thanks"]


@pytest.mark.parametrize("opening", [[], [assistant("Welcome.")], [user("hello"), assistant("Hi.")]], ids=len)
def test_a_regenerate_after_an_edited_reply_withdraws_the_old_reply_and_doubles_nothing(person, opening):
    chat = person.chat()
    chat.messages += opening
    chat.say("Name a colour.")
    chat.say("Why?")
    chat.messages[-3]["content"] = "Teal."
    chat.redo()

    assert person.texts()[len(opening) :] == ["Name a colour.", "Why?", "Reply 2.", "Teal.", "Reply 3."]


def test_a_reply_that_is_continued_replaces_its_beginning(person, upstream):
    upstream.script("Once upon", "a time.")
    chat = person.chat()
    chat.say("Tell a story.")
    chat.messages[-1]["content"] += " " + person.send(chat.messages).text
    chat.say("thanks")

    assert person.texts() == ["Tell a story.", "Once upon a time.", "thanks", "Reply 3."]


def test_a_branch_keeps_both_sides(person):
    chat = person.chat()
    chat.say("hello")
    chat.say("my boat is red")
    chat.redo("Which train goes to Inverness?")

    assert {"my boat is red", "Which train goes to Inverness?"} <= set(person.texts())


def test_a_new_chat_withdraws_nothing_even_after_the_same_greeting(person):
    person.send([assistant("Welcome, traveller."), user("my boat is red")])
    person.send([assistant("Welcome, traveller."), user("my boat is green")])

    assert person.texts() == [
        "Welcome, traveller.",
        "my boat is red",
        "Reply 1.",
        "my boat is green",
        "Reply 2.",
    ]


def test_an_anchor_that_fits_two_chats_withdraws_nothing(person, upstream):
    upstream.default = "Hi!"
    for colour in ("red", "green"):
        chat = person.chat()
        chat.say("hello")
        chat.say(f"my boat is {colour}")
    person.send([user("hello"), assistant("Hi!"), user("my boat is blue")])

    assert {"my boat is red", "my boat is green", "my boat is blue"} <= set(person.texts())


def test_a_conversation_id_anchors_an_edit_of_the_first_message(person):
    person.send("my boat is red", conversation="c1")
    person.send("my boat is green", conversation="c1")
    person.send("my boat is blue", conversation="c2")

    assert [text for text in person.texts() if "boat" in text] == ["my boat is green", "my boat is blue"]


@pytest.mark.parametrize("size", [2, 3, 4, 5, 6])
def test_a_sliding_window_stores_each_message_once(person, size):
    messages = []
    for number in range(8):
        messages.append(user(filler(number, 5)))
        messages.append(assistant(person.send(messages[-size:]).text))

    assert person.texts() == [message["content"] for message in messages]


def test_with_the_beginning_missing_nothing_is_withdrawn(person):
    chat = person.chat()
    for text in ("hello", "how are you", "my boat is red"):
        chat.say(text)
    del chat.messages[:2]
    chat.redo("my boat is green")

    assert {"my boat is red", "my boat is green"} <= set(person.texts())


def test_a_deleted_exchange_or_an_altered_reply_doubles_nothing(person):
    chat = person.chat()
    for text in ("one", "two", "three"):
        chat.say(text)
    del chat.messages[2:4]
    chat.say("four")
    chat.messages[-1]["content"] = "Reply 4, trimmed."
    chat.say("five")
    chat.say("six")

    texts = person.texts()
    assert len(texts) == len(set(texts)) and "Reply 4, trimmed." in texts


def test_an_imported_chat_that_goes_on_through_the_proxy_is_not_stored_again(person):
    history = [user("I keep bees."), assistant("How many hives?"), user("Three."), assistant("Lovely.")]
    person.load({**message, "conversation": "old", "time": "2025-01-01T09:00:00Z"} for message in history)
    person.send([*history, user("One swarmed today.")])

    assert person.texts() == [message["content"] for message in history] + ["One swarmed today.", "Reply 1."]


def test_a_long_unseen_history_is_stored_whole_and_in_order(person):
    history = [speak(f"{speak.__name__} {number}") for number in range(300) for speak in (user, assistant)]
    chat = person.chat()
    chat.messages = list(history)
    chat.say("one")
    chat.say("two")

    assert person.texts() == [message["content"] for message in chat.messages]


def test_a_tool_loop_stores_the_question_and_what_was_said_but_no_tool_output(person, upstream):
    upstream.script(Say("Let me look.", calls=[("look", {})]), "It is raining.")
    messages = [user("What is the weather?")]
    asked = person.sdk.chat.completions.create(model="m", messages=messages).choices[0].message
    messages += [asked.model_dump(exclude_none=True), tool_round(asked.tool_calls[0].id)[1]]
    messages += [assistant(person.send(messages).text), user("thanks")]
    person.send(messages)

    assert person.texts() == ["What is the weather?", "Let me look.", "It is raining.", "thanks", "Reply 3."]


@pytest.mark.parametrize("mode", ["read", "off"])
@pytest.mark.parametrize("reply_altered", [False, True])
def test_a_turn_that_was_not_to_be_stored_is_not_stored_when_it_comes_back(person, mode, reply_altered):
    chat = person.chat()
    chat.say("between us: I am leaving", mode=mode)
    if reply_altered:
        chat.messages[-1]["content"] = "Something else."
    chat.say("two")
    chat.say("and this too is private", mode=mode)
    chat.say("four")

    assert person.texts() == ["two", "Reply 2.", "four", "Reply 4."]


def test_echo_is_never_remembered(tmp_path):
    with serve(tmp_path, embedder="none") as proxy:
        chat = proxy.person().chat()
        chat.say("one")
        chat.say("two")
        del chat.messages[:3]
        chat.say("three")

        assert chat.person.texts() == ["one", "two", "three"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("my boat is red", "my boat is green", True),
        ("helo", "hello", True),
        ("我的船是红色的", "我的船是绿色的", True),
        ("my boat is red", "what is the time in Lima", False),
        ("yes", "no", False),
    ],
)
def test_what_counts_as_a_rewording(old, new, expected):
    assert is_rewording(old, new) is expected
