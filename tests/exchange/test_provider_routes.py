"""The routes of what a provider stores, and Azure's addresses, through the openai SDK."""

import openai
import pytest

from memthru.protocols import sse
from tests.support.server import serve
from tests.support.upstream import Raw, json_reply
from tests.web.conftest import keyed  # noqa: F401

KNOWN = "My locker code is 739154."
EMPTY = json_reply({"object": "list", "data": []})


@pytest.fixture(scope="module")
def shared(shared_upstream, tmp_path_factory):
    """Under memthru's own key for the provider, with extraction."""
    origin = shared_upstream.origin
    routes = [
        {"models": "elsewhere", "upstream": f"{origin}/other/v1", "key": "other"},
        {"models": "dated", "upstream": f"{origin}/openai?api-version=2024-10-21", "key": "azure-key"},
    ]
    settings = {"upstream_key": "shared", "routes": routes, "embedder": "none"}
    with serve(tmp_path_factory.mktemp("data"), upstream=shared_upstream.url, **settings) as server:
        yield server


def respond(person, given=KNOWN, model="gpt-4o-mini", **options):
    return person.sdk.responses.create(model=model, input=given, **options)


def converse(person, upstream):
    upstream.on_path("/v1/conversations", json_reply({"id": f"conv_{person.user}", "object": "conversation"}))
    return person.sdk.conversations.create().id


def calls(person, upstream, response, conversation):
    """The calls that read or add to stored history, and those that end it."""
    for end in ("", "/input_items", "/cancel"):
        upstream.on_path(f"/v1/responses/{response}{end}", EMPTY)
    for end in ("", "/items", "/items/msg_1"):
        upstream.on_path(f"/v1/conversations/{conversation}{end}", EMPTY)
    responses, conversations = person.sdk.responses, person.sdk.conversations
    reading = [
        lambda: responses.retrieve(response),
        lambda: responses.input_items.list(response, limit=5),
        lambda: conversations.retrieve(conversation),
        lambda: conversations.items.list(conversation),
        lambda: conversations.items.create(conversation, items=[]),
        lambda: conversations.items.retrieve("msg_1", conversation_id=conversation),
    ]
    ending = [
        lambda: responses.cancel(response),
        lambda: responses.delete(response),
        lambda: conversations.delete(conversation),
    ]
    return reading, ending


def test_stored_history_is_served_to_its_own_space_alone(person, proxy, upstream):
    ids = respond(person).id, converse(person, upstream)
    for other in (proxy.person(), proxy.person(person.user, persona="mira")):
        for call in sum(calls(other, upstream, *ids), []):  # noqa: RUF017
            with pytest.raises(openai.NotFoundError, match="among this user's"):
                call()
        assert other.api.get(f"/v1/responses/{ids[0].replace('_', '%255F')}").status_code == 404
        with pytest.raises(openai.NotFoundError):
            respond(other, conversation=ids[1])
    assert len(upstream.requests) == 2
    for call in sum(calls(person, upstream, *ids), []):  # noqa: RUF017
        call()
    assert (len(upstream.requests), upstream.requests[3].query) == (11, "limit=5")


def test_another_spaces_item_cannot_be_put_into_a_conversation(person, proxy, upstream):
    reference = {"type": "item_reference", "id": respond(person).output[0].id}
    with pytest.raises(openai.NotFoundError, match="among this user's"):
        proxy.person().sdk.conversations.create(items=[reference])


def test_history_from_before_a_forget_can_be_ended_but_not_read(person, upstream):
    reading, ending = calls(person, upstream, respond(person).id, converse(person, upstream))
    person.call("POST", "/api/forget", {"value": "739154"})
    for call in reading:
        with pytest.raises(openai.ConflictError):
            call()
    for call in ending:
        call()
    assert len(upstream.requests) == 2 + len(ending)


def test_compacting_and_counting_are_guarded_and_scrubbed_and_store_nothing(person, proxy, upstream):
    upstream.on_path("/v1/responses/compact", json_reply({"id": f"resp_{person.user}", "output": []}))
    upstream.on_path("/v1/responses/input_tokens", json_reply({"input_tokens": 7}))
    mine = respond(person).id
    person.call("POST", "/api/forget", {"value": "739154"})
    stored, other = person.texts(), proxy.person().sdk.responses
    person.sdk.responses.compact(model="gpt-4o-mini", input=f"Summer is here. {KNOWN}")
    assert person.sdk.responses.input_tokens.count(model="gpt-4o-mini", input=KNOWN).input_tokens == 7
    for call in (other.compact, other.input_tokens.count):
        with pytest.raises(openai.NotFoundError):
            call(model="gpt-4o-mini", previous_response_id=mine)
    assert [b"739154" in sent.raw for sent in upstream.requests] == [True, False, False]
    assert person.texts() == stored


def test_under_a_shared_key_only_known_ids_are_served_and_from_the_upstream_that_has_them(shared, upstream):
    person = shared.person()
    made = respond(person, model="elsewhere").id
    upstream.on_path(f"/other/v1/responses/{made}", json_reply({"id": made}))
    assert person.sdk.responses.retrieve(made).id == made
    with pytest.raises(openai.NotFoundError, match="among this user's"):
        person.sdk.responses.retrieve("resp_made_elsewhere")


