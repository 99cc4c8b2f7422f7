"""Each app's chats become the turns that the person saw, with their own dates."""

from datetime import UTC, datetime

import pytest

from memthru.errors import BadRequest
from memthru.notes import Space, iso
from tests.support import files
from tests.support.files import chatgpt_chat, chatgpt_message, jsonl, read, texts


def test_a_plain_line_keeps_its_date_source_speaker_and_conversation():
    line = {
        "role": "user",
        "content": "Hi",
        "time": "2026-03-01T10:00:00+01:00",
        "conversation": 7,
        "name": "Ada",
    }
    (said, replied), report = read(jsonl(line, {"role": "assistant", "content": "<think>hm</think>Hello"}))
    assert (iso(said.time), said.source, said.speaker, said.conversation) == (
        "2026-03-01T09:00:00Z",
        "said",
        "Ada",
        "7",
    )
    assert (replied.text, replied.source, replied.approximate, said.approximate) == (
        "Hello",
        "replied",
        True,
        False,
    )
    assert report.formats == ["jsonl"] and not report.skipped


def test_plain_lines_that_nobody_said_are_skipped_with_a_reason():
    notes, report = read(
        jsonl(
            {"role": "system", "content": "Be brief."},
            {
                "role": "user",
                "content": [{"type": "text", "text": "Look"}, {"type": "image_url", "image_url": {}}],
            },
            {"role": "assistant", "content": None, "tool_calls": []},
            {"role": "tool", "content": "42"},
        )
    )
    assert [note.text for note in notes] == ["Look"]
    assert report.public()["skipped"] == [
        {"reason": "system and tool messages are not remembered", "count": 2, "first": "the file, line 1"},
        {"reason": "no text", "count": 1, "first": "the file, line 3"},
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"role": "user"}', '"content" is missing'),
        ('{"content": "x"}', '"role" is missing'),
        ('{"role": "narrator", "content": "x"}', "narrator"),
        ('{"role": "user", "content": {"a": 1}}', '"content" must be a string'),
        ('{"role": "user", "content": "x", "time": "last week"}', "'last week' is not a time"),
        ('{"role": "user", "content": "x", "conversation": "' + "c" * 300 + '"}', "over 256 characters"),
        ('"words"', "must be an object"),
        ('{"role": "user", "content": "x}', "a string is not closed"),
        ("{'role': 'user'}", "column 2"),
    ],
)
def test_a_bad_plain_line_is_named(line, cause):
    with pytest.raises(BadRequest, match="line 4") as refusal:
        read(files.PLAIN + line + "\n" + files.PLAIN)
    assert cause in refusal.value.message


def test_chatgpt_gives_the_current_branch_without_reasoning_tools_or_hidden_nodes():
    picture = {"content_type": "image_asset_pointer", "asset_pointer": "file-1"}
    spoken = {"content_type": "audio_transcription", "text": "Said aloud."}
    chat = chatgpt_chat(
        chatgpt_message("system", ""),
        chatgpt_message("user", "Hidden", metadata={"is_visually_hidden_from_conversation": True}),
        chatgpt_message(
            "user", content={"content_type": "multimodal_text", "parts": [picture, "Typed.", spoken]}
        ),
        chatgpt_message("assistant", content={"content_type": "thoughts", "thoughts": []}),
        chatgpt_message(
            "assistant", content={"content_type": "reasoning_recap", "content": "Thought for 2s"}
        ),
        chatgpt_message("assistant", "search('x')", recipient="web"),
        chatgpt_message("tool", "Results"),
        None,
        chatgpt_message(
            "assistant",
            'Try \ue200entity\ue202["city","Porto",0]\ue201.\ue200cite\ue202turn0\ue201',
            time=1741000099.5,
        ),
    )
    chat["mapping"]["old"] = {"parent": "n3", "message": chatgpt_message("assistant", "Regenerated away")}
    notes, report = read([chat])
    assert [(note.text, note.time.timestamp()) for note in notes] == [
        ("Typed.\nSaid aloud.", 1741000000),
        ("Try Porto.", 1741000099.5),
    ]
    assert report.skipped.total() == 7


