"""Claude Code, Codex and OpenClaw: the shapes that they send, with their markers and otherwise in our own words."""

import pytest

from tests.support.server import ask_claude
from tests.support.upstream import Say

RULE = "We use pnpm in this repository, never npm."
ASKED = "Which package manager do we use, pnpm or npm?"
REMINDER = "<system-reminder>\nToday is a Tuesday.\n</system-reminder>"
CLAUDE = [{"type": "text", "text": "You are Claude Code, Anthropic's official CLI for Claude."}]
METADATA = 'Conversation info (untrusted metadata):\n```json\n{"message_id": "17"}\n```\n\n'
SENDER = 'Sender (untrusted metadata):\n```json\n{"label": "Ada"}\n```\n\n'
OPENCLAW = {"role": "system", "content": "You are a personal assistant running inside OpenClaw."}
TOOLS = {"type": "additional_tools", "role": "developer", "tools": [{"type": "function", "name": "shell"}]}


def user(*parts, kind="text"):
    return {"role": "user", "content": [{"type": kind, "text": part} for part in parts]}


def assistant(words):
    return {"role": "assistant", "content": words}


def claude(person, *messages, headers=None, session="one", **body):
    body = {"model": "claude-haiku-4-5", "max_tokens": 999, "system": CLAUDE, "messages": messages} | body
    headers = {"user-agent": "claude-cli/2.1.0 (external, cli)", "x-claude-code-session-id": session} | (
        headers or {}
    )
    answer = person.api.post("/v1/messages?beta=true", json=body, headers=headers)
    assert answer.is_success, answer.text
    return answer.headers["x-memory-status"]


def codex(person, *items, headers=None):
    set_up = [
        TOOLS,
        {
            "type": "message",
            "role": "developer",
            "content": [{"type": "input_text", "text": "Work carefully."}],
        },
        user("# AGENTS.md instructions for /src\n\nKeep lines short.", kind="input_text"),
        user("<environment_context>\n<cwd>/src</cwd>\n</environment_context>", kind="input_text"),
    ]
    body = {"model": "gpt-4o-mini", "store": False, "input": [*set_up, *items]}
    answer = person.api.post(
        "/v1/responses", json=body, headers={"originator": "codex_exec"} | (headers or {})
    )
    assert answer.is_success, answer.text
    return answer.headers["x-memory-status"]


def test_claude_code_stores_only_the_persons_words_and_gets_them_in_its_next_session(person, upstream):
    command = "<command-name>/clear</command-name>", "<local-command-stdout></local-command-stdout>"
    claude(
        person,
        user(REMINDER, *command, RULE),
        {"role": "assistant", "content": "Noted."},
        user("[Request interrupted by user]", "Go on."),
    )
    assert person.texts(source="said") == [RULE, "Go on."]
    claude(person, user(REMINDER, ASKED), session="two")
    assert RULE in upstream.chats[-1].prompt


def test_claude_codes_reminder_beside_a_result_starts_no_turn(person, upstream):
    use = {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "Skill", "input": {}}]}
    result = user(REMINDER, "Base directory for this skill: /skills/tidy")
    result["content"].insert(0, {"type": "tool_result", "tool_use_id": "t", "content": "Launching"})
    claude(person, user(RULE), use, result)
    assert person.texts() == [RULE, "Noted."]
    assert upstream.chats[0].body["messages"][2] == result


def test_what_claude_code_said_before_it_compacted_stays_in_memory(person, upstream):
    summary = "This session is being continued from a previous conversation. It was about tooling."
    claude(person, user(RULE))
    claude(person, user(RULE), assistant("Noted."), user("Add a lint script."))
    claude(person, user(summary, "Now add a test script."))
    claude(person, user(summary, "Now add a test script."), assistant("Noted."), user(ASKED))
    assert person.texts(source="said") == [RULE, "Add a lint script.", "Now add a test script.", ASKED]
    assert RULE in upstream.chats[-1].prompt


@pytest.mark.parametrize(
    ("last", "more"),
    [
        (ASKED, {"headers": {"x-claude-code-agent-id": "a1"}}),
        (ASKED, {"headers": {"x-claude-code-request-class": "auxiliary"}}),
        (
            ASKED,
            {
                "system": [
                    *CLAUDE,
                    {"type": "text", "text": "Generate a concise, sentence-case title for this."},
                ]
            },
        ),
        ("quota", {"max_tokens": 1}),
        ("[SUGGESTION MODE: say what comes next]", {}),
        ("Your task is to create a detailed summary of the conversation so far, in sections.", {}),
    ],
)
def test_claude_codes_children_and_background_requests_pass_untouched(person, upstream, last, more):
    person.write(RULE, pinned=True)
    assert claude(person, user(REMINDER, last), **more) == "off; reason=task"
    assert (person.texts(), "never npm" in upstream.chats[0].prompt) == ([RULE], False)