@pytest.mark.parametrize("route", ["files", "batches", "vector_stores"])
def test_an_accounts_data_passes_under_the_clients_key_and_is_refused_under_a_shared_one(
    person, shared, upstream, route
):
    upstream.on_path(f"/v1/{route}", EMPTY)
    assert getattr(person.sdk, route).list().data == []
    with pytest.raises(openai.PermissionDeniedError, match="all users share that key"):
        getattr(shared.person().sdk, route).list()
    assert [sent.headers["authorization"] for sent in upstream.requests] == ["Bearer sk-test"]


def test_a_file_goes_up_and_comes_down_whole_and_leads_to_no_other_route(person, upstream):
    upstream.on_path("/v1/files", json_reply({"id": "file-1"}))
    upstream.on_path("/v1/files/file-1/content", json_reply("Bees"))
    made = person.sdk.files.create(file=("a.bin", bytes(range(256))), purpose="user_data")
    assert person.sdk.files.content(made.id).content == b'"Bees"'
    assert person.api.get("/v1/files/%2E%2E/responses/resp_1").status_code == 404
    assert (bytes(range(256)) in upstream.requests[0].raw, len(upstream.requests)) == (True, 2)


def test_a_client_of_the_responses_api_has_its_facts_extracted_there(shared, upstream):
    person = shared.person()
    fact = {"subject": "user", "key": "employer", "value": "Brightwater", "quote": "I work at Brightwater"}
    upstream.on_task("extract", {"facts": [fact]})
    respond(person, "I work at Brightwater these days.", model="only-responses")
    person.flush()
    assert [note["value"] for note in person.notes(kind="fact")] == ["Brightwater"]
    assert {task.path for task in upstream.tasks} == {"/v1/responses"}


def azure(server, person, **options):
    http = openai.DefaultHttpxClient(trust_env=False, verify=False)
    endpoint = f"{server.url}/u/{person.user}"
    return openai.AzureOpenAI(
        azure_endpoint=endpoint, api_key="mine", api_version="2025-04-01", http_client=http, **options
    )


def test_azures_client_has_memory_and_its_key_and_query_go_on(person, proxy, upstream):
    with azure(proxy, person, azure_deployment="my-gpt") as sdk:
        sdk.chat.completions.create(model="ignored", messages=[{"role": "user", "content": KNOWN}])
        sdk.responses.create(model="my-gpt", input="What is my locker code?")
        sdk.embeddings.create(model="my-gpt", input="a")
    assert {(sent.body["model"], sent.query, sent.headers["api-key"]) for sent in upstream.requests} == {
        ("my-gpt", "api-version=2025-04-01", "mine")
    }
    assert "739154" in upstream.chats[1].prompt


def test_azures_dated_api_gets_the_deployment_in_its_path_from_any_client(shared, upstream):
    person = shared.person()
    person.send("I work at Brightwater these days.", model="dated")
    with azure(shared, person) as sdk:
        sdk.chat.completions.create(model="dated", messages=[{"role": "user", "content": "Hi"}])
    person.flush()
    assert upstream.tasks
    assert {(sent.path, sent.query, sent.headers["api-key"]) for sent in upstream.requests} == {
        ("/openai/deployments/dated/chat/completions", "api-version=2024-10-21", "azure-key")
    }


@pytest.mark.parametrize("stream", [False, True])
def test_a_users_key_is_not_handed_the_notes_that_a_provider_repeats(keyed, upstream, stream):  # noqa: F811
    operator = keyed.person(key="acme-key")
    user = keyed.person(operator.user, key=keyed.memory.keys.create("acme", operator.user)[1])
    operator.write("Suspected of fraud.", internal=True, pinned=True)
    operator.write("Her kettle order was a chargeback.", internal=True)

    def repeat(request):
        said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hm."}]}
        whole = {"id": request.response_id, "instructions": request.body["instructions"], "output": [said]}
        upstream.on_path(f"/v1/responses/{whole['id']}", json_reply(whole))
        upstream.on_path(f"/v1/responses/{whole['id']}/input_items", json_reply({"data": request.messages}))
        event = sse.frame({"type": "response.completed", "response": whole}).replace(b"<", b"\\u003c")
        return Raw([event[:90], event[90:]]) if stream else json_reply(whole)

    upstream.default = repeat
    body = {
        "model": "m",
        "instructions": "Be kind.",
        "input": "What about my kettle order?",
        "stream": stream,
    }
    for asker, hidden in ((user, True), (operator, False)):
        answer = asker.api.post("/v1/responses", json=body).text
        path = f"/v1/responses/{upstream.chats[-1].response_id}"
        listed = asker.api.get(f"{path}/input_items").text
        assert ("fraud" in answer, "fraud" in asker.api.get(path).text) == (not hidden, not hidden)
        assert ("fraud" in listed, "chargeback" in listed) == (not hidden, not hidden)
        assert ('"instructions":"Be kind."' in answer, body["input"] in listed) == (hidden, True)
