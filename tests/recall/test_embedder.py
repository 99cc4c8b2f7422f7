"""The embedder is never silently absent, and two embedders' vectors never meet."""

import logging
import secrets
import socket
from contextlib import ExitStack

import pytest

from memthru.memory import open_memory
from memthru.recall import embedders
from memthru.settings import Settings
from memthru.store import vectors
from tests.support.programs import eventually
from tests.support.server import serve, settings_for
from tests.support.upstream import ScriptedUpstream

DEFAULT = Settings.model_fields["embedder"].default
DENTIST, TOOTH = "the dentist wants to see me in April", "my tooth is throbbing again"


def recalled_by_meaning(person):
    """In a chat of its own, since a retry would reuse the notes of its first try."""
    return person.send(TOOTH, mode="read", conversation=secrets.token_hex(4)).injected


def test_without_its_embedder_chat_goes_on_by_keyword_says_so_and_recovers(embedded_memory, tmp_path, caplog):
    folder = tmp_path / "model"
    with caplog.at_level(logging.WARNING), serve(tmp_path / "data", embedder=str(folder)) as server:
        person = server.person()
        note = person.write(DENTIST, role="detail")
        person.flush()
        answer = person.send("when is my dentist?", mode="read")
        assert (answer.injected, answer.status) == ([note["id"]], "degraded; reason=embedder-missing")
        status = person.call("GET", "/api/status")
        assert status["embedder"] == "missing"
        assert str(folder) in " ".join(status["warnings"])
        assert "is missing" in caplog.text

        assert person.send(TOOTH, mode="read").injected == []

        folder.symlink_to(embedders.on_disk(DEFAULT))
        eventually(lambda: recalled_by_meaning(person) == [note["id"]], "recall by meaning", 60)
        retried = person.send(TOOTH, mode="read")
        assert (retried.injected, retried.status) == ([note["id"]], "ok")


def test_choosing_no_embedder_is_no_trouble(memory, mind_of):
    mind = mind_of(memory)
    mind.add(DENTIST)
    recalled = mind.recall("when is my dentist?")
    assert (len(recalled.picks), recalled.degraded, memory.recall.embedder_state) == (1, None, "none")


def test_a_cached_embedder_loads_without_the_network(embedded_memory, tmp_path, monkeypatch):
    for way_out in ("getaddrinfo", "create_connection"):
        monkeypatch.setattr(socket, way_out, lambda *args, **more: pytest.fail("the network was used"))
    with open_memory(settings_for(tmp_path)) as memory:
        memory.recall.load_embedder()
        assert memory.recall.embedder_state == "ready"


def test_a_damaged_model_is_missing_not_fatal(tmp_path):
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("not a model")
    with open_memory(settings_for(tmp_path / "data", embedder=str(tmp_path))) as memory:
        memory.recall.load_embedder()
        assert memory.recall.embedder_state == "missing"


def test_a_new_embedder_embeds_everything_again_and_never_meets_the_old_vectors(
    embedded_memory, tmp_path, database_url, mind_of
):
    with ScriptedUpstream() as upstream:
        words = settings_for(
            tmp_path, database_url=database_url, upstream=upstream.url, embedder="upstream:words"
        )
        with open_memory(words) as memory:
            mind = mind_of(memory)
            note = mind.add(DENTIST)
            assert mind.index.vectors.scale[1] > 0
            assert any(DENTIST in request.body["input"] for request in upstream.requests)
    with open_memory(settings_for(tmp_path, database_url=database_url)) as mind.memory:
        assert mind.texts(TOOTH) == []
        assert not mind.index.vectors.scale.any()
    with serve(tmp_path, database_url=database_url) as server:
        person = server.person(mind.space.user)
        eventually(lambda: recalled_by_meaning(person) == [note.id], "the new vectors", 60)


def test_an_upstream_embedder_that_goes_down_is_reported_and_keywords_go_on(tmp_path, mind_of):
    with ExitStack() as stack:
        with ScriptedUpstream() as upstream:
            settings = settings_for(tmp_path, upstream=upstream.url, embedder="upstream:words")
            mind = mind_of(stack.enter_context(open_memory(settings)))
            mind.add(DENTIST)
            assert mind.recall("when is my dentist?").degraded is None
        recalled = mind.recall("when is my dentist?")
        assert (len(recalled.picks), recalled.degraded) == (1, "embedder-missing")


def test_the_vectors_of_a_note_that_changed_meanwhile_are_not_stored(memory, mind_of):
    mind = mind_of(memory)
    edited, forgotten = mind.add("My boat is red"), mind.add("My code is 7391")
    with memory.db.read() as conn:
        made = {
            note.id: (version, b"old") for note, version, _ in vectors.pending(conn, mind.space, "model", 10)
        }
    mind.change(edited, text="My boat is green")
    mind.remove(forgotten)
    with memory.db.write(mind.space) as change:
        vectors.put(change, "model", made)
        assert vectors.of(change.conn, mind.space, "model", made) == {}
        assert [note.id for note, *_ in vectors.pending(change.conn, mind.space, "model", 10)] == [edited.id]
