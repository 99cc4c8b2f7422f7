"""The shapes that Claude Code 2.1 and Codex 0.177 sent under `memthru wrap`, in other words.

`benchmarks/agents/real_clients.py` runs the programs themselves.
"""

import json
import secrets

import httpx
import pytest

from tests.support.server import serve
from tests.support.upstream import Say

CONVENTION = "In this repository we use pnpm, never npm."
TASK = "Add a date formatting library and use it on the orders page."


def blocks(kind, *texts):
    return [{"type": kind, "text": text} for text in texts]


def claude_code(words, session):
    """Reminders come before the person's words, and a system message comes after them."""
    reminders = [
        f"<system-reminder>\n{text}\n</system-reminder>" for text in ("Keep commits short.", "Branch: main")
    ]
    messages = [
        {"role": "user", "content": blocks("text", *reminders, words)},
        {
            "role": "system",
            "content": [
                {"type": "text", "text": "# Environment\nA shell.", "cache_control": {"type": "ephemeral"}}
            ],
            "output_config": {"effort": "medium"},
        },
    ]
    system = blocks("text", "x-anthropic-billing-header: cc_entrypoint=sdk-cli;", "You help with code.")
    headers = {
        "user-agent": "claude-cli/2.1.358 (external, sdk-cli)",
        "x-api-key": "sk-ant-made-up",
        "anthropic-version": "2023-06-01",
        "x-claude-code-session-id": session,
        "x-claude-code-request-class": "main",
    }
    loop = [
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "toolu_1", "name": "Read", "input": {}}],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "toolu_1", "content": "zebra-4471"}],
        },
        {"role": "system", "content": blocks("text", "Plenty of tokens are left.")},
    ]
    body = {"model": "claude-test", "max_tokens": 128_000, "system": system, "messages": messages}
    return "/messages?beta=true", headers, body, "messages", loop


def codex(words, session):
    """Tools and instructions are input items, its set-up is one user message, and its shell is a custom tool."""

    def message(role, *texts):
        return {
            "type": "message",
            "id": f"msg_{secrets.token_hex(4)}",
            "role": role,
            "content": blocks("input_text", *texts),
        }

    items = [
        {"type": "additional_tools", "role": "developer", "tools": [{"type": "custom", "name": "exec"}]},
        message("developer", "You are Codex, and help with code."),
        message(
            "developer", "<skills_instructions>None.</skills_instructions>", "<tools>None deferred.</tools>"
        ),
        message(
            "user",
            "# AGENTS.md instructions for /shop\n\n<INSTRUCTIONS>\nKeep commits short.\n</INSTRUCTIONS>",
            "<environment_context>\n  <cwd>/shop</cwd>\n</environment_context>",
        ),
        message("user", words),
    ]
    headers = {"user-agent": "codex_exec/0.177.3", "originator": "codex_exec", "thread-id": session}
    loop = [
        {"type": "custom_tool_call", "call_id": "call_1", "name": "exec", "input": "text(1)"},
        {
            "type": "custom_tool_call_output",
            "call_id": "call_1",
            "output": blocks("input_text", "zebra-4471"),
        },
    ]
    return "/responses", headers, {"model": "gpt-test", "store": False, "input": items}, "input", loop


@pytest.mark.parametrize("client", [claude_code, codex])
def test_a_convention_reaches_every_round_of_the_next_run_in_its_project_alone(
    client, proxy, person, upstream
):
    def run(project, words):
        """One turn of two rounds. Gives what the client sent in each, and what went upstream."""
        path, headers, body, key, loop = client(words, secrets.token_hex(8))
        rounds = [body[key], body[key] + loop]
        upstream.script(Say(calls=[("Read", {})]), "Done.")
        for items in rounds:
            url = f"{proxy.url}/u/{person.user}/p/{project}/v1{path}"
            answer = httpx.post(
                url, headers=headers, json=body | {key: items, "stream": True}, trust_env=False
            )
            assert answer.status_code == 200, answer.text
        proxy.person(person.user, persona=project).flush()
        return rounds, [request.body for request in upstream.requests[-2:]], key

    run("shop", CONVENTION)
    rounds, (first, second), key = run("shop", TASK)
    assert CONVENTION in json.dumps(first)
    assert (second[key][: len(first[key])], second.get("system")) == (first[key], first.get("system"))
    assert second[key][len(first[key]) :] == rounds[1][len(rounds[0]) :]

    rounds, sent, key = run("blog", TASK)
    assert [body[key] for body in sent] == rounds

    stored = proxy.person(person.user, persona="shop").call("GET", "/api/notes")["notes"]
    assert {note["text"] for note in stored} == {CONVENTION, TASK, "Done."}


@pytest.mark.parametrize(
    ("words", "subject", "key", "value", "role"),
    [
        ("Tests live in tests/unit and run with vitest.", "project", "test runner", "vitest", "instruction"),
        ("We settled on Postgres rather than MySQL.", "the repo", "database", "Postgres", "profile"),
    ],
)
def test_what_an_extractor_files_under_the_project_is_in_its_profile(
    tmp_path, upstream, words, subject, key, value, role
):
    fact = {"quote": words, "subject": subject, "key": key, "value": value, "role": role}
    upstream.on_task("extract", {"facts": [fact]})
    with serve(tmp_path / "data", upstream=upstream.url, embedder="none") as server:
        project = server.person(persona="shop")
        for said in (words, TASK):
            path, headers, body, *_ = claude_code(said, secrets.token_hex(8))
            assert project.api.post(f"/v1{path}", headers=headers, json=body).is_success
            project.flush()
    assert value in upstream.chats[-1].prompt.partition("<profile>")[2].partition("</profile>")[0]
