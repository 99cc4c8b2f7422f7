"""The notes and search routes."""

import json

import pytest

from tests.web.calls import bearer, refusal, somebody


def test_a_note_has_its_defaults(person):
    response = person.api.post("/api/notes", json={"text": "Walked to the lighthouse."})
    note = response.json()
    assert response.status_code == 201
    assert (note["kind"], note["source"], note["pinned"], note["derived_from"]) == (
        "journal",
        "written",
        False,
        [],
    )
    assert 0 <= note["importance"] <= 1
    assert person.call("GET", f"/api/notes/{note['id']}") == note | {"history": []}

    fact = person.write(key="age", value=41)
    assert (fact["kind"], fact["subject"], fact["value"], fact["valid_until"]) == ("fact", "user", "41", None)
    assert fact["valid_from"] == fact["time"]


def test_a_fact_replaces_the_earlier_value_by_its_time_not_by_its_arrival(person):
    now = person.write(key="employer", value="Brightwater", time="2026-03-01T10:00:00+01:00")
    person.write(key="employer", value="Oldcastle", time="2024-01-01")
    person.write(subject="Teo", key="employer", value="The mill", time="2026-04-01")

    assert [note["value"] for note in person.notes()] == ["Brightwater", "The mill"]
    [before] = person.call("GET", f"/api/notes/{now['id']}")["history"]
    assert (before["value"], before["valid_until"]) == ("Oldcastle", "2026-03-01T09:00:00Z")


def test_a_key_with_many_values_keeps_them_all(person):
    for name in ("Biscuit", "Pepper"):
        person.write(key="dog", value=name, many=True)
    assert [note["value"] for note in person.notes()] == ["Biscuit", "Pepper"]


def test_a_persons_replacement_of_a_pinned_fact_takes_its_pin(person, upstream):
    person.write(key="city", value="Lisbon", pinned=True, time="2025-01-01")
    assert not person.write(key="city", value="Braga", time="2020-01-01")["pinned"]
    assert person.write(key="city", value="Porto")["pinned"]
    assert [note["value"] for note in person.notes(pinned=True)] == ["Porto"]
    person.send("Good morning!")
    assert "Porto" in upstream.chats[-1].prompt
    assert "Lisbon" not in upstream.chats[-1].prompt


def test_an_edit_a_pin_and_an_unpin_show_in_the_next_request(person, upstream):
    chat, path = person.chat(), "/api/notes/" + person.write("My boat is called Heron.", role="detail")["id"]
    chat.say("Good morning!")
    person.call("PATCH", path, {"pinned": True})
    chat.say("Nice weather.")
    assert "Heron" in upstream.chats[-1].prompt
    person.call("PATCH", path, {"text": "My boat is called Petrel."})
    chat.say("Indeed.")
    assert "Petrel" in upstream.chats[-1].prompt
    assert "Heron" not in upstream.chats[-1].prompt
    person.call("PATCH", path, {"pinned": False})
    chat.say("Bye.")
    assert "Petrel" not in upstream.chats[-1].prompt


@pytest.mark.parametrize(
    ("change", "text", "value"),
    [
        ({"value": "Porto"}, "city: Porto", "Porto"),
        ({"text": "city: Porto"}, "city: Porto", "Porto"),
        ({"text": "Lives in Porto now"}, "Lives in Porto now", "Lives in Porto now"),
        ({"text": "Lives in Porto", "value": "Porto"}, "Lives in Porto", "Porto"),
    ],
)
def test_an_edited_fact_keeps_nothing_of_its_old_value(person, change, text, value):
    path = "/api/notes/" + person.write(key="city", value="Lisbon")["id"]
    edited = person.call("PATCH", path, change)
    assert (edited["text"], edited["value"]) == (text, value)
    assert "Lisbon" not in json.dumps(
        [person.call("GET", path), person.call("POST", "/api/search", {"query": "Lisbon"})]
    )


def test_a_fragment_keeps_the_rules_that_an_edit_does_not_name(person):
    note = person.write(
        "Our code name for the move.", kind="fragment", keywords=["Kestrel"], options={"priority": 7}
    )
    edited = person.call(
        "PATCH", f"/api/notes/{note['id']}", {"keywords": ["Merlin"], "options": {"scan_depth": 3}}
    )
    assert (edited["keywords"], edited["options"]) == (["Merlin"], {"priority": 7, "scan_depth": 3})
    assert note["id"] in person.send("Any news on Merlin?").injected


def test_feedback_and_confirming_are_recorded(person):
    path = "/api/notes/" + person.write("I take my tea black.")["id"]
    marks = [
        person.call("POST", f"{path}/feedback", {"helpful": mark})["helpful"] for mark in (True, True, False)
    ]
    assert marks == [1, 2, 1]
    assert person.call("PATCH", path, {"confirmed": True})["confirmed"]


def test_secrets_are_taken_out_of_what_is_written_and_edited(person):
    card = "4111 1111 1111 1111"
    note = person.write(f"My card is {card}, for the ferry.")
    assert "ferry" in note["text"]
    person.write(key="card", value=card)
    person.call("PATCH", f"/api/notes/{note['id']}", {"text": f"Use {card} for the train."})
    assert "1111 1111" not in json.dumps(person.notes())


