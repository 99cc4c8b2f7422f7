import copy
import json

import pytest

from memthru import tokens
from memthru.protocols.messages import (
    append,
    count_tokens,
    count_tools,
    map_text,
    prepend,
    read,
    strip_thinking,
)


def image(data):
    return {"type": "image_url", "image_url": {"url": "data:image/png;base64," + data}}


def call(arguments):
    return {"id": "c1", "type": "function", "function": {"name": "dial", "arguments": arguments}}


def hide(text):
    return text.replace("Zoë", "[forgotten]").replace("739154", "[forgotten]")


@pytest.mark.parametrize(
    ("raw", "role", "words", "calls"),
    [
        ({"role": "developer", "content": " Be brief. "}, "system", "Be brief.", ()),
        (
            {
                "role": "user",
                "content": [{"type": "text", "text": "a"}, image("x"), {"type": "text", "text": "b"}],
            },
            "user",
            "a\nb",
            (),
        ),
        (
            {"role": "user", "content": "What does <think>x</think> mean?"},
            "user",
            "What does <think>x</think> mean?",
            (),
        ),
        ({"role": "user", "content": [{"type": "tool_result", "content": "42"}]}, "user", "", ()),
        ({"role": "assistant", "content": "<think>Hm.</think>\nYes."}, "assistant", "Yes.", ()),
        ({"role": "assistant", "content": "Hm.\n</think>\nYes."}, "assistant", "Yes.", ()),
        ({"role": "assistant", "content": "<think>Cut off in the mid"}, "assistant", "", ()),
        (
            {"role": "assistant", "content": "Models write <think> first."},
            "assistant",
            "Models write <think> first.",
            (),
        ),
        ({"role": "assistant", "content": None, "tool_calls": [call("{}")]}, "assistant", "", ("c1",)),
        ({"role": "assistant", "tool_calls": [call("{}")]}, "assistant", "", ("c1",)),
        ({"role": "assistant", "function_call": {"name": "dial"}}, "assistant", "", ("dial",)),
        ({"role": "function", "name": "dial", "content": "busy"}, "tool", "", ()),
        (
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hi"}]},
            "assistant",
            "Hi",
            (),
        ),
        (
            {"type": "function_call", "call_id": "c2", "name": "dial", "arguments": "{}"},
            "assistant",
            "",
            ("c2",),
        ),
        ({"type": "function_call_output", "call_id": "c2", "output": "busy"}, "tool", "", ()),
        ({"type": "reasoning", "content": [{"type": "text", "text": "Hm."}]}, "assistant", "", ()),
    ],
)
def test_a_message_is_read_for_its_speakers_own_words(raw, role, words, calls):
    message = read(raw)
    assert (message.role, message.words, message.calls) == (role, words, calls)


def test_an_image_has_the_same_digest_in_both_dialects_and_another_image_has_not():
    def digests(part):
        return read({"role": "user", "content": [part]}).attachments

    same = {"type": "input_image", "image_url": "data:image/png;base64,AAAA", "detail": "auto"}
    assert digests(image("AAAA")) == digests(same) != digests(image("AAAB"))


def test_text_tool_calls_images_and_schemas_are_counted():
    words = "a fairly ordinary sentence " * 20
    plain = count_tokens({"role": "user", "content": words})
    assert plain == tokens.count(words) + 4
    assert (
        count_tokens({"role": "user", "content": [{"type": "text", "text": words}, image("A" * 10**6)]})
        == plain + 765
    )
    assert count_tokens({"role": "assistant", "tool_calls": [call(json.dumps({"q": words}))]}) > plain
    assert count_tokens({"type": "function_call_output", "call_id": "c", "output": words}) == plain
    assert count_tools({"tools": [{"description": words}]}) > plain - 4
    assert count_tools({"tools": None}) == 0


def test_text_is_added_in_the_form_that_the_message_has():
    assert prepend({"role": "user", "content": "Hi", "x": 1}, "Notes") == {
        "role": "user",
        "content": "Notes\n\nHi",
        "x": 1,
    }
    assert append({"role": "system", "content": None}, "Pins")["content"] == "Pins"
    assert prepend({"role": "user", "content": [image("x")]}, "N")["content"] == [
        {"type": "text", "text": "N\n\n"},
        image("x"),
    ]
    assert (
        append({"role": "user", "content": [{"type": "input_text", "text": "Hi"}]}, "N")["content"][1]["type"]
        == "input_text"
    )


def test_every_text_is_changed_and_the_structure_is_kept():
    raw = {
        "role": "assistant",
        "content": [{"type": "text", "text": "Zoë", "cache_control": {"type": "ephemeral"}}, image("739154")],
        "reasoning_content": "Zoë wants it.",
        "thinking_blocks": [{"type": "thinking", "thinking": "Zoë", "signature": "739154"}],
        "tool_calls": [
            call('{"who": ["Zo\\u00eb \\"Z\\""],  "code": 739154, "n": 1.50}') | {"extra_content": "739154"}
        ],
    }
    before = copy.deepcopy(raw)
    changed = map_text(raw, hide)
    assert raw == before
    assert changed["content"] == [raw["content"][0] | {"text": "[forgotten]"}, image("739154")]
    assert changed["reasoning_content"] == "[forgotten] wants it."
    assert changed["thinking_blocks"] == [
        {"type": "thinking", "thinking": "[forgotten]", "signature": "739154"}
    ]
    arguments = '{"who": ["[forgotten] \\"Z\\""],  "code": "[forgotten]", "n": 1.50}'
    assert changed["tool_calls"] == [call(arguments) | {"extra_content": "739154"}]


@pytest.mark.parametrize(
    ("output", "changed"),
    [
        ('{"code": 739154}', '{"code": "[forgotten]"}'),
        ("[code 739154]", "[code [forgotten]]"),
        ('{"739154": 1}', '{"739154": 1}'),
    ],
)
def test_a_tool_result_that_is_json_stays_json(output, changed):
    assert map_text({"type": "function_call_output", "output": output}, hide)["output"] == changed


def test_what_a_providers_own_tools_ran_and_printed_is_text_too():
    call = {"type": "shell_call", "call_id": "c", "action": {"commands": ["grep 739154"]}}
    output = {"type": "shell_call_output", "call_id": "c", "output": [{"stdout": "739154"}]}
    assert "739154" not in str([map_text(call, hide), map_text(output, hide)])


def test_what_a_person_wrote_is_text_even_if_it_is_json():
    assert map_text({"role": "user", "content": '{"Zoë": 1}'}, hide)["content"] == '{"[forgotten]": 1}'


def test_a_message_with_nothing_to_change_is_the_same_object():
    raw = {
        "role": "assistant",
        "content": [{"type": "text", "text": "Hi"}],
        "tool_calls": [call('{"a": "\\n"}')],
    }
    assert map_text(raw, hide) is raw
    assert strip_thinking(raw) is raw


def test_signed_thinking_is_stripped_and_what_providers_want_back_is_kept():
    kept = {
        "role": "assistant",
        "content": "Hi",
        "reasoning_content": "Hm.",
        "tool_calls": [call("{}") | {"extra_content": 1}],
    }
    assert strip_thinking(kept | {"thinking_blocks": [{}], "reasoning_details": [{}]}) == kept
    assert strip_thinking({"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm."}]}) is None
    assert strip_thinking({"type": "reasoning", "id": "rs_1"}) is None
    assert strip_thinking({"type": "item_reference", "id": "rs_1"}) is None
    assert strip_thinking({"type": "function_call", "id": "fc_1", "call_id": "c"}) == {
        "type": "function_call",
        "call_id": "c",
    }
