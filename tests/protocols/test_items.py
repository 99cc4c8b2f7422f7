import copy
import json

import pytest

from memthru import tokens
from memthru.protocols import CHAT, MESSAGES, RESPONSES


def protocol_of(raw):
    return RESPONSES if "type" in raw or "input_" in str(raw) else CHAT


def read(raw):
    return protocol_of(raw).read(raw)


def count_tokens(raw):
    return protocol_of(raw).count_tokens(raw)


def map_text(raw, change):
    return protocol_of(raw).map_text(raw, change)


def stripped(*turn, in_loop=False, scrubbed=False):
    return protocol_of(turn[0]).strip_thinking(turn, in_loop=in_loop, scrubbed=scrubbed)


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
        (
            {"role": "assistant", "content": "[THINK]Hm.[/THINK]Try a budget."},
            "assistant",
            "Try a budget.",
            (),
        ),
        ({"role": "assistant", "content": "Hm.[/THINK]Yes."}, "assistant", "Yes.", ()),
        ({"role": "assistant", "content": "[THINK]Cut off in the mid"}, "assistant", "", ()),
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
    assert CHAT.count_tools({"tools": [{"description": words}]}) > plain - 4
    assert CHAT.count_tools({"tools": None}) == 0


def test_text_is_added_in_the_form_that_the_message_has():
    assert CHAT.prepend({"role": "user", "content": "Hi", "x": 1}, "Notes") == {
        "role": "user",
        "content": "Notes\n\nHi",
        "x": 1,
    }
    assert CHAT.append({"role": "system", "content": None}, "Pins")["content"] == "Pins"
    assert CHAT.prepend({"role": "user", "content": [image("x")]}, "N")["content"] == [
        {"type": "text", "text": "N\n\n"},
        image("x"),
    ]
    assert (
        RESPONSES.append({"role": "user", "content": [{"type": "input_text", "text": "Hi"}]}, "N")["content"][
            1
        ]["type"]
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
    assert stripped(raw)[0] is raw


def test_signed_thinking_is_stripped_and_what_providers_want_back_is_kept():
    kept = {
        "role": "assistant",
        "content": "Hi",
        "reasoning_content": "Hm.",
        "tool_calls": [call("{}") | {"extra_content": 1}],
    }
    assert stripped(kept | {"thinking_blocks": [{}], "reasoning_details": [{}]}) == [kept]
    assert stripped({"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm."}]}) == []
    assert stripped({"type": "reasoning", "id": "rs_1"}, {"type": "item_reference", "id": "rs_2"}) == []
    assert stripped({"type": "function_call", "id": "fc_1", "call_id": "c"}) == [
        {"type": "function_call", "call_id": "c"}
    ]


@pytest.mark.parametrize(
    ("maker", "in_loop", "kept"),
    [
        ("google-gemini-v1", True, True),
        ("google-gemini-v1", False, False),
        ("anthropic-claude-v1", True, False),
    ],
)
def test_geminis_signature_stays_while_its_tool_loop_is_open(maker, in_loop, kept):
    raw = {"role": "assistant", "tool_calls": [call("{}")], "reasoning_details": [{"format": maker}]}
    assert ("reasoning_details" in stripped(raw, in_loop=in_loop)[0]) == kept


def test_a_providers_own_tool_never_goes_on_without_its_reasoning():
    thought, answer = {"type": "reasoning", "id": "rs_1"}, {"type": "message", "role": "assistant"}
    search = [thought, {"type": "web_search_call", "id": "ws_1"}]
    shell = [thought, {"type": "shell_call", "call_id": "c"}, {"type": "shell_call_output", "call_id": "c"}]
    assert stripped(*search, thought, answer | {"id": "msg_1"}) == [*search, answer]
    assert stripped(*search, answer | {"id": "msg_1"}, scrubbed=True) == [answer]
    assert stripped(*shell, scrubbed=True) == shell


def result(id, content, **more):
    return {"type": "tool_result", "tool_use_id": id, "content": content, **more}


@pytest.mark.parametrize(
    ("protocol", "asked", "answered"),
    [
        (
            CHAT,
            {"role": "assistant", "tool_calls": [call("{}")]},
            {"role": "tool", "tool_call_id": "c1", "content": "busy"},
        ),
        (
            RESPONSES,
            {"type": "function_call", "call_id": "c1", "name": "dial"},
            {
                "type": "function_call_output",
                "call_id": "c1",
                "output": [{"type": "input_text", "text": "busy"}],
            },
        ),
        (
            MESSAGES,
            {"role": "assistant", "content": [{"type": "tool_use", "id": "c1", "name": "dial"}]},
            {"role": "user", "content": [result("c1", [{"type": "text", "text": "busy"}], is_error=True)]},
        ),
    ],
)
def test_a_tools_result_is_found_and_replaced(protocol, asked, answered):
    assert (protocol.read(asked).calls, protocol.read(asked).call_names) == (("c1",), ("dial",))
    assert (protocol.read(answered).role, protocol.read(answered).result) == ("tool", ("c1", "busy"))
    assert protocol.read(protocol.with_result(answered, "gone")).result == ("c1", "gone")


def test_anthropics_results_are_read_apart_from_the_users_words_and_sent_together():
    words = {"type": "text", "text": "Try Bergen."}
    body = {"messages": [{"role": "user", "content": [result("a", "1"), result("b", "2"), words]}]}
    items = MESSAGES.items(body, 10)
    assert [(one.role, one.words) for one in map(MESSAGES.read, items)] == [
        ("tool", ""),
        ("tool", ""),
        ("user", "Try Bergen."),
    ]
    assert MESSAGES.with_items(body, items) == body
    noted = MESSAGES.with_items(body, [*items[:2], MESSAGES.prepend(items[2], "Notes")])["messages"]
    assert [block["type"] for block in noted[0]["content"]] == ["tool_result", "tool_result", "text", "text"]
    assert MESSAGES.with_items(body, items[2:])["messages"] == [{"role": "user", "content": [words]}]


def test_anthropics_tool_input_and_text_documents_are_text_and_its_images_are_not():
    picture = {"type": "image", "source": {"type": "base64", "data": "739154"}}
    paper = {"type": "document", "source": {"type": "text", "data": "Zoë " * 2000}}
    use = {"type": "tool_use", "id": "c", "name": "dial", "input": {"code": 739154, "who": {"name": "Zoë"}}}
    changed = MESSAGES.map_text({"role": "assistant", "content": [picture, paper, use]}, hide)["content"]
    assert changed[0] == picture
    assert "Zoë" not in str(changed[1])
    assert changed[2]["input"] == {"code": "[forgotten]", "who": {"name": "[forgotten]"}}
    assert MESSAGES.count_tokens({"role": "user", "content": [paper]}) > 2000
    assert (
        MESSAGES.count_tokens({"role": "assistant", "content": [use | {"input": {"body": "word " * 500}}]})
        > 500
    )
