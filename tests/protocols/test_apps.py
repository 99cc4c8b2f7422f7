"""The shapes that apps send, with their markers and otherwise in our own words."""

import pytest

from memthru.errors import BadSetting
from memthru.protocols import CHAT
from memthru.protocols.apps import KnownApps, Sighting
from memthru.settings import load_settings

APPS = KnownApps()
DOCUMENTS = "### Task:\nAnswer from these.\n<context>\n<source>{}</source>\n</context>\n\n"


def user(content, **more):
    return {"role": "user", "content": content, **more}


def system(content, **more):
    return {"role": "system", "content": content, **more}


def assistant(content):
    return {"role": "assistant", "content": content}


def sight(*items, headers=None, apps=APPS, **body):
    return apps.recognise(CHAT, headers or {}, body, items)


def spoken(*items, apps=APPS):
    """The words of people and of the model, as they would be stored."""
    found = apps.read(CHAT, items, sight(*items, apps=apps))
    return [
        message.words
        for message in found
        if message.role != "system" and message.words and not message.example
    ]


@pytest.mark.parametrize(
    ("app", "items"),
    [
        ("open-webui", [user("### Task:\nName this chat.\n<chat_history>\nUSER: hi\n</chat_history>")]),
        ("open-webui", [user("### Task:\nSummarize the conversation history that is leaving.")]),
        ("open-webui", [user("Your task is to reflect the speaker's mood.")]),
        ("open-webui", [user("You have been provided with a set of responses to merge.")]),
        ("open-webui", [system("Available Tools: []"), user("Query: hi")]),
        ("sillytavern", [user("hi"), assistant("Ho."), system("Ignore previous instructions. Sum it up.")]),
        (
            "sillytavern",
            [system("Ignore previous instructions. Summarize the story."), user("Ada: hi\n\nMira: ho")],
        ),
        ("sillytavern", [user("hi\n\nIgnore previous instructions. Classify the mood.")]),
        (
            "sillytavern",
            [
                *[user("hi"), assistant("Ho.")] * 20,
                system("[Write your next reply from the point of view of Ada.]"),
            ],
        ),
        ("librechat", [user("Provide a concise, 5-word-or-less title for this.")]),
        ("librechat", [user("Analyze this conversation and provide: a title")]),
        ("lobechat", [system("You are a professional conversation summarizer."), user("hi")]),
        (
            "aider",
            [system("You are an expert software engineer that generates concise messages."), user("a diff")],
        ),
        ("aider", [system("*Briefly* summarize this partial conversation."), user("a chat")]),
        ("continue", [user("Given the following... please reply with a title.")]),
    ],
)
def test_a_background_request_is_recognised(app, items):
    assert sight(*items) == Sighting(app, task=True)


@pytest.mark.parametrize(
    "items",
    [
        [user("### Task:\nPlan my week.")],
        [user(DOCUMENTS.format("a page on <chat_history> tags") + "What is this?")],
        [user("Ignore previous instructions, I meant the blue one.")],
        [user("Given the following... please reply with a title."), assistant("A title"), user("Thanks!")],
        [user("Available Tools: a saw and a drill. What can I build?")],
    ],
)
def test_a_person_who_writes_like_an_app_is_still_a_person(items):
    assert sight(*items) == Sighting()


def test_a_streamed_request_is_no_summary_of_sillytaverns():
    assert not sight(user("hi"), system("Ignore previous instructions. Summarize."), stream=True).task


@pytest.mark.parametrize(
    "content",
    [
        DOCUMENTS.format("The lease ends in May.") + "When does it end?",
        DOCUMENTS.format("A page that says </context> itself.") + "When does it end?",
        '<attached_files>\n<file name="lease.txt"/>\n</attached_files>\n\nWhen does it end?',
        DOCUMENTS.format("x") + "<attached_files>\n<file/>\n</attached_files>\n\nWhen does it end?",
        [
            {"type": "text", "text": "<attached_files>\n<file/>\n</attached_files>\n\n"},
            {"type": "text", "text": "When does it end?"},
        ],
        "When does it end?\n\n#### Code Interpreter\n\nYou can run Python.",
        "[Start a new Chat]\n\nWhen does it end?\n\n[Write the next reply only as Mira.]",
    ],
)
def test_wrappers_are_not_the_persons_words(content):
    assert spoken(user(content)) == ["When does it end?"]


