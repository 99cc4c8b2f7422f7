"""Under `auto`, a space moves to the multilingual embedder once its user writes another language."""

import logging
import secrets

import pytest
from sqlalchemy import select

from memthru.memory import open_memory
from memthru.recall import embedders
from memthru.store import tables
from tests.support.bert import tiny_model
from tests.support.hub import local_hub
from tests.support.programs import eventually
from tests.support.server import serve, settings_for

MULTILINGUAL = embedders.BUILT_IN["multilingual"]
DENTIST, TOOTH = "the dentist wants to see me in April", "my tooth is throbbing again"
GERMAN = [
    "Mein Hund heißt Bruno und ist schon sehr alt",
    "Ich arbeite seit März in einer Bäckerei",
    "Meine Schwester wohnt mit ihren Kindern in Bremen",
]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with local_hub(tmp_path / "cache", monkeypatch) as hub:
        yield hub


def ask(person, words):
    return person.send(words, mode="read", conversation=secrets.token_hex(4))


def stored_models(mind):
    """How many embedders' vectors the space holds."""
    with mind.memory.db.read() as conn:
        rows = conn.execute(select(tables.vectors).where(tables.vectors.c.space == mind.space.id)).all()
    return len({model for row in rows for model in (row.model, row.former_model) if model})


def test_a_few_turns_in_another_language_move_that_space_alone(proxy):
    german, english = proxy.person(), proxy.person()
    for person in (german, english):
        person.write(DENTIST)
    for words in GERMAN:
        german.send(words, conversation=secrets.token_hex(4))
    german.flush()
    english.flush()
    found = german.call("POST", "/api/search", {"query": "what is my dog called?"})
    assert GERMAN[0] in str(found["notes"][0])
    assert ask(german, "我的狗叫什么名字？").injected[:1] == [found["notes"][0]["id"]]
    recall = proxy.memory.recall
    assert [recall.meaning_of(one.space).multilingual for one in (german, english)] == [True, False]
    assert [recall.meaning_for(text).multilingual for text in (GERMAN[0], DENTIST)] == [True, False]
    assert [recall.meaning_for("ok", one.space).multilingual for one in (german, english)] == [True, False]


def test_a_moving_space_recalls_as_before_and_loses_nothing(tmp_path, database_url, mind_of):
    with open_memory(settings_for(tmp_path, database_url=database_url)) as memory:
        mind = mind_of(memory)
        edited, gone = mind.add("My boat is red"), mind.add("My code is 7391")
        mind.add(DENTIST)
        mind.chatter(60)
        for words in GERMAN:
            mind.add(words, embed=False)
        assert memory.recall.embed_pending(mind.space)
        assert memory.recall.embed_pending(mind.space)
        assert (mind.state.embedder, stored_models(mind)) == ("moving", 2)

    with open_memory(settings_for(tmp_path, database_url=database_url)) as mind.memory:
        assert (mind.texts(TOOTH)[:1], mind.recall(TOOTH).degraded) == ([DENTIST], None)
        assert not mind.memory.recall.meaning_of(mind.space).multilingual
        mind.change(edited, text="My boat is green")
        mind.remove(gone)
        mind.embed()
        assert (mind.state.embedder, stored_models(mind)) == ("multilingual", 1)
        assert mind.texts("Wann muss ich zum Zahnarzt?")[:1] == [DENTIST]
        assert mind.texts("¿De qué color es mi barco?")[:1] == ["My boat is green"]


def test_english_users_never_cause_a_download(hub, tmp_path, mind_of):
    with open_memory(settings_for(tmp_path / "data")) as memory:
        mind = mind_of(memory)
        for words in (
            DENTIST,
            "merci!",
            "danke schön",
            "hola amigo",
            "I met José at the café in São Paulo",
            GERMAN[0],
        ):
            mind.add(words)
        for words in GERMAN:
            mind.add(words, source="replied")
        assert not memory.recall.meaning_for(GERMAN[1]).multilingual
        assert (mind.state.embedder, hub.asked, memory.recall.warnings) == (None, [], [])


def test_the_download_is_announced_its_failure_is_loud_and_the_move_goes_on_after_it(hub, tmp_path, caplog):
    hub.open.clear()
    with caplog.at_level(logging.WARNING), serve(tmp_path / "data") as server:
        person, other = server.person(), server.person()
        note = person.write(DENTIST)
        for words in GERMAN:
            person.write(words)

        def warnings():
            return " ".join(person.call("GET", "/api/status")["warnings"])

        eventually(lambda: "multilingual embedder is being downloaded" in warnings(), "the announcement")
        eventually(lambda: f"downloading the embedder {MULTILINGUAL}" in caplog.text, "the log's line")
        others = other.write(DENTIST)
        other.flush()
        answer = ask(person, TOOTH)
        assert (note["id"] in answer.injected, answer.status) == (True, "ok")

        hub.open.set()
        eventually(lambda: person.call("GET", "/api/status")["embedder"] == "missing", "the failure")
        assert "the embedder multilingual is missing" in warnings()
        assert "the embedder multilingual is missing" in caplog.text
        answer = ask(person, TOOTH)
        assert (note["id"] in answer.injected, answer.status) == (True, "degraded; reason=embedder-missing")
        assert (ask(other, TOOTH).injected, ask(other, TOOTH).status) == ([others["id"]], "ok")

        hub.models[MULTILINGUAL] = tiny_model(tmp_path / "model")
        eventually(lambda: server.memory.recall.meaning_of(person.space).width == 32, "the move", 60)
        assert (warnings(), ask(person, TOOTH).status) == ("", "ok")


def test_a_refused_download_is_told_and_the_space_stays_as_it_is(hub, tmp_path, mind_of):
    with open_memory(settings_for(tmp_path / "data", embedder_download=False)) as memory:
        mind = mind_of(memory)
        for words in (*GERMAN, DENTIST):
            mind.add(words)
        assert (mind.texts(TOOTH), mind.recall(TOOTH).degraded, hub.asked) == ([DENTIST], None, [])
        assert memory.recall.embedder_state == "ready"
        assert "MEMTHRU_EMBEDDER_DOWNLOAD is false" in memory.recall.warnings[0]


def test_naming_the_english_embedder_keeps_every_space_on_it(tmp_path, mind_of):
    with open_memory(settings_for(tmp_path, embedder="english")) as memory:
        mind = mind_of(memory)
        for words in GERMAN:
            mind.add(words)
        assert (mind.state.embedder, memory.recall.meaning_for(GERMAN[0]).multilingual) == (None, False)


def test_a_fact_with_an_english_key_from_german_chat_answers_in_any_language(mind):
    for words in GERMAN:
        mind.add(words)
    said = mind.add("Wir sind endlich in Hamburg angekommen")
    fact = {"subject": "user", "key": "city", "value": "Hamburg", "quote": said.text}
    mind.add("city: Hamburg", kind="fact", derived_from=(said.id,), **fact)
    for asked in ("where do I live?", "wo wohne ich?", "¿en qué ciudad vivo?"):
        assert "Hamburg" in mind.block(asked), asked
    assert "do not remember" not in mind.block("where do I live?")
