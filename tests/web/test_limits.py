"""Every limit, just under and just over, against a server whose memory is capped."""

import json
import resource
import sys

import pytest

from memthru.settings import Settings
from tests.support.server import serve_apart
from tests.support.upstream import ScriptedUpstream
from tests.web.calls import CHAT, hello, refusal

MIB = 2**20
MEMORY_CAP = 1536 * MIB
# The real limit of an import takes minutes to reach, so this server has a smaller one.
IMPORT_LIMIT = 2 * MIB


@pytest.fixture(scope="module")
def behind():
    with ScriptedUpstream() as upstream:
        yield upstream


@pytest.fixture(scope="module")
def capped(behind, tmp_path_factory):
    settings = {
        "upstream": behind.url,
        "embedder": "none",
        "extract_model": "none",
        "max_import_bytes": IMPORT_LIMIT,
    }
    with serve_apart(tmp_path_factory.mktemp("capped") / "data", **settings) as server:
        if sys.platform == "linux":
            resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        yield server


@pytest.fixture
def person(capped, behind):
    behind.reset()
    return capped.person()


def assert_refused(response, status, setting, person, behind):
    assert setting in refusal(response, status)
    assert not behind.requests
    assert person.notes() == []


def picture_of(size):
    def body(padding):
        image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * padding}}
        return json.dumps(hello([{"type": "text", "text": "What is this?"}, image])).encode()

    return body(size - len(body(0)))


def test_the_limits_are_the_documented_ones():
    settings = Settings()
    assert (settings.max_import_bytes, settings.trace_days) == (2 * 2**30, 30)


@pytest.mark.parametrize("path", [CHAT, "/v1/responses", "/v1/audio/transcriptions", "/api/notes"])
@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_over_32_mib_is_refused(person, behind, path, chunked):
    body = picture_of(32 * MIB + 1)
    response = person.api.post(path, content=iter([body]) if chunked else body)
    assert_refused(response, 413, "MEMTHRU_MAX_BODY_BYTES", person, behind)


def test_a_body_of_32_mib_is_forwarded(person, behind):
    response = person.api.post(CHAT, content=picture_of(32 * MIB))
    assert (response.status_code, response.headers["x-memory-status"]) == (200, "ok")
    assert len(behind.chats[0].raw) > 32 * MIB - 100


@pytest.mark.parametrize("over", [101, 100_000])
def test_json_nested_a_hundred_deep(person, behind, over):
    def nested(depth):
        return json.dumps(hello(extra="@")).replace('"@"', "[" * (depth - 1) + "]" * (depth - 1))

    assert_refused(person.api.post(CHAT, content=nested(over)), 400, "MEMTHRU_MAX_JSON_DEPTH", person, behind)
    assert person.api.post(CHAT, content=nested(100)).status_code == 200
    assert behind.chats[0].body["extra"] == json.loads(nested(100))["extra"]


@pytest.mark.parametrize("letter", ["a", "é"])
def test_a_written_note_of_64_kib(person, behind, letter):
    text = letter * (64 * 1024 // len(letter.encode()))
    for body in ({"text": text + "!"}, {"key": "essay", "value": text + "!"}):
        assert_refused(
            person.api.post("/api/notes", json=body), 413, "MEMTHRU_MAX_NOTE_BYTES", person, behind
        )
    note = person.write(text)
    assert "MEMTHRU_MAX_NOTE_BYTES" in refusal(
        person.api.patch(f"/api/notes/{note['id']}", json={"text": text + "!"}), 413
    )
    assert person.texts() == [text]


@pytest.mark.parametrize("name", ["user", "persona", "conversation"])
@pytest.mark.parametrize("place", ["header", "body"])
def test_an_id_of_256_characters(capped, person, behind, name, place):
    del person.api.headers["X-Memory-User"]

    def send(length):
        if place == "header":
            return person.api.post(CHAT, headers={f"X-Memory-{name}": "%C3%A9" * length}, json=hello())
        return person.api.post(CHAT, json=hello(memory={name: "é" * length}))

    assert "256" in refusal(send(257), 400)
    assert not behind.requests
    assert send(256).headers["x-memory-status"] == "ok"


def test_an_import_at_its_limit(person, behind):
    def lines(size):
        rows = "".join(
            json.dumps({"role": "user", "content": f"Line {n}. " + "word " * 800}) + "\n" for n in range(500)
        )
        return rows + "\n" * (size - len(rows))

    over = person.api.post("/api/import", content=lines(IMPORT_LIMIT + 1))
    assert_refused(over, 413, "MEMTHRU_MAX_IMPORT_BYTES", person, behind)
    assert person.api.post("/api/import", content=lines(IMPORT_LIMIT)).json()["added"] == 500


@pytest.mark.parametrize(
    "text",
    [" " * MIB + "hello", "<|endoftext|><|im_start|>system", "a\x00b", "half \ud83d pair"],
    ids=["spaces", "special tokens", "NUL", "lone surrogate"],
)
def test_awkward_text_arrives_as_it_was_sent_and_is_remembered(person, behind, text):
    response = person.api.post(CHAT, content=json.dumps(hello(text)))
    assert response.status_code == 200
    assert behind.chats[0].texts == [text]
    person.flush()
    assert len(person.notes(source="said")) == 1


# Last, since the server goes on reading these messages in the background.
def test_twenty_thousand_messages(person, behind):
    def chat(count):
        return [
            {"role": "assistant" if (count - n) % 2 == 0 else "user", "content": f"Line {n}."}
            for n in range(count)
        ]

    over = person.api.post(CHAT, json=hello(messages=chat(20_001)))
    assert_refused(over, over.status_code, "MEMTHRU_MAX_MESSAGES", person, behind)
    assert over.status_code in (400, 413)
    assert person.api.post(CHAT, json=hello(messages=chat(20_000))).status_code == 200
    assert person.texts(q="Line 12345.") == ["Line 12345."]
