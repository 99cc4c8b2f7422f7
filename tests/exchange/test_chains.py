"""The Responses API: the same memory, and history that the provider holds."""

import openai
import pytest

from tests.support.server import serve
from tests.support.upstream import Say

KNOWN = "My locker code is 739154."
ASKED = "What is my locker code?"


def respond(person, given, **options):
    return person.sdk.responses.create(model="gpt-4o-mini", input=given, **options)


def forget(person):
    person.call("POST", "/api/forget", {"value": "739154"})


@pytest.mark.parametrize("stream", [False, True])
def test_what_is_said_in_one_dialect_is_recalled_in_the_other(person, upstream, stream):
    person.write("Allergic to peanuts.", pinned=True)
    list(respond(person, KNOWN, stream=stream))
    person.send(ASKED)
    person.send("My bees live in Porto.")
    list(respond(person, "Where do my bees live?", instructions="Be brief.", stream=stream))
    assert "739154" in upstream.chats[1].prompt
    sent = upstream.chats[3].body
    assert sent["instructions"].startswith("Be brief.")
    assert "peanuts" in sent["instructions"]
    assert "Porto" in sent["input"]
    assert sent["input"].endswith("Where do my bees live?")


def test_a_chain_is_one_conversation_and_is_not_sent_a_note_twice(person, upstream):
    person.write("Allergic to peanuts.", pinned=True)
    person.send(KNOWN)
    first = respond(person, ASKED)
    respond(person, "Say my locker code again.", previous_response_id=first.id)
    assert ["739154" in chat.prompt for chat in upstream.chats[1:]] == [True, False]
    assert upstream.chats[2].body["previous_response_id"] == first.id
    assert "peanuts" in upstream.chats[2].body["instructions"]
    said = [note for note in person.notes(kind="message") if note["source"] == "said"]
    assert said[0]["conversation"] != said[1]["conversation"] == said[2]["conversation"]


@pytest.mark.parametrize("mode", ["on", "read", "off"])
def test_another_spaces_history_is_not_found(person, proxy, upstream, mode):
    mine = respond(person, KNOWN, conversation=f"conv_{person.user}", extra_headers={"X-Memory-Mode": mode})
    reference = [{"type": "item_reference", "id": mine.output[0].id}, {"role": "user", "content": ASKED}]
    for other in (proxy.person(), proxy.person(person.user, persona="mira")):
        for given, options in [
            (ASKED, {"previous_response_id": mine.id}),
            (ASKED, {"conversation": {"id": f"conv_{person.user}"}}),
            (reference, {}),
        ]:
            with pytest.raises(openai.NotFoundError):
                respond(other, given, **options)
    assert len(upstream.chats) == 1
    respond(person, ASKED, previous_response_id=mine.id)


def test_an_unknown_id_is_the_providers_business_only_under_the_clients_own_key(
    person, upstream, tmp_path, database_url
):
    respond(person, ASKED, previous_response_id="resp_made_elsewhere")
    settings = {
        "upstream_key": "shared",
        "embedder": "none",
        "extract_model": "none",
        "database_url": database_url,
    }
    with serve(tmp_path, upstream=upstream.url, **settings) as server:
        sharer = server.person()
        with pytest.raises(openai.NotFoundError) as refusal:
            respond(sharer, ASKED, previous_response_id="resp_made_elsewhere")
        assert refusal.value.code == "previous_response_not_found"
        respond(sharer, ASKED, previous_response_id=respond(sharer, KNOWN).id)
        assert "provider" in str(sharer.call("POST", "/api/forget", {"value": "739154"})["out_of_reach"])


def test_a_chain_from_before_a_forget_is_refused_and_a_later_one_is_not(person, upstream):
    old = respond(person, KNOWN)
    respond(person, KNOWN, conversation=f"conv_{person.user}")
    forget(person)
    for options in ({"previous_response_id": old.id}, {"conversation": f"conv_{person.user}"}):
        with pytest.raises(openai.ConflictError, match="start again without") as refusal:
            respond(person, ASKED, **options)
        assert refusal.value.response.headers["x-should-retry"] == "false"
    respond(person, "Thanks.", previous_response_id=respond(person, ASKED).id)
    assert ["739154" in chat.prompt for chat in upstream.chats] == [True, True, False, False]


def test_a_forget_asked_for_inside_a_chain_ends_that_chain(person):
    last = respond(
        person, "Please forget my locker code 739154.", previous_response_id=respond(person, KNOWN).id
    )
    with pytest.raises(openai.ConflictError):
        respond(person, ASKED, previous_response_id=last.id)


def test_a_conversation_is_claimed_even_if_its_reply_breaks_off(person, proxy, upstream):
    upstream.script(Say("Half of a reply", cut=3))
    with pytest.raises(openai.APIError):
        list(respond(person, KNOWN, conversation=f"conv_{person.user}", stream=True))
    with pytest.raises(openai.NotFoundError):
        respond(proxy.person(), ASKED, conversation=f"conv_{person.user}")


def test_a_chain_goes_on_past_a_command_and_ends_at_new(person, upstream):
    first = respond(person, KNOWN)
    second = respond(
        person, ASKED, previous_response_id=respond(person, "/memory", previous_response_id=first.id).id
    )
    respond(person, ASKED, previous_response_id=respond(person, "/new", previous_response_id=second.id).id)
    assert [chat.body.get("previous_response_id") for chat in upstream.chats] == [None, first.id, None]


def test_a_reply_that_is_resent_by_its_id_is_matched_and_forgotten_like_any_other(person, upstream):
    upstream.script("Got it: 739154, for the locker.")
    reference = {"type": "item_reference", "id": respond(person, KNOWN).output[0].id}
    history = [{"role": "user", "content": KNOWN}, reference, {"role": "user", "content": ASKED}]
    respond(person, history)
    assert upstream.chats[1].texts[1] == "Got it: 739154, for the locker."
    assert person.texts().count(KNOWN) == 1
    forget(person)
    respond(person, history)
    assert "739154" not in upstream.chats[2].raw.decode()
    assert "[forgotten]" in upstream.chats[2].texts[1]


def test_a_web_search_keeps_its_reasoning_when_a_pin_changes_the_past(person, upstream):
    searched = [{"type": "reasoning", "id": "rs_1", "summary": []}, {"type": "web_search_call", "id": "ws_1"}]
    history = [{"role": "user", "content": "Any news?"}, *searched, {"role": "assistant", "content": "None."}]
    person.write("Allergic to peanuts.", pinned=True)
    respond(person, [*history, {"role": "user", "content": "Thanks."}])
    assert upstream.chats[0].body["input"][:4] == history