def test_claude_codes_system_message_after_the_users_stays_where_it_is(person, upstream):
    person.write("Allergic to peanuts.", pinned=True)
    after = {
        "role": "system",
        "content": [{"type": "text", "text": "# Environment"}],
        "output_config": {"effort": "low"},
    }
    claude(person, user(REMINDER, RULE), after)
    claude(person, user(REMINDER, RULE), after, assistant("Noted."), user("Go on."), after)
    assert upstream.chats[1].body["messages"][1::3] == [after, after]
    assert "peanuts" in upstream.chats[1].texts[0]
    assert person.texts(kind="message") == [RULE, "Noted.", "Go on.", "Noted."]


@pytest.mark.parametrize("child", [False, True])
def test_a_background_request_loses_only_thinking_that_was_signed_over_notes(person, upstream, child):
    person.write("Allergic to peanuts.", pinned=True)
    upstream.default = Say("Done.", reasoning="Hm.")
    headers = {"user-agent": "claude-cli/2.1.0"} | ({"x-claude-code-agent-id": "a1"} if child else {})
    messages = [user("Tidy the orders page.")]
    ask_claude(person, messages, extra_headers=headers)
    ask_claude(person, [*messages, user("[SUGGESTION MODE: say what comes next]")], extra_headers=headers)
    assert (b"signature" in upstream.chats[1].raw) == child


def test_claude_codes_main_request_is_no_task(person):
    assert claude(person, user("quota"), headers={"x-claude-code-request-class": "main"}) == "ok"


def test_codexs_set_up_is_not_stored_and_pins_join_its_instructions(person, upstream):
    person.write("Allergic to peanuts.", pinned=True)
    codex(person, user(RULE, kind="input_text"))
    codex(person, user(ASKED, kind="input_text"))
    assert person.texts(source="said") == [RULE, ASKED]
    sent = upstream.chats[1]
    assert (sent.body["input"][0], "instructions" in sent.body) == (TOOLS, False)
    assert "peanuts" in sent.texts[1]
    assert RULE in sent.prompt
    assert codex(person, user("Review this."), headers={"x-openai-subagent": "review"}) == "off; reason=task"


def test_codexs_request_for_a_title_is_not_stored(person):
    asked = user(f"Generate a concise, single-line task title of at most 36 characters.\n\n{RULE}")
    assert (codex(person, asked), person.texts()) == ("off; reason=task", [])


def test_codexs_request_to_compact_leaves_the_last_turn_as_it_was(person):
    codex(person, user(RULE))
    assert (
        codex(person, user(RULE), assistant("Noted."), {"type": "compaction_trigger"}) == "off; reason=task"
    )
    codex(person, user(RULE), {"type": "compaction", "encrypted_content": "opaque"}, user("Go on."))
    assert person.texts(kind="message") == [RULE, "Noted.", "Go on.", "Noted."]


def test_a_cut_keeps_codexs_tools_and_set_up_and_a_compaction(person, upstream):
    compaction = {"type": "compaction", "encrypted_content": "opaque"}
    history = [user("An early request."), compaction]
    for number in range(12):
        history += [user(f"Step {number}. " + "word " * 60), assistant("Done.")]
    assert (
        codex(
            person, *history, user("Next."), headers={"X-Memory-Policy": "hybrid", "X-Memory-Budget": "600"}
        )
        == "ok"
    )
    sent = upstream.chats[0]
    assert len(sent.messages) < 20
    assert (sent.messages[0], sent.messages[4]) == (TOOLS, compaction)
    assert [text[:11] for text in sent.texts[1:4]] == ["Work carefu", "# AGENTS.md", "<environmen"]


def test_openclaw_stores_the_words_without_their_metadata_and_no_heartbeat(person, upstream):
    messages = [OPENCLAW, user(f"{METADATA}{SENDER}[Mon 2026-02-23 10:54 GMT-7] {RULE}")]
    person.send(messages)
    messages += [assistant("Noted."), user("[Mon 2026-02-23 11:24 GMT-7] [OpenClaw heartbeat poll]")]
    upstream.script(Say(calls=[("read", {})]), "HEARTBEAT_OK")
    assert person.send(messages).status == "off; reason=task"
    call = {"id": "c", "type": "function", "function": {"name": "read", "arguments": "{}"}}
    messages += [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "Nothing."},
    ]
    assert person.send(messages).status == "off; reason=task"
    person.send([*messages, assistant("HEARTBEAT_OK"), user(f"{METADATA}What does the heartbeat do?")])
    assert person.texts() == [RULE, "Noted.", "What does the heartbeat do?", "Noted."]
