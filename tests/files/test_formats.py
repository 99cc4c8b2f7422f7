"""What each app's file becomes, where that takes more than reading its fields."""

import pytest

from memthru.errors import BadRequest, Forbidden
from memthru.notes import Space, iso
from tests.support import files
from tests.support.files import (
    chatgpt_chat,
    chatgpt_message,
    claude_code_line,
    jsonl,
    read,
    texts,
    upload,
    zipped,
)


def said(content, **more):
    return [
        (note.source, note.text, not note.approximate and iso(note.time)) for note in read(content, **more)[0]
    ]


def test_each_list_of_openai_messages_is_a_conversation_of_its_own():
    hello = {"messages": [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi."}]}
    notes, _ = read(jsonl(hello, hello, hello | {"created_at": 1741000000}))
    assert [[other.conversation for other in notes].count(note.conversation) for note in notes] == [2] * 6
    assert len({note.origin for note in notes}) == 6
    assert [note.approximate for note in notes] == [True] * 4 + [False] * 2
    assert texts({"messages": [{"role": "system", "content": "Be kind."}, *hello["messages"]]}) == [
        "Hello",
        "Hi.",
    ]


def libre(id, parent, text, minute=None, **more):
    time = {} if minute is None else {"createdAt": f"2025-03-23T09:{minute:02}:00.000Z"}
    return (
        {"messageId": id, "parentMessageId": parent, "isCreatedByUser": id < "m", "text": text} | time | more
    )


def test_librechat_gives_the_branch_that_went_on_flat_or_nested():
    parts = [{"type": "think", "think": "Hm."}, {"type": "text", "text": "Second try."}]
    ask, first = libre("a", None, "Name my boat.", 1), libre("x", "a", "First try.", 2)
    second, thanks = libre("y", "a", "", content=parts), libre("b", "y", "Thanks.", 4)
    expected = [
        ("said", "Name my boat.", "2025-03-23T09:01:00Z"),
        ("replied", "Second try.", "2025-03-23T09:01:00Z"),
        ("said", "Thanks.", "2025-03-23T09:04:00Z"),
    ]
    tree = [ask | {"children": [second | {"children": [thanks]}, first]}]
    for messages in ({"messages": [ask, first, second, thanks]}, {"messages": tree}, {"messagesTree": tree}):
        assert said({"conversationId": "c"} | messages) == expected


def test_librechat_messages_with_no_links_are_all_kept():
    messages = [libre("a", None, "One", 1), libre("x", None, "Two", 2)]
    assert texts({"conversationId": "c", "messages": messages}) == ["One", "Two"]


def test_gemini_gives_prompts_and_replies_oldest_first_and_a_pause_ends_a_conversation():
    later = [
        {"header": "Gemini Apps", "title": f"Prompted\xa0{text}", "time": f"2025-03-23T{time}:00Z"}
        for text, time in (("Next day's work", "15:00"), ("And roses?", "09:10"))
    ]
    search = {"header": "Search", "title": "Searched for tides", "time": "2025-03-24T09:00:00Z"}
    notes, report = read([search, *later, *files.GEMINI])
    assert [(note.source, note.text, iso(note.time)[11:16]) for note in notes] == [
        ("said", "When do I prune a Grüner Veltliner?", "09:00"),
        ("replied", "In winter & dry weather:\n- cut low", "09:00"),
        ("said", "And roses?", "09:10"),
        ("said", "Next day's work", "15:00"),
    ]
    assert [note.conversation == notes[0].conversation for note in notes] == [True, True, True, False]
    assert report.skipped == {"activity that is no prompt to Gemini": 1}


def test_claude_code_gives_only_what_the_person_and_the_model_said():
    reminder = {"type": "text", "text": "<system-reminder>The date has changed.</system-reminder>"}
    lines = [
        {"type": "summary", "summary": "Packages", "leafUuid": "u2"},
        {"type": "file-history-snapshot", "messageId": "u0"},
        claude_code_line("user", [reminder, {"type": "text", "text": "Use pnpm here."}]),
        claude_code_line(
            "assistant", [{"type": "thinking", "thinking": "Hm."}, {"type": "tool_use", "id": "t"}]
        ),
        claude_code_line("user", [{"type": "tool_result", "tool_use_id": "t", "content": "42 files"}]),
        claude_code_line("user", "Search the tree.", isSidechain=True),
        claude_code_line("user", "A skill's text.", isMeta=True),
        claude_code_line("user", "The story so far.", isCompactSummary=True),
        claude_code_line("user", "<command-name>/clear</command-name>"),
        claude_code_line("user", [{"type": "text", "text": "[Request interrupted by user]"}]),
        claude_code_line("assistant", [{"type": "text", "text": "Switched."}]),
    ]
    time = "2025-03-23T09:00:00Z"
    assert said(jsonl(*lines)) == [("said", "Use pnpm here.", time), ("replied", "Switched.", time)]


def test_claude_code_drops_a_rewound_branch_and_keeps_what_was_typed_while_it_worked():
    def line(id, parent, kind, content=None, **more):
        return claude_code_line(kind, content, uuid=id, parentUuid=parent, **more)

    steer = {"type": "queued_command", "prompt": "Leave the tests alone.", "origin": {"kind": "human"}}
    lines = [
        line("a", None, "user", "Tidy the parser."),
        line("b", "a", "assistant", "Which part?"),
        line("c", "b", "user", "All of it."),
        line("d", "c", "assistant", "Rewriting everything."),
        line("e", "b", "user", "Only the dates."),
        {"type": "queue-operation", "operation": "remove", "content": steer["prompt"], "sessionId": "s1"},
        line("f", "e", "attachment", attachment=steer),
        line("g", "f", "attachment", attachment=steer | {"prompt": "Hurry.", "origin": {"kind": "peer"}}),
        line("h", "g", "user", "Another Claude session sent a message:\nI use tabs."),
        line("i", "h", "assistant", "Done."),
    ]
    projects = zipped({"p/s1.jsonl": jsonl(*lines), "p/memory/MEMORY.md": "- [Style](style.md)"})
    assert texts(projects) == ["Tidy the parser.", "Which part?", "Only the dates.", steer["prompt"], "Done."]


def test_a_document_gives_a_note_for_each_paragraph_with_its_name_and_headings():
    text = f"---\ndate: 2025-03-23\n---\n{files.DOCUMENT}\nSails\n-----\n- main\n- jib\n\n```\n# no heading\n\nls\n```"
    assert said(text, name="notes/boat.md") == [
        ("written", text, "2025-03-23T12:00:00Z")
        for text in (
            "boat.md > Boat: The mooring is in Olhão,\nby the market.",
            "boat.md > Boat > Engine: Change the oil in May.",
            "boat.md > Boat > Sails: - main\n- jib",
            "boat.md > Boat > Sails: ```\n# no heading\n\nls\n```",
        )
    ]


@pytest.mark.parametrize(
    "text",
    [
        "# Memory leaks in C\nFree what you take.",
        "| name | description |\n|---|---|\n| a | b |",
        '```json\n{"role": "user"}\n```',
    ],
)
def test_a_document_is_not_taken_for_what_it_speaks_of(text):
    notes, report = read(text, name="a.md")
    assert report.formats == ["document"] and [note.pinned for note in notes] == [False]


def test_a_text_file_may_begin_like_json_and_an_empty_one_says_so():
    assert texts("[1] Tides, by Ada.", name="a.txt") == ["a.txt: [1] Tides, by Ada."]
    with pytest.raises(BadRequest, match="is empty"):
        read("\n", name="MEMORY.md")


def test_a_text_with_no_blank_line_is_cut_between_sentences_and_loses_nothing():
    text = " ".join(f"This is sentence {number}." for number in range(5000))
    pieces = [piece.removeprefix("a.txt: ") for piece in texts(text, name="a.txt")]
    assert " ".join(pieces) == text and max(map(len, pieces)) <= 2000


def test_documents_are_taken_from_a_folder_of_notes_and_not_from_an_apps_export():
    assert len(texts(zipped({"boat.md": files.DOCUMENT, "2025-03-23.md": "Planted the quince."}))) == 3
    assert len(texts(zipped({"README.md": files.DOCUMENT, "conversations.json": files.CHATGPT}))) == 2


def claude(id, parent, sender, text, minute):
    time = f"2025-03-23T09:{minute:02}:00Z"
    return {"uuid": id, "parent_message_uuid": parent, "sender": sender, "text": text, "created_at": time}


def test_of_claudes_edited_variants_the_one_that_the_chat_went_on_from_is_taken():
    messages = [
        claude("a", "root", "human", "I live in Leeds.", 1),
        claude("x", "a", "assistant", "Leeds is lovely.", 2),
        claude("b", "root", "human", "I live in York.", 3),
        claude("y", "b", "assistant", "York is lovely.", 4),
        claude("c", "root", "human", "I live in Hull.", 5),
    ]
    assert texts([{"uuid": "c", "chat_messages": messages}]) == ["I live in York.", "York is lovely."]


def test_a_voice_note_to_claude_is_a_message():
    message = {"sender": "human", "text": "", "content": [{"type": "voice_note", "transcript": "Buy oats."}]}
    assert texts([{"uuid": "c", "chat_messages": [message]}]) == ["Buy oats."]


def test_chatgpts_citations_are_removed_and_other_brackets_stay():
    reply = chatgpt_message("assistant", "It opens at nine 【3:0†source】【11†(a site)】. 【重要】")
    assert texts([chatgpt_chat(reply)]) == ["It opens at nine. 【重要】"]


def test_a_session_that_openclaw_saved_gives_messages_and_no_ids():
    day = (
        "# Session: 2025-03-23 10:25:15 UTC\n\n- **Session Key**: agent:main:main\n- **Session ID**: 1910-7e5c\n"
        "- **Source**: webchat\n\n## Conversation Summary\n\nuser: I keep bees.\nassistant: Two things:\n\n"
        "## Hives\n- count them\n"
    )
    notes, _ = read(day, name="memory/2025-03-23-1025.md")
    assert [(note.kind, note.source, note.text, note.conversation, iso(note.time)) for note in notes] == [
        ("message", "said", "I keep bees.", "1910-7e5c", "2025-03-23T10:25:15Z"),
        ("message", "replied", "Two things:\n\n## Hives\n- count them", "1910-7e5c", "2025-03-23T10:25:15Z"),
    ]


def test_a_block_quote_is_one_pin():
    pins = "- Likes tea.\n> Never book a flight\n> before nine.\n> Ask first.\n"
    assert texts(pins, name="MEMORY.md") == ["Likes tea.", "Never book a flight\nbefore nine.\nAsk first."]


MEM0 = {
    "results": [
        {"memory": "Likes tea", "user_id": "ada", "categories": ["food"], "metadata": {"ticket": 7}},
        {"memory": "Runs on Sundays", "user_id": "ada", "agent_id": "coach"},
        {"memory": "Has a cat", "user_id": "bo"},
    ]
}


def stored(memory, **names):
    return [(note.text, note.metadata) for note in memory.space(Space(**names)).notes.page().notes]


def test_mem0s_users_and_agents_get_their_own_spaces_and_keep_their_metadata(memory):
    files = memory.space(Space()).files
    report = files.import_([upload(MEM0)], each_user=True)
    assert report.spaces == {"default/ada/default": 1, "default/ada/coach": 1, "default/bo/default": 1}
    assert stored(memory, user="ada") == [("Likes tea", {"ticket": 7, "categories": ["food"]})]
    assert stored(memory, user="ada", persona="coach") == [("Runs on Sundays", {})]
    assert stored(memory, user="bo") == [("Has a cat", {})]
    assert files.import_([upload(MEM0)], each_user=True).added == 0


def test_a_persona_that_is_named_takes_all_of_a_users_mem0_memories():
    notes, _ = read(MEM0, space=Space(user="ada", persona="work"))
    assert [note.metadata.get("agent_id") for note in notes] == [None, "coach"]


def test_a_users_own_key_cannot_import_for_other_users(memory):
    with pytest.raises(Forbidden):
        memory.space(Space(user="ada").for_user()).files.import_([upload(MEM0)], each_user=True)
    assert stored(memory, user="bo") == []
