"""What the model is sent: notes in the user's turn, pins in the system message, and a past that holds still."""

import re

import pytest

from tests.support.conversations import extends, filler, tool_round
from tests.support.upstream import Say

TOPICS = {
    "My sister Ines lives in Porto.": "Where does my sister live?",
    "I drive a green Volvo estate.": "What car do I drive?",
    "My landlord is called Mr Okafor.": "What is my landlord called?",
    "I play the cello on Thursdays.": "Which instrument do I play?",
    "My cat Miso is afraid of thunder.": "What is my cat afraid of?",
}


@pytest.mark.parametrize("stream", [False, True])
def test_a_new_chat_recalls_what_another_was_told(person, upstream, stream):
    person.send("My sister Ines lives in Porto.", stream=stream, time="2026-03-01T09:00:00Z")
    answer = person.send("Where does my sister live?", stream=stream, time="2026-04-02T09:00:00Z")

    [sent] = upstream.chats[-1].texts
    block, question = sent.split("</memory>")
    assert "Today is 2026-04-02" in block
    assert re.search(r"2026-03-01\nUser said: My sister Ines lives in Porto\.", block)
    assert question.strip() == "Where does my sister live?"
    assert answer.injected[0] == person.notes()[0]["id"]


def test_a_request_with_nothing_to_add_arrives_as_it_was_sent(person, upstream):
    messages = [{"role": "developer", "content": "Be brief."}, {"role": "user", "content": "Hi", "x": [1]}]
    answer = person.send(messages, body={"memory": {"debug": False}, "seed": 2**70})

    assert upstream.chats[-1].body == {
        "model": "test-model",
        "messages": messages,
        "stream": False,
        "seed": 2**70,
    }
    assert (answer.injected, answer.status) == ([], "ok")


def test_pins_join_the_system_message_and_one_is_made_only_if_there_is_none(person, upstream):
    pin = person.write("Always answer in French.", pinned=True)

    answer = person.chat("You are a tutor.").say("good morning")
    system, user = upstream.chats[-1].texts
    assert system.startswith("You are a tutor.") and "Always answer in French." in system
    assert (user, answer.injected) == ("good morning", [pin["id"]])

    person.send("hello")
    assert [message["role"] for message in upstream.chats[-1].messages] == ["system", "user"]


def test_each_prompt_begins_with_the_one_before_it(person, upstream):
    person.load(TOPICS)
    person.flush()
    chat = person.chat("You are helpful.", recall_budget=60, policy="retrieval")
    for day, question in enumerate(TOPICS.values(), 1):
        chat.say(question, time=f"2027-01-0{day}T12:00:00Z")

    assert all(said in upstream.chats[-1].prompt for said in TOPICS)
    assert sum("<memory>" in text for text in upstream.chats[-1].texts) >= 3
    for before, after in zip(upstream.chats, upstream.chats[1:], strict=False):
        assert extends(after.messages, before.messages)


def test_thirty_turns_that_match_one_note_show_it_once(person, upstream):
    note = person.write("The beehive stands behind the shed.")
    chat = person.chat()
    answers = [chat.say(f"Question {number} about the beehive: where does it stand?") for number in range(30)]

    assert upstream.chats[-1].prompt.count("behind the shed") == 1
    assert all(answer.injected.count(note["id"]) == 1 for answer in answers)


def test_a_question_about_a_picture_is_not_told_that_memory_has_no_answer(person, upstream):
    question = {"type": "text", "text": "What did I tell you about my boat?"}
    person.send([{"role": "user", "content": [question]}], mode="read")
    assert "No saved note" in upstream.chats[-1].prompt

    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    person.send([{"role": "user", "content": [question, picture]}], mode="read")
    assert upstream.chats[-1].prompt == question["text"]


def test_words_that_the_window_holds_are_not_recalled_as_well(person, upstream):
    person.send("My sister Ines lives in Porto.", time="2026-01-01T00:00:00Z")
    chat = person.chat()
    chat.say("My sister Ines lives in Porto.")
    chat.say("Where does my sister live?")

    assert upstream.chats[-1].prompt.count("lives in Porto") == 1


def test_a_regenerate_and_a_tool_loop_reuse_their_turns_notes(person, upstream):
    person.write("My sister Ines lives in Porto.")
    chat = person.chat()
    chat.say("hello")
    first = chat.say("What is the weather where my sister lives?")
    shown = upstream.chats[-1].messages
    person.write("My sister has moved; she lives in Braga.")

    upstream.script(Say(calls=[("weather", {"city": "Porto"})]))
    again = person.send(chat.messages[:-1])
    assert upstream.chats[-1].messages == shown and again.injected == first.injected

    person.send([*chat.messages[:-1], *tool_round("call_9")])
    assert extends(upstream.chats[-1].messages, shown)
    trace = person.call("GET", f"/api/traces/{again.headers['x-memory-trace']}")
    assert "carried" not in trace["notes"][0]["why"]


def test_an_edited_note_shows_in_the_very_next_request(person, upstream):
    note = person.write("My sister Ines lives in Porto.")
    chat = person.chat()
    chat.say("Where does my sister live?")
    person.call("PATCH", f"/api/notes/{note['id']}", {"text": "My sister Ines lives in Braga."})
    chat.say("thanks")
    assert "Braga" in upstream.chats[-1].prompt and "Porto" not in upstream.chats[-1].prompt

    person.call("PATCH", f"/api/notes/{note['id']}", {"pinned": True})
    chat.say("ok")
    assert "Braga" in upstream.chats[-1].texts[0] and upstream.chats[-1].prompt.count("Braga") == 1

    person.call("DELETE", f"/api/notes/{note['id']}")
    assert chat.say("bye").injected == [] and "Braga" not in upstream.chats[-1].prompt