def test_chatgpt_conversations_that_are_empty_unmapped_or_not_to_be_remembered_are_skipped():
    private = chatgpt_chat(chatgpt_message("user", "Private"), is_do_not_remember=True)
    lost = chatgpt_chat(
        chatgpt_message("user", "One"), chatgpt_message("assistant", "Two"), current_node=None
    )
    loop = chatgpt_chat(chatgpt_message("user", "Round"))
    loop["mapping"]["n0"]["parent"] = "n1"
    notes, report = read([None, {"title": "No mapping", "create_time": None}, private, lost, loop])
    assert [note.text for note in notes] == ["One", "Two", "Round"]
    assert report.skipped["a conversation marked do-not-remember"] == 1


def test_the_chatgpt_profile_is_kept_once_and_is_no_turn():
    content = {"content_type": "user_editable_context", "user_profile": "About the user:\n```I am a vet.```"}
    chats = [chatgpt_chat(chatgpt_message("user", content=content), id=id_) for id_ in "ab"]
    assert [(note.kind, note.source, note.text) for note in read(chats)[0]] == [
        ("journal", "written", "I am a vet.")
    ]


def test_claude_prefers_text_blocks_and_drops_thinking_and_tools():
    thinking = {"type": "thinking", "thinking": "Hm."}
    messages = [
        {"sender": "human", "text": "Only text.", "content": [], "created_at": "2025-03-03T09:00:00.123456Z"},
        None,
        {
            "sender": "assistant",
            "text": "Hm. Blocks.",
            "content": [thinking, {"type": "text", "text": "Blocks."}],
        },
        {"sender": "assistant", "text": "Hm.", "content": [thinking, {"type": "tool_use", "name": "search"}]},
    ]
    notes, _ = read([{"uuid": "u", "chat_messages": messages}, {"uuid": "v", "chat_messages": None}])
    assert [(note.source, note.text) for note in notes] == [("said", "Only text."), ("replied", "Blocks.")]
    assert {iso(note.time) for note in notes} == {"2025-03-03T09:00:00.123456Z"}


def test_open_webui_walks_up_from_the_current_message_and_drops_reasoning():
    thought = '<details type="reasoning" done="true">\n<summary>Thought</summary>\n> hm\n</details>\n'
    messages = {
        "c": {"role": "assistant", "content": thought + "Kept.", "parentId": "a", "timestamp": 1741000009},
        "a": {"role": "user", "content": "Asked.", "parentId": None, "timestamp": 1741000000},
        "b": {"role": "assistant", "content": "Regenerated away.", "parentId": "a"},
    }
    chat = {"history": {"currentId": "c", "messages": messages}}
    for export in ([{"id": "x", "chat": chat}], jsonl({"id": "x", "chat": chat}), [chat]):
        assert texts(export) == ["Asked.", "Kept."]


def test_sillytavern_keeps_hidden_turns_and_drops_the_apps_own_notices():
    chat = files.SILLYTAVERN + jsonl(
        {"name": "Ada", "is_user": True, "is_system": True, "mes": "Hidden by me."},
        {"name": "Mirela", "is_user": False, "is_system": True, "mes": "Hidden reply.", "extra": {}},
        {"name": "SillyTavern System", "is_user": False, "is_system": True, "mes": "Help page"},
        {
            "name": "Ada",
            "is_user": False,
            "is_system": True,
            "mes": "A comment",
            "extra": {"type": "comment"},
        },
    )
    notes, _ = read(chat)
    assert [(note.speaker, note.source) for note in notes] == [
        ("Mirela", "replied"),
        ("Ada", "said"),
        ("Ada", "said"),
        ("Mirela", "replied"),
    ]
    assert notes[0].time == datetime(2023, 6, 19, 14, 20, tzinfo=UTC)
    assert len({note.conversation for note in notes}) == 1


def memories(count, user="ada"):
    return [{"id": str(n), "memory": f"{user} {n}", "user_id": user} for n in range(count)]


def test_mem0_memories_are_inferred_and_keep_their_dates():
    [note], report = read(files.MEM0)
    assert (note.source, iso(note.time), report.warnings) == ("inferred", "2025-03-23T09:00:00Z", [])
    assert texts(memories(2)) == ["ada 0", "ada 1"]


def test_a_mem0_file_that_may_be_one_page_is_warned_about():
    assert "exactly 20" in read({"results": memories(20)})[1].warnings[0]
    assert "next" in read({"results": memories(3), "next": "?page=2"})[1].warnings[0]


def test_mem0_users_are_never_pooled():
    both = memories(1) + memories(1, "bo")
    with pytest.raises(BadRequest, match=r"'ada', 'bo'.*--from-user"):
        read(both)
    assert texts(both, from_user="bo") == ["bo 0"]
    assert texts(both, space=Space(user="ada")) == ["ada 0"]