def test_a_written_note_is_stored_even_if_its_words_were_forgotten(person):
    person.write("The locker code is 739154.")
    person.call("POST", "/api/forget", {"value": "739154"})
    assert person.write("The code is 739154 again.")["text"] in person.texts()


def test_pages_are_newest_first_and_lose_nothing_among_equal_times(person):
    person.load(
        {"role": "user", "content": f"Line {n}", "time": f"2026-01-0{1 + n // 4}T09:00:00.123456Z"}
        for n in range(11)
    )
    seen, cursor = [], ""
    while cursor is not None:
        page = person.call("GET", "/api/notes", limit=3, cursor=cursor)
        seen, cursor = seen + [note["text"] for note in page["notes"]], page["next"]
    assert seen == [f"Line {n}" for n in range(10, -1, -1)]
    assert person.call("GET", "/api/notes", limit=11)["next"] is None


def test_filters(person):
    person.write("Größe 100% of the ÉCLAIR", time="2026-01-01")
    person.write("An éclair for Teo", pinned=True, time="2026-02-01")
    person.write(key="dog", value="Biscuit", time="2026-03-01")
    assert person.texts(q="éclair") == ["Größe 100% of the ÉCLAIR", "An éclair for Teo"]
    assert person.texts(q="TEO éclair") == person.texts(pinned=True) == ["An éclair for Teo"]
    assert person.texts(q="%") == ["Größe 100% of the ÉCLAIR"]
    assert person.texts(kind="fact") == person.texts(since="2026-02-15") == ["dog: Biscuit"]
    assert len(person.texts(kind="", pinned="", q="")) == 3


def test_an_empty_list_names_only_the_spaces_that_the_key_opens(locked):
    persona, stranger = somebody(), somebody()
    for headers in (
        bearer("ada-key", persona=persona),
        bearer("bob-key", persona=stranger),
        bearer("rival-key", user=stranger),
    ):
        locked.post("/api/notes", headers=headers, json={"text": "Something."})
    answer = locked.get("/api/notes", headers=bearer("ada-key", persona="empty"))
    assert answer.json()["notes"] == []
    assert {"tenant": "acme", "user": "ada", "persona": persona} in answer.json()["spaces"]
    assert f"acme/ada/{persona}" in answer.json()["hint"]
    assert stranger not in answer.text


def test_search_ranks_by_meaning_within_its_budget(person):
    tooth = person.write("The dentist wants to see me in April.")
    person.write("We repainted the shed green.")
    person.flush()
    found = person.call("POST", "/api/search", {"query": "When is my dental appointment?"})["notes"]
    assert found[0]["id"] == tooth["id"]
    assert found[0]["why"]
    assert (
        person.call("POST", "/api/search", {"query": "When is my dental appointment?", "tokens": 1})["notes"]
        == []
    )


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({}, "text"),
        ({"text": "  "}, "text"),
        ({"text": 5}, "text"),
        ({"txet": "Hi"}, "did you mean text"),
        ({"key": "city"}, "value"),
        ({"kind": "fact", "value": "Porto"}, "key"),
        ({"text": "Hi", "kind": "diary"}, "kind"),
        ({"text": "Hi", "time": "last Tuesday"}, "ISO 8601"),
        ({"text": "Hi", "time": "0001-01-01T00:00:00+14:00"}, "ISO 8601"),
        ({"text": "Hi", "pinned": "no"}, "pinned"),
        ({"text": "Hi", "importance": 2}, "importance"),
        ({"text": "Hi", "keywords": ["hi"]}, "fragment"),
        ({"text": "Hi", "kind": "fragment"}, "keyword"),
        ({"text": "Hi", "derived_from": ["n_nobody"]}, "n_nobody"),
    ],
)
def test_a_bad_note_is_refused_by_name_and_nothing_is_stored(person, body, named):
    assert named in refusal(person.api.post("/api/notes", json=body), 400)
    assert person.notes() == []


@pytest.mark.parametrize(
    "query", ["limit=0", "limit=1001", "limit=ten", "kind=diary", "pinned=maybe", "cursor=x", "knd=fact"]
)
def test_a_bad_filter_is_refused_by_name(person, query):
    assert query.partition("=")[0] in refusal(person.api.get(f"/api/notes?{query}"), 400)


@pytest.mark.parametrize("content", [b"{", b"[]", b"\xff", b'{"text": NaN}'])
def test_a_broken_body_is_refused(person, content):
    assert "JSON" in refusal(person.api.post("/api/notes", content=content), 400)


def test_awkward_text_is_stored_and_found(person):
    text = "NUL \x00, half \ud83d, <|endoftext|>, '); DROP TABLE notes; -- zebrafinch"
    assert person.api.post("/api/notes", content=json.dumps({"text": text})).status_code == 201
    assert person.texts(q="zebrafinch \x00") == [text.replace("\x00", "\ufffd").replace("\ud83d", "\ufffd")]
    found = person.api.post("/api/search", content=json.dumps({"query": text}))
    assert len(found.json()["notes"]) == 1
