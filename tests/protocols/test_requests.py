import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from memthru.errors import BadRequest, TooLarge
from memthru.protocols import CHAT, MESSAGES, RESPONSES, json, sse
from memthru.protocols.apps import KnownApps
from memthru.protocols.content import text_of

USER = {"role": "user", "content": "Hi"}
PINS = {"role": "system", "content": "Pins"}


@pytest.mark.parametrize(
    ("protocol", "body", "param"),
    [
        (CHAT, {}, "messages"),
        (CHAT, {"messages": []}, "messages"),
        (CHAT, {"messages": "Hi"}, "messages"),
        (CHAT, {"messages": [USER, "Hi"]}, "messages[1]"),
        (CHAT, {"messages": [{"content": "Hi"}]}, "messages[0].role"),
        (CHAT, {"messages": [USER | {"content": 5}]}, "messages[0].content"),
        (CHAT, {"messages": [USER | {"content": ["Hi"]}]}, "messages[0].content"),
        (CHAT, {"messages": [USER | {"content": [{"type": "text", "text": None}]}]}, "messages[0].content"),
        (CHAT, {"messages": [USER | {"tool_calls": "x"}]}, "messages[0].tool_calls"),
        (CHAT, {"messages": [USER], "model": 4}, "model"),
        (CHAT, {"messages": [USER], "stream": "yes"}, "stream"),
        (MESSAGES, {"messages": [USER], "system": 4}, "system"),
        (MESSAGES, {"system": "Be brief."}, "messages"),
        (RESPONSES, {}, "input"),
        (RESPONSES, {"input": {"role": "user"}}, "input"),
        (RESPONSES, {"input": [{"type": 3}]}, "input[0].type"),
        (RESPONSES, {"input": "Hi", "instructions": ["x"]}, "instructions"),
    ],
)
def test_a_wrong_shape_is_named(protocol, body, param):
    with pytest.raises(BadRequest) as refusal:
        protocol.items(body, 10)
    assert refusal.value.param == param
    assert param in refusal.value.message


def test_the_limit_on_messages_is_exact():
    assert len(CHAT.items({"messages": [USER] * 3}, 3)) == 3
    with pytest.raises(TooLarge, match="MEMTHRU_MAX_MESSAGES"):
        CHAT.items({"messages": [USER] * 4}, 3)


@pytest.mark.parametrize(
    "body",
    [
        {"input": "Hi", "other": 1},
        {"input": "Hi", "instructions": "Be brief."},
        {"input": [USER], "instructions": None},
        {"input": [PINS, USER]},
        {"input": [PINS, USER], "instructions": "Be brief."},
        {"prompt": {"id": "p"}},
        {"previous_response_id": "r", "input": []},
    ],
)
def test_a_response_request_comes_back_in_the_form_that_it_had(body):
    assert RESPONSES.with_items(body, RESPONSES.items(body, 10)) == body


def test_a_system_message_of_ours_becomes_the_instructions_unless_a_stored_prompt_has_some():
    assert RESPONSES.with_items({"input": "Hi"}, [PINS, USER]) == {"input": "Hi", "instructions": "Pins"}
    assert RESPONSES.with_items({"input": "Hi", "prompt": {"id": "p"}}, [PINS, USER])["input"] == [PINS, USER]


@pytest.mark.parametrize(
    ("protocol", "whole", "event"),
    [(CHAT, ChatCompletion, ChatCompletionChunk), (RESPONSES, Response, ResponseStreamEvent)],
)
def test_our_own_answers_pass_the_sdks_models(protocol, whole, event):
    text = "Zoë\n" * 200 + "."
    whole.model_validate_json(protocol.answer({"model": "m"}, text)[1])
    media_type, data = protocol.answer({"stream": True, "stream_options": {"include_usage": True}}, text)
    watcher, events = protocol.watcher({}), TypeAdapter(event)
    for value in sse.EventReader().feed(data)[1]:
        watcher.event(value)
        if value != sse.DONE:
            events.validate_python(value)
    assert media_type == "text/event-stream"
    assert watcher.reply.texts[0].words == text


KEYS = "role content type text name id call_id tool_calls function function_call arguments output image_url choices"
WORDS = "user assistant system tool text image_url reasoning message function_call response.completed <think> \ud800 {}"
WORDS += " tool_result tool_use thinking message_stop content_block_start"
junk = st.recursive(
    st.none() | st.integers(0, 2) | st.sampled_from(WORDS.split()),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from([*KEYS.split(), "delta", "message", "index", "response", "finish_reason"]),
            inner,
            max_size=4,
        )
    ),
    max_leaves=8,
)
items = st.builds(
    lambda role, more: role | more,
    st.sampled_from([{}, {"role": "user"}, {"role": "assistant"}, {"type": "function_call"}]),
    st.dictionaries(st.sampled_from(KEYS.split()), junk, max_size=3),
)
APPS = KnownApps()


@settings(max_examples=300)
@given(st.sampled_from([CHAT, RESPONSES, MESSAGES]), st.lists(items, min_size=1, max_size=2))
def test_any_request_is_refused_or_can_be_worked_with(protocol, given_items):
    body = {"messages": given_items, "input": given_items}
    try:
        found = protocol.items(body, 10)
    except BadRequest:
        return
    assert len(APPS.read(protocol, found, APPS.recognise(protocol, {}, body, found))) == len(found)
    for item in found:
        assert protocol.count_tokens(item) >= 4
        assert protocol.map_text(item, str) is item
        protocol.strip_thinking([item], in_loop=True, scrubbed=True)
        if protocol.read(item).role == "user":
            assert text_of(protocol.prepend(item, "Notes")).startswith("Notes")
    assert json.parse(json.dumps(protocol.with_items(body, found))) is not None


@settings(max_examples=200)
@given(st.sampled_from([CHAT, RESPONSES, MESSAGES]), junk)
def test_any_reply_can_be_watched(protocol, value):
    for wrapped in (
        value,
        {"choices": [value]},
        {"choices": [{"delta": value, "message": value}]},
        {"output": [value], "content": [value]},
        {"type": "content_block_delta", "delta": value},
    ):
        streamed, whole = protocol.watcher({}), protocol.watcher({})
        streamed.event(wrapped)
        streamed.close()
        whole.whole(wrapped)
        assert whole.ended
        assert streamed.ended or streamed.reply is None
