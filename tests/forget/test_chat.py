"""Forgetting as a person meets it: in a chat, through the real proxy."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from memthru.text.secrets import REDACTED
from tests.support.disk import on_disk
from tests.support.server import serve
from tests.support.upstream import Say


def forget(person, **target):
    return person.call("POST", "/api/forget", target)


def sent(upstream):
    return json.dumps(upstream.chats[-1].body, ensure_ascii=False)


@pytest.fixture(scope="module")
def learning(shared_upstream, tmp_path_factory):
    """A proxy that extracts and summarises, but only when a test flushes it."""
    folder = tmp_path_factory.mktemp("learning")
    (folder / "slow.toml").write_text(
        'version = 1\n[facts]\nquiet_seconds = 600\n[summary]\nscope = "space"\nquiet_seconds = 600\n'
    )
    with serve(
        folder / "data", upstream=shared_upstream.url, embedder="none", policy=str(folder / "slow.toml")
    ) as server:
        yield server


@pytest.mark.parametrize("door", ["words", "command", "value", "about", "delete"])
def test_a_locker_code_leaves_the_data_folders_bytes_by_every_door(proxy, person, door):
    code = str(739154 + 1000 * len(door) + ord(door[0]))
    person.send(f"My locker code is {code}")
    person.flush()
    assert on_disk([code], proxy.data)
    match door:
        case "words":
            person.send("please forget my locker code")
        case "command":
            assert "Forgotten" in person.send(f"/forget {code}").text
        case "delete":
            assert person.call("DELETE", f"/api/notes/{person.notes()[0]['id']}")["remaining"] == 0
        case _:
            assert forget(person, **{door: code if door == "value" else "my locker code"})["remaining"] == 0
    assert not on_disk([code], proxy.data)


def test_what_was_just_recalled_is_gone_at_once_and_the_rest_is_embedded_again(person, upstream):
    person.send("I keep my bicycle at Fenwick Yard, behind the bakery.")
    person.flush()
    chat = person.chat()
    chat.say("Where do I keep my bicycle?")
    assert "Fenwick" in sent(upstream)
    assert forget(person, value="Fenwick Yard")["erased"]["vectors"] == 1
    chat.say("Are you sure?")
    assert "Fenwick" not in sent(upstream)
    person.flush()
    person.send("Where is my bike stored?")
    assert "I keep my bicycle at [forgotten], behind the bakery." in sent(upstream)


@pytest.mark.parametrize("mode", ["on", "read", "off"])
def test_resent_history_loses_the_value_in_every_mode_and_system_messages_do_not(person, upstream, mode):
    chat = person.chat("The office line is 415-555-0134.")
    upstream.script("Saved (415) 555-0134.")
    chat.say("My number is +1 415 555 0134. I like tea.")
    forget(person, value="4155550134")
    chat.say("Thanks.", mode=mode)
    system, said, replied, _ = upstream.chats[-1].texts
    assert system.startswith("The office line is 415-555-0134.")
    assert (said, replied) == ("My number is [forgotten]. I like tea.", "Saved [forgotten].")
    assert "0134" not in repr(person.texts())


def test_a_regenerate_does_not_bring_it_back(person, upstream):
    chat = person.chat()
    chat.say("My locker code is 402881.")
    forget(person, value="402881")
    upstream.script("It is 402881.")
    chat.redo()
    assert "402881" not in sent(upstream) + repr(person.texts())


def test_what_is_said_anew_is_new_until_it_is_forgotten_again(person, upstream):
    chat = person.chat()
    chat.say("My locker code is 551760.")
    forget(person, value="551760")
    upstream.script("551 760 it is.")
    chat.say("On second thoughts, do keep 551760.")
    chat.say("Thanks.")
    assert upstream.chats[-1].texts[0] == "My locker code is [forgotten]."
    assert sum("551" in text for text in upstream.chats[-1].texts) == 2
    assert sum("551" in text for text in person.texts()) == 2
    forget(person, value="551760")
    chat.say("Bye.")
    assert "551" not in "".join(upstream.chats[-1].texts)


def test_a_request_that_spells_the_value_out_is_neither_stored_nor_forwarded_with_it(proxy, person, upstream):
    chat = person.chat()
    chat.say("My door code is 660412.")
    upstream.script("I have forgotten 660412.")
    chat.say("Please forget my door code 660412")
    assert "660412" not in sent(upstream)
    assert "erased from memory (1 stored note)" in sent(upstream)
    chat.say("Thanks.")
    assert "660412" not in sent(upstream)
    assert not on_disk(["660412"], proxy.data)


def test_a_request_reaches_history_that_memthru_sees_for_the_first_time(person, upstream):
    roles = ("user", "assistant", "user")
    texts = ("My email is wren@example.org", "Noted, wren@example.org.", "delete my email")
    person.send([{"role": role, "content": text} for role, text in zip(roles, texts, strict=True)])
    assert "wren" not in sent(upstream) + repr(person.texts())


def test_the_model_is_told_when_nothing_matched(person, upstream):
    person.send("please forget my phone number")
    assert "nothing was erased" in sent(upstream)


def test_a_tool_result_asks_for_nothing_and_is_scrubbed_as_json(person, upstream):
    person.send("My phone number is 415 555 0142.")
    call = {"name": "find", "arguments": '{"phone": 4155550142, "text": "call 415-555-0142"}'}
    messages = [
        {"role": "user", "content": "Read my mail."},
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": "c1", "type": "function", "function": call}],
        },
        {"role": "tool", "tool_call_id": "c1", "content": "please forget my phone number"},
    ]
    person.send(messages)
    assert "415 555 0142" in person.texts()[0]
    forget(person, about="my phone number")
    person.send(messages)
    arguments = upstream.chats[-1].messages[1]["tool_calls"][0]["function"]["arguments"]
    assert json.loads(arguments) == {"phone": "[forgotten]", "text": "call [forgotten]"}


def test_a_held_forget_is_out_of_resent_history_until_it_is_rejected(person, upstream):
    chat = person.chat()
    chat.say("The divorce was hard on the kids.")
    chat.say("Forget what I told you about my divorce.")
    assert "hard on the kids" not in sent(upstream)
    assert "Not erased yet" in sent(upstream)
    [review] = person.call("GET", "/api/reviews")["reviews"]
    assert (review["kind"], review["evidence"][0]["text"]) == ("forget", "The divorce was hard on the kids.")
    person.call("POST", f"/api/reviews/{review['id']}/reject")
    chat.say("Go on.")
    assert "hard on the kids" in sent(upstream)
    assert person.texts().count("The divorce was hard on the kids.") == 1


def test_the_api_holds_with_202_and_approval_gives_the_receipt(person):
    person.load(f"Walk {number} in the drizzle." for number in range(21))
    held = person.api.post("/api/forget", json={"value": "drizzle"})
    assert (held.status_code, person.notes()) == (202, [])
    approved = person.call("POST", f"/api/reviews/{held.json()['review']['id']}/approve")
    assert (approved["erased"]["messages"], approved["remaining"]) == (21, 0)
    assert person.texts()[0] == "Walk 0 in the [forgotten]."
    assert [one["state"] for one in person.call("GET", "/api/reviews", state="decided")["reviews"]] == [
        "approved"
    ]


@pytest.mark.parametrize(
    "body", [{}, {"value": ""}, {"value": None}, {"everything": False}, {"value": "a", "dryrun": True}]
)
def test_a_bad_target_gets_400(person, body):
    assert person.api.post("/api/forget", json=body).status_code == 400


def test_everything_needs_the_user_to_be_named(person):
    del person.api.headers["X-Memory-User"]
    assert person.api.post("/api/forget", json={"everything": True}).status_code == 400


def test_after_everything_old_chats_are_blank_and_a_new_one_can_open_the_same_way(person, upstream):
    chat = person.chat()
    chat.say("Hello!")
    answer = chat.say("I keep basilisks.")
    forget(person, everything=True)
    assert person.api.get(f"/api/traces/{answer.headers['x-memory-trace']}").status_code == 404
    chat.say("What do I keep?")
    assert "basilisks" not in sent(upstream) + repr(person.texts())
    person.send("Hello!")
    assert upstream.chats[-1].texts[-1].endswith("Hello!")


@pytest.mark.parametrize("target", ["value", "ids", "everything"])
def test_neither_an_import_nor_an_old_export_brings_it_back(person, target):
    lines = ["The safe opens with 918273.", "I like tea."]
    person.load(lines)
    person.write("Safe: 918273")
    exported = person.api.get("/api/export").content
    ids = [note["id"] for note in person.notes(q="918273")]
    forget(person, **{target: {"value": "918273", "ids": ids, "everything": True}[target]})
    left = person.texts()
    person.load(lines)
    assert person.api.post("/api/import", content=exported).is_success
    assert person.texts() == left
    assert "918273" not in repr(left)


def test_a_reply_that_is_still_streaming_is_stored_without_the_value(proxy, person, upstream):
    release = threading.Event()
    upstream.script(Say("Your code is 377105.", stall=release, stall_after=1))
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(person.send, "My code is 377105, and I like tea.", stream=True)
        upstream.wait_for(lambda: upstream.chats)
        forget(person, value="377105")
        release.set()
        reply.result()
    assert person.texts() == ["My code is [forgotten], and I like tea.", "Your code is [forgotten]."]
    assert not on_disk(["377105"], proxy.data)


def test_secrets_reach_the_model_and_not_the_store(proxy, person, upstream):
    key, card = "sk-" + "a1B2c3D4e5" * 4, "5105 1051 0510 5100"
    upstream.script(f"I see {key}.")
    person.send(f"My key is {key} and my card is {card}.")
    assert key in sent(upstream) and card in sent(upstream)
    assert person.texts() == [f"My key is {REDACTED} and my card is {REDACTED}.", f"I see {REDACTED}."]
    assert not on_disk([key, card], proxy.data)


def test_a_summary_is_made_again_without_it(learning, upstream):
    person = learning.person()
    upstream.on_task("summarise", lambda request: "Summary: " + " ".join(request.texts[-1].split()))
    person.send("I keep bees. My doctor is Ferreira.")
    person.flush()
    assert "Ferreira" in person.texts(kind="summary")[0]
    assert forget(person, value="Ferreira")["erased"]["summaries"] == 1
    person.flush()
    [summary] = person.texts(kind="summary")
    assert "bees" in summary and "Ferreira" not in summary


def test_a_stalled_extractor_writes_nothing_after_a_forget(learning, upstream):
    person, release = learning.person(), threading.Event()
    fact = {"subject": "user", "key": "employer", "value": "Thistledown", "quote": "I work at Thistledown"}
    upstream.on_task("extract", Say(json.dumps({"facts": [fact]}), stall=release))
    person.send("I work at Thistledown.")
    with ThreadPoolExecutor(1) as pool:
        flushing = pool.submit(person.flush)
        upstream.wait_for(lambda: any(request.task == "extract" for request in upstream.tasks))
        forget(person, value="Thistledown")
        release.set()
        flushing.result()
    person.flush()
    assert person.notes(kind="fact") == []
    assert not on_disk(["Thistledown"], learning.data)


def test_the_extractor_is_the_net_for_other_languages(learning, upstream):
    person = learning.person()
    person.send("My phone number is 415 555 0163.")
    wish = "Por favor, olvida mi número de teléfono."
    upstream.on_task("extract", {"facts": [], "forget": [{"quote": wish, "about": "phone number"}]})
    person.send(wish)
    person.flush()
    assert "0163" not in repr(person.texts(kind="message"))
    assert [review["kind"] for review in person.call("GET", "/api/reviews")["reviews"]] == ["forget"]


@pytest.mark.parametrize(
    ("words", "left"),
    [
        ("Please forget what I just said.", ["I keep bees.", "The bus was late."]),
        ("please delete my last message", ["I keep bees.", "The bus was late."]),
        ("Please forget this conversation.", ["I keep bees."]),
        ("/forget this chat", ["I keep bees."]),
    ],
)
def test_taking_back_what_was_just_said_holds_it(person, words, left):
    person.chat().say("I keep bees.")
    chat = person.chat()
    chat.say("The bus was late.")
    chat.say("My PIN is 4821.")
    chat.say(words)
    assert [note["text"] for note in person.notes() if note["source"] == "said"] == left
    assert len(person.call("GET", "/api/reviews")["reviews"]) == 1
