"""An edit, a deletion or a mark of "wrong" wins over the model's echoes."""

import pytest

QUESTIONS = ("Where do I live?", "Where did you say I live?", "What did you tell me about Porto?")
CORRECTIONS = {
    "edit": ("PATCH", "", {"value": "Lisbon"}),
    "delete": ("DELETE", "", None),
    "wrong": ("POST", "/feedback", {"helpful": False}),
}


@pytest.fixture
def echoed(known, tell, upstream):
    """A fact that a reply in another chat has repeated."""
    tell(known, "I live in Porto", ("city", "Porto"), role="detail")
    upstream.script("You live in Porto, by the river.")
    known.send("Remind me which city is mine")
    known.flush()
    return known.notes(kind="fact")[0]["id"]


def correct(person, note_id, how):
    method, path, body = CORRECTIONS[how]
    person.call(method, f"/api/notes/{note_id}{path}", body)
    person.flush()


@pytest.mark.parametrize("how", CORRECTIONS)
def test_a_reply_does_not_bring_back_what_was_corrected(known, echoed, shown, how):
    assert "You live in Porto" in shown(known, QUESTIONS[-1])
    correct(known, echoed, how)
    added = [shown(known, question) for question in QUESTIONS]
    assert "Porto" not in "".join(added)
    assert ("Lisbon" in added[0]) == (how == "edit")


def test_taking_the_mark_off_brings_it_back(known, echoed, shown):
    correct(known, echoed, "wrong")
    known.call("POST", f"/api/notes/{echoed}/feedback", {"helpful": True})
    assert "You live in Porto" in shown(known, QUESTIONS[-1])


def test_a_note_that_has_helped_can_be_wrong_until_it_is_put_right(person, shown):
    path = f"/api/notes/{person.write(key='city', value='Porto')['id']}"
    marks = [person.call("POST", f"{path}/feedback", {"helpful": mark}) for mark in (True, True, False)]
    assert [note["wrong"] for note in marks] == [False, False, True]
    assert "Porto" not in shown(person, QUESTIONS[0])
    person.call("PATCH", path, {"value": "Lisbon"})
    assert "Lisbon" in shown(person, QUESTIONS[0])


def test_an_edited_note_leaves_a_reply_about_something_else_alone(person, upstream, shown):
    note = person.write("Lives in Porto")
    upstream.script("You live in Porto.", "Porto is known for its 6 bridges.")
    person.send("Remind me which city is mine")
    person.send("What is Porto known for?")
    person.call("PATCH", f"/api/notes/{note['id']}", {"text": "Lives in Lisbon"})
    person.flush()
    assert "6 bridges" in shown(person, "How many bridges did you say there are?")
    assert "You live in Porto" not in "".join(shown(person, question) for question in QUESTIONS)


@pytest.mark.parametrize("kind", ["message", "fact"])
def test_the_open_chat_is_shown_the_correction_and_keeps_it(known, upstream, kind):
    claim = {"subject": "user", "key": "city", "value": "Porto", "quote": "I live in Porto", "role": "detail"}
    upstream.on_task("extract", {"facts": [claim]})
    upstream.script("Porto is lovely.")
    chat = known.chat()
    chat.say("I live in Porto")
    known.flush()
    change = {"text": "I live in Lisbon"} if kind == "message" else {"value": "Lisbon"}
    known.call("PATCH", f"/api/notes/{known.notes(kind=kind)[0]['id']}", change)
    chat.say("Name a colour.")
    told = upstream.chats[-1].texts[2]
    assert "corrected" in told and "Lisbon" in told
    chat.say("Name a fruit.")
    assert upstream.chats[-1].texts[2:] == [told, "Noted.", "Name a fruit."]


@pytest.mark.parametrize("how", ["delete", "wrong"])
def test_the_open_chat_is_told_that_its_reply_no_longer_holds(person, upstream, how):
    note = person.write(key="city", value="Porto", role="detail")
    upstream.script("You live in Porto.")
    chat = person.chat()
    chat.say("Where do I live?")
    correct(person, note["id"], how)
    chat.say("Name a colour.")
    asked, _, told = upstream.chats[-1].texts
    assert "withdrawn" in told and "Porto" not in asked + told


def test_editing_the_message_behind_a_pinned_fact_says_so_and_extracts_it_again(known, tell, upstream):
    tell(known, "I live in Porto", ("city", "Porto"))
    known.call("PATCH", f"/api/notes/{known.notes(kind='fact')[0]['id']}", {"pinned": True})
    claim = {"subject": "user", "key": "city", "value": "Lisbon", "quote": "I live in Lisbon"}
    upstream.on_task("extract", {"facts": [claim]})
    path = f"/api/notes/{known.notes(kind='message')[0]['id']}"
    [warning] = known.call("PATCH", path, {"text": "I live in Lisbon"})["warnings"]
    assert "pinned fact" in warning and "city" in warning
    known.flush()
    assert [(note["text"], note["pinned"]) for note in known.notes(kind="fact")] == [("city: Lisbon", True)]
