"""An app's own data: messages without a chat, metadata, expiry and internal notes."""

import json
from datetime import timedelta

import pytest

from memthru.notes import now
from memthru.store import notes
from tests.support.programs import eventually
from tests.support.server import serve
from tests.web.calls import refusal, somebody

TURN = [
    {"role": "user", "content": "My kettle leaks at the spout."},
    {"role": "assistant", "content": "Sorry!"},
]


def test_messages_are_stored_once_with_their_time_and_metadata_and_are_recalled(person, upstream):
    body = {"conversation": "t-7", "time": "2026-03-01T23:30:00-08:00", "metadata": {"ticket": 7}}
    stored = person.call(
        "POST", "/api/messages", body | {"messages": [{"role": "system", "content": "Be kind."}, *TURN]}
    )
    assert [(note["source"], note["time"], note["metadata"]) for note in stored["notes"]] == [
        (source, "2026-03-02T07:30:00Z", {"ticket": 7}) for source in ("said", "replied")
    ]
    assert not stored["extracting"]
    more = [*TURN, {"role": "user", "content": [{"type": "text", "text": "It is the blue one."}]}]
    for _ in range(2):
        person.call("POST", "/api/messages", body | {"messages": more})
    assert person.texts() == ["My kettle leaks at the spout.", "Sorry!", "It is the blue one."]
    assert (
        len(
            person.call("POST", "/api/messages", body | {"messages": TURN[:1], "time": "2026-04-01"})["notes"]
        )
        == 1
    )
    person.flush()
    person.send("What is wrong with my kettle?")
    assert "leaks at the spout" in upstream.chats[-1].prompt


def test_messages_are_extracted_counted_and_screened(tmp_path, upstream):
    said = "I work at Brightwater."
    upstream.on_task(
        "extract", {"facts": [{"subject": "user", "key": "employer", "value": "Brightwater", "quote": said}]}
    )
    with serve(tmp_path / "data", upstream=upstream.url, embedder="none", extract_model="small") as server:
        person = server.person()
        person.write("The code is 448812.")
        person.call("POST", "/api/forget", {"value": "448812"})
        body = {
            "messages": [{"role": "user", "content": f"{said} The code is 448812."}],
            "metadata": {"ticket": 7},
        }
        assert person.call("POST", "/api/messages", body)["extracting"]
        person.flush()
        [fact] = person.notes(kind="fact")
        assert (fact["value"], fact["metadata"]) == ("Brightwater", {"ticket": 7})
        assert "448812" not in str(person.notes())
        [call] = person.call("GET", "/api/usage")["usage"][0]["calls"]
        assert (call["model"], call["calls"], call["tokens_in"] > 0, call["tokens_out"] > 0) == (
            "small",
            1,
            True,
            True,
        )


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("/api/messages", {"messages": []}, 400, "messages"),
        ("/api/messages", {"messages": [*TURN, {"role": "bot", "content": "Hi"}]}, 400, "messages[2].role"),
        ("/api/messages", {"messages": [{"role": "user", "text": "Hi"}]}, 400, "messages[0].content"),
        ("/api/notes", {"text": "Hi", "metadata": {"a": "x" * 5000}}, 413, "metadata"),
        ("/api/notes", {"text": "Hi", "metadata": [1]}, 400, "metadata"),
        ("/api/notes", {"text": "Hi", "expires_at": "soon"}, 400, "ISO 8601"),
    ],
)
def test_a_mistake_is_named_and_stores_nothing(person, path, body, status, message):
    assert message in refusal(person.api.post(path, json=body), status)
    assert person.notes() == []


def test_lists_and_searches_filter_by_metadata_kind_and_time(person, upstream):
    person.load([f"My kettle leaks, for the {n}th time." for n in range(4, 200)])
    old = person.write(
        "The order went missing.", metadata={"ticket": 7, "tags": ["vip", "late"]}, time="2025-01-01"
    )
    new = person.write(
        "The kettle was replaced.", metadata={"ticket": 8, "tags": ["vip"], "agent": "Wexford"}
    )
    person.flush()

    def listed(**wanted):
        return [note["id"] for note in person.notes(metadata=json.dumps(wanted))]

    def found(**filters):
        return [
            note["id"]
            for note in person.call("POST", "/api/search", {"query": "kettle order"} | filters)["notes"]
        ]

    assert (listed(ticket=7), listed(tags="vip"), listed(ticket="7")) == (
        [old["id"]],
        [old["id"], new["id"]],
        [],
    )
    assert found(metadata={"ticket": 8}) == found(kind="journal", since="2025-06-01") == [new["id"]]
    assert found(source="written", until="2025-06-01") == [old["id"]]
    assert len(found(limit=1)) == 1
    person.send("Was the kettle replaced?")
    assert "Wexford" not in upstream.chats[-1].prompt
    assert person.call("PATCH", f"/api/notes/{old['id']}", {"metadata": None})["metadata"] == {}
    assert person.call("PATCH", f"/api/notes/{new['id']}", {"pinned": True})["metadata"]["ticket"] == 8