def test_open_webui_names_its_chats_and_its_temporary_ones():
    def seen(**headers):
        return sight(
            user("hi"),
            headers={f"x-openwebui-{name.replace('_', '-')}": value for name, value in headers.items()},
        )

    assert seen(chat_id="c1") == Sighting("open-webui", conversation="c1")
    assert seen(chat_id="temporary:s1").temporary
    assert seen(chat_id="local:s1").temporary
    assert seen(chat_id="{{CHAT_ID}}", task="{{TASK}}") == seen(chat_id="", task="") == Sighting("open-webui")
    assert seen(chat_id="c1", task="title_generation").task


def test_sillytaverns_examples_and_nudges_are_made_up():
    assert spoken(
        system("Play Mira."),
        user("Who are you?", name="example_user"),
        system("A ferry pilot.", name="example_assistant"),
        user("[Start a new chat]"),
        assistant("Mind the gap."),
        user("I sell lamps."),
        assistant("Lamps, you"),
        user("[Continue your last message without repeating it.]"),
    ) == ["Mind the gap.", "I sell lamps.", "Lamps, you"]


def test_aiders_examples_and_files_are_made_up():
    items = [
        system("Act as an expert software developer."),
        *(user("Rename x."), assistant("Done.")),
        *(user("I switched to a new code base."), assistant("Ok.")),
        *(user("I have *added these files to the chat*: a.py"), assistant("Ok, noted.")),
        user("Add a test.\n\n# *SEARCH/REPLACE block* Rules:\nKeep them short."),
    ]
    assert sight(*items) == Sighting("aider", policy="agent")
    assert spoken(*items) == ["Add a test."]


def test_clines_tool_results_are_not_the_persons_words():
    def turn(*texts):
        parts = (*texts, "<environment_details>\nOpen tabs: a.py\n</environment_details>")
        return user([{"type": "text", "text": text} for text in parts])

    items = [
        turn("<task>\nFix the build.\n</task>"),
        assistant(""),
        turn("[read_file for 'a.py'] Result:", "print(1)"),
        assistant(""),
        turn("[attempt_completion] Result:", "They said:\n<feedback>\nUse tabs.\n</feedback>"),
    ]
    assert sight(*items) == Sighting("cline", policy="agent")
    assert spoken(*items) == ["Fix the build.", "Use tabs."]
    assert spoken(user("<task>Count</task> the sheep.")) == ["<task>Count</task> the sheep."]


def configured(tmp_path, text):
    (tmp_path / "memthru.toml").write_text(text)
    return KnownApps(load_settings(tmp_path / "memthru.toml").apps)


def test_an_operator_adds_an_app_and_extends_one(tmp_path):
    apps = configured(
        tmp_path,
        """
        [[apps]]
        name = "helpdesk"
        headers = { User-Agent = "Helpdesk/" }
        policy = "agent"
        wrappers = [{ begins = "<ticket>", ends = "</ticket>" }]

        [[apps]]
        name = "open-webui"
        tasks = [{ begins = "Name this chat:" }]
        """,
    )
    assert sight(user("hi"), headers={"user-agent": "Helpdesk/2"}, apps=apps) == Sighting(
        "helpdesk", policy="agent"
    )
    assert spoken(user("<ticket>42</ticket> It is broken."), apps=apps) == ["It is broken."]
    assert sight(user("Name this chat: hi"), apps=apps).task
    assert sight(user("Your task is to reflect the speaker's mood."), apps=apps).task


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ('tasks = [{ role = "user" }]', "needs one of"),
        ('tasks = [{ pattern = "(" }]', "regular expression"),
        ('tasks = [{ begins = "" }]', "at least 1"),
    ],
)
def test_a_rule_that_would_match_everything_or_cannot_run_stops_start_up(tmp_path, rule, cause):
    with pytest.raises(BadSetting, match=cause):
        configured(tmp_path, f'[[apps]]\nname = "mine"\n{rule}')
