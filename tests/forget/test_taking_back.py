"""Undoing a held forget, lifting one, restoring from an export, confirming a preview, and pausing."""

import json

import pytest

X = "[forgotten]"


def forget(person, **target):
    return person.call("POST", "/api/forget", target)


def sent(upstream):
    return json.dumps(upstream.chats[-1].body, ensure_ascii=False)


def test_undo_and_forget_alone_answer_the_latest_held_forget(person):
    person.load(["The divorce was hard.", "The lawsuit drags on.", "I like tea."])
    chat = person.chat()
    assert "nothing to bring back" in chat.say("/undo").text
    assert "Say what to forget" in chat.say("/forget").text
    for subject in ("divorce", "lawsuit"):
        assert "`/undo` brings it back" in chat.say(f"/forget what I said about my {subject}").text
    assert "Hidden at your request: 2" in chat.say("/memory").text
    assert person.api.get("/api/export").headers["x-memory-held"] == "2"

    assert "1 note is remembered again" in chat.say("/undo").text
    assert "Forgotten" in chat.say("/forget").text
    assert person.texts() == ["The lawsuit drags on.", "I like tea."]
    assert person.call("POST", "/api/audit", {"value": "divorce"})["copies"] == 0


def test_forgets_are_listed_without_their_values_and_lifting_one_leaves_the_others(person):
    line = "The safe opens with 918273, says Quillon."
    person.load([line])
    first, second = forget(person, value="918273")["id"], forget(person, value="Quillon")["id"]
    listed = person.call("GET", "/api/forgets")["forgets"]
    assert [(one["id"], one["erased"]["messages"]) for one in listed] == [(second, 1), (first, 1)]
    assert all(one["time"] for one in listed) and "918273" not in repr(listed)

    assert person.call("DELETE", f"/api/forgets/{second}")["lifted_at"]
    person.load(["Quillon changed 918273."])
    assert person.texts() == [f"The safe opens with {X}, says {X}.", f"Quillon changed {X}."]
    assert person.api.delete("/api/forgets/f_none").status_code == 404


def test_another_user_can_neither_see_nor_lift_a_forget(proxy, person):
    made, other = forget(person, value="918273")["id"], proxy.person()
    assert other.call("GET", "/api/forgets")["forgets"] == []
    assert other.api.delete(f"/api/forgets/{made}").status_code == 404


def test_remembering_a_forgotten_value_lifts_its_tombstone(person):
    forget(person, value="918273")
    person.send("/remember The safe opens with 918273")
    person.load(["Try 918273."])
    assert person.texts() == ["The safe opens with 918273", "Try 918273."]


@pytest.mark.parametrize("target", [{"everything": True}, {"value": "918273"}], ids=str)
def test_an_export_comes_back_with_restore_and_the_old_chat_with_it(person, upstream, target):
    chat = person.chat()
    chat.say("The safe opens with 918273.")
    before, exported = person.texts(), person.api.get("/api/export").content
    forget(person, **target)
    left = person.texts()

    refused = person.api.post("/api/import", content=exported).json()
    assert "--restore" in refused["warnings"][0]
    person.api.post("/api/import?restore=true&dry_run=true", content=exported)
    assert person.texts() == left
    assert person.api.post("/api/import?restore=true", content=exported).json()["added"]
    assert person.texts() == before
    chat.say("Thanks.")
    assert upstream.chats[-1].texts[0] == "The safe opens with 918273."


@pytest.mark.parametrize(
    "target", [{"value": "Quillon"}, {"about": "my name"}, {"everything": True}], ids=str
)
def test_a_confirmation_erases_what_the_preview_showed_and_no_note_that_came_later(person, target):
    person.load(["My name is Quillon, and I keep bees.", "Quillon"])
    preview = forget(person, **target, dry_run=True)
    shown = [note["left"] for note in preview["notes"]]
    assert shown == [None if "everything" in target else f"My name is {X}, and I keep bees.", None]
    person.write("Ask Quillon about honey.")

    forget(person, **target, preview=preview["preview"])
    assert person.texts() == [*filter(None, shown), "Ask Quillon about honey."]


def test_a_preview_of_notes_that_have_changed_since_erases_nothing(person):
    note = person.write("Quillon keeps bees.")
    token = forget(person, value="Quillon", dry_run=True)["preview"]
    person.call("PATCH", f"/api/notes/{note['id']}", {"text": "Quillon keeps wasps."})
    for preview, status in ((token, 409), ("nonsense", 400)):
        assert (
            person.api.post("/api/forget", json={"value": "Quillon", "preview": preview}).status_code
            == status
        )
    assert person.texts() == ["Quillon keeps wasps."]


def test_a_paused_space_neither_recalls_nor_stores_and_still_forgets(person, upstream):
    person.load(["I keep my bicycle at Fenwick Yard.", "My phone number is 415 555 0134."])
    chat = person.chat()
    chat.say("/pause")
    assert person.call("GET", "/api/policy")["paused"] is True
    assert chat.say("Where do I keep my bicycle?").headers["x-memory-status"] == "off; reason=paused"
    assert "Fenwick" not in sent(upstream)
    chat.say("please forget my phone number")
    assert "paused" in chat.say("/remember I like tea").text

    chat.say("/resume")
    chat.say("And where is that bicycle kept?")
    assert "Fenwick" in sent(upstream)
    assert person.texts(source="said")[1:] == [f"My phone number is {X}.", "And where is that bicycle kept?"]
    assert person.call("PATCH", "/api/policy", {"paused": True})["paused"] is True
    assert person.call("PATCH", "/api/policy", {"depth": "deep"})["paused"] is True