def test_a_forget_reaches_metadata(person):
    person.write("Call back tomorrow.", metadata={"contact": {"phone": "07700 900412"}, "ticket": 7})
    assert person.call("POST", "/api/audit", {"value": "07700 900412"})["copies"] == 1
    assert person.call("POST", "/api/forget", {"value": "07700 900412"})["remaining"] == 0
    [note] = person.notes()
    assert (note["metadata"]["ticket"], "900412" in str(note)) == (7, False)


def test_an_expired_note_is_not_recalled_and_is_then_erased(person, proxy, upstream):
    later = (now() + timedelta(days=1)).isoformat()
    kept = person.write("My voucher is worth ten pounds.", expires_at=later)
    ending = person.write(key="voucher code", value="QUILLON", expires_at=later, pinned=True)
    person.write("My other voucher is VERMILION.", expires_at="2020-01-01")
    chat = person.chat()
    chat.say("What are my vouchers?")
    assert ("QUILLON" in upstream.chats[-1].prompt, "VERMILION" in upstream.chats[-1].prompt) == (True, False)

    assert person.call("PATCH", f"/api/notes/{kept['id']}", {"expires_at": None})["expires_at"] is None
    person.call("PATCH", f"/api/notes/{ending['id']}", {"expires_at": now().isoformat()})
    chat.say("And my voucher code?")
    assert "QUILLON" not in upstream.chats[-1].prompt
    assert person.texts(source="written") == [kept["text"]]

    def erased():
        with proxy.memory.db.read() as conn:
            return not notes.expired(conn, person.space, 1)

    eventually(erased, "the expired notes to be erased")
    assert person.call("POST", "/api/audit", {"value": "QUILLON"})["places"] == []


def test_a_users_forget_leaves_internal_notes_and_says_so(keyed, upstream):
    operator = keyed.person(key="acme-key")
    user = keyed.person(operator.user, key=keyed.memory.keys.create("acme", operator.user)[1])
    operator.write("Order 55190277 was a chargeback.", internal=True)
    user.write("My order is 55190277.")
    assert "tenant's key" in refusal(user.api.post("/api/notes", json={"text": "Hi", "internal": True}), 403)

    for target in ({"value": "55190277"}, {"everything": True, "confirm": True}):
        assert "1 internal note" in str(user.call("POST", "/api/forget", target)["out_of_reach"])
    operator.send("/forget everything about my order")
    assert (user.texts(), operator.texts(kind="journal")) == ([], ["Order 55190277 was a chargeback."])


def test_a_users_key_neither_exports_nor_imports_an_internal_note(keyed):
    operator = keyed.person(key="acme-key")
    user, other = (
        keyed.person(name, key=keyed.memory.keys.create("acme", name)[1])
        for name in (operator.user, somebody())
    )
    operator.write("Owes us money.", internal=True, pinned=True)
    user.write("I keep bees.")
    for format in ("jsonl", "markdown"):
        copy = keyed.person(key="acme-key")
        copy.api.post("/api/import", content=user.api.get("/api/export", params={"format": format}).content)
        assert copy.texts() == ["I keep bees."], format
    other.api.post("/api/import", content=operator.api.get("/api/export").content)
    assert [note["internal"] for note in other.notes()] == [False, False]


def test_an_export_keeps_the_apps_fields(person, proxy):
    fields = {"metadata": {"ticket": 7}, "expires_at": "2999-01-01T00:00:00Z", "internal": True}
    person.write("Handle with care.", **fields)
    for format in ("jsonl", "markdown"):
        other = proxy.person()
        other.api.post(
            "/api/import", content=person.api.get("/api/export", params={"format": format}).content
        )
        [note] = other.notes()
        assert {name: note[name] for name in fields} == fields, format


def test_a_forget_reaches_the_names_and_numbers_of_metadata_and_keeps_them_out(person):
    metadata = {"ada@example.org": True, "phone": 4155550199, "ticket": 7}
    person.write("She asked about a refund.", metadata=metadata)
    for value in ("ada@example.org", "4155550199"):
        assert person.call("POST", "/api/forget", {"value": value})["remaining"] == 0
    person.call(
        "POST",
        "/api/messages",
        {"messages": [{"role": "user", "content": "Any news?"}], "metadata": metadata},
    )
    left = {"[forgotten]": True, "phone": "[forgotten]", "ticket": 7}
    assert [note["metadata"] for note in person.notes()] == [left, left]


def test_edited_metadata_leaves_no_byte_of_the_old(tmp_path):
    with serve(tmp_path, upstream="echo", embedder="none") as server:
        ada = server.person()
        note = ada.write("She asked about a refund.", metadata={"contact": "quillon@example.org"})
        ada.call("PATCH", f"/api/notes/{note['id']}", {"metadata": {"ticket": 7}})
        server.memory.forgetter.chores()
        assert not any(b"quillon" in path.read_bytes() for path in tmp_path.glob("memthru.db*"))