def test_a_replaced_fact_stays_as_it_was_shown(person, upstream):
    person.write(key="employer", value="Brightwater", time="2025-01-01T00:00:00Z", role="detail")
    chat = person.chat()
    chat.say("Who is my employer?")
    person.write(key="employer", value="Northgate", role="detail")
    chat.say("thanks")

    assert "Brightwater" in upstream.chats[0].prompt
    assert extends(upstream.chats[1].messages, upstream.chats[0].messages)


def test_the_history_is_cut_rarely_and_in_big_steps(person, upstream):
    chat = person.chat("You are helpful.", budget=1000, recall_budget=0)
    answers = [chat.say(filler(number, 40)) for number in range(40)]

    pairs = zip(upstream.chats, upstream.chats[1:], answers[1:], strict=False)
    cuts = [answer for before, after, answer in pairs if not extends(after.messages, before.messages)]
    assert 3 <= len(cuts) <= 6
    assert all(answer.tokens["sent"] - answer.tokens["notes"] <= 600 for answer in cuts)
    assert all(answer.tokens["sent"] <= 1000 and answer.status == "ok" for answer in answers)
    assert upstream.chats[-1].texts[0] == "You are helpful."
    last = answers[-1].tokens
    assert last["client"] - last["trimmed"] + last["notes"] == pytest.approx(last["sent"], abs=3)


def test_the_reserve_for_notes_causes_a_cut_only_when_notes_need_it(person, upstream):
    person.write(
        "My sister Ines lives in Porto, in a narrow house by the river with a lemon tree on its roof.",
        role="detail",
    )
    person.flush()
    chat = person.chat(budget=400)
    chat.messages = [{"role": "user", "content": "la " * 360}, {"role": "assistant", "content": "Lovely."}]

    assert chat.say("thanks").tokens["trimmed"] == 0
    assert chat.say("Where does my sister live?").tokens["trimmed"] > 360
    assert "Porto" in upstream.chats[-1].prompt


def test_what_a_request_trims_away_that_same_request_recalls(person, upstream):
    history = [{"role": "user", "content": "The gate code is on a card behind the blue vase."}]
    for number in range(60):
        history += [
            {"role": "assistant", "content": "I see."},
            {"role": "user", "content": filler(number, 30)},
        ]
    history[-1]["content"] = "Where is the card with the gate code?"

    answer = person.send(history, budget=600, time="2026-05-05T10:00:00Z")

    assert answer.tokens["trimmed"] > 1000
    assert re.search(r"On or before 2026-05-05\nUser said: The gate code", upstream.chats[-1].texts[-1])
    assert person.texts()[:-1] == [message["content"] for message in history]


@pytest.mark.parametrize("budget", range(90, 300, 25))
def test_parallel_tool_calls_stay_or_go_with_their_results(person, upstream, budget):
    history = []
    for number in range(4):
        history += [{"role": "user", "content": filler(number, 10)}, *tool_round(f"a{number}", f"b{number}")]
        history += [{"role": "assistant", "content": "Done."}]
    person.send([*history, {"role": "user", "content": "And now?"}], budget=budget)

    sent = upstream.chats[-1].messages
    calls = [call["id"] for message in sent for call in message.get("tool_calls", [])]
    assert calls == [message["tool_call_id"] for message in sent if message["role"] == "tool"]
    assert sent[0]["role"] == "user" and len(sent) < len(history)


def test_a_question_outlasts_forty_tool_rounds_over_the_budget(person, upstream):
    messages = [
        {"role": "system", "content": "Use tools."},
        {"role": "user", "content": "Why is the build red?"},
    ]
    for number in range(40):
        messages += tool_round(f"call_{number}")
    answer = person.send(messages, budget=200)

    assert upstream.chats[-1].messages == messages
    assert answer.status == "degraded; reason=over-budget"
    assert person.texts() == ["Why is the build red?", "Noted."]


def test_tool_schemas_and_images_count_toward_the_budget(person, upstream):
    chat = person.chat(budget=1000)
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    chat.say([{"type": "text", "text": "What is this?"}, image])
    tools = [{"type": "function", "function": {"name": "look", "description": filler(1, 200)}}]

    assert chat.say("And?", body={"tools": tools}).tokens["trimmed"] > 700
    assert len(upstream.chats[-1].messages) == 1


def test_the_agent_policy_never_trims(person, upstream):
    chat = person.chat(policy="agent", budget=100)
    answers = [chat.say(filler(number, 60)) for number in range(4)]

    assert len(upstream.chats[-1].messages) == 7
    assert (answers[-1].status, answers[-1].tokens["trimmed"]) == ("ok", 0)


def test_an_app_that_slides_its_own_window_is_carried_no_notes(person, upstream):
    person.write("My sister Ines lives in Porto.", role="detail")
    chat = person.chat()
    chat.say("hello")
    chat.say("Where does my sister live?")
    assert "Porto" in upstream.chats[-1].prompt

    del chat.messages[:2]
    chat.say("thanks")
    assert "Porto" not in upstream.chats[-1].prompt


def test_thinking_is_replayed_until_the_past_is_rewritten(person, upstream):
    person.write("My sister Ines lives in Porto.")
    chat = person.chat()
    chat.say("Where does my sister live?")
    chat.messages[-1]["thinking_blocks"] = [{"type": "thinking", "thinking": "Hm.", "signature": "abc"}]

    chat.say("thanks")
    assert "thinking_blocks" in upstream.chats[-1].messages[1]

    person.write("Always answer in French.", pinned=True)
    chat.say("ok")
    assert not any("thinking_blocks" in message for message in upstream.chats[-1].messages)
