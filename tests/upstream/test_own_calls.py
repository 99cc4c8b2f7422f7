import asyncio

import pytest

from memthru.errors import UpstreamError
from memthru.upstream import Completion, Refused, Upstreams, credential_headers
from tests.support.server import settings_for
from tests.support.upstream import Fail, Raw, Say, json_reply

MESSAGES = [{"role": "system", "content": "Find facts."}, {"role": "user", "content": "I keep bees."}]


@pytest.fixture
def run():
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture
def upstreams(upstream, tmp_path, run):
    routes = [{"models": "gemma", "upstream": upstream.url, "key": "ours", "pins": "user"}]
    upstreams = Upstreams(settings_for(tmp_path, upstream=upstream.url, routes=routes))
    yield upstreams
    run(upstreams.aclose())


@pytest.fixture
def ask(upstreams, run):
    def ask(model="m"):
        authorization = credential_headers(
            {"authorization": "Bearer theirs", "cookie": "a=b", "x-title": "App"}
        )
        options = {
            "task": "extract",
            "authorization": authorization,
            "schema": {"type": "object"},
            "max_tokens": 50,
        }
        return run(upstreams.complete(model, MESSAGES, **options))

    return ask


def test_a_call_is_marked_and_borrows_only_the_clients_key(ask, upstream):
    upstream.on_task("extract", Say("<think>Hm.</think>" + "{} " * 40, finish_reason="length"))
    assert ask() == Completion("{} " * 39 + "{}", "length", 15, 5)
    sent = upstream.tasks[0]
    assert (sent.task, sent.headers["authorization"]) == ("extract", "Bearer theirs")
    assert not {"cookie", "x-title"} & sent.headers.keys()
    assert sent.body["response_format"]["json_schema"]["schema"] == {"type": "object"}


def test_a_route_without_a_system_role_gets_none(ask, upstream):
    ask("gemma")
    assert upstream.tasks[0].messages == [{"role": "user", "content": "Find facts.\n\nI keep bees."}]
    assert upstream.tasks[0].headers["authorization"] == "Bearer ours"


@pytest.mark.parametrize(
    ("refused", "words"),
    [
        ("response_format", "json_schema is unavailable"),
        ("response_format", "Bad request"),
        ("temperature", "'temperature' does not support 0"),
        ("max_tokens", "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
    ],
)
def test_a_refused_field_is_left_out_and_not_tried_again(ask, upstream, refused, words):
    upstream.on_task("extract", lambda request: Fail(400, words) if refused in request.body else "{}")
    assert [ask().text, ask().text] == ["{}", "{}"]
    assert [refused in task.body for task in upstream.tasks] == [True, False, False]
    assert {"max_tokens", "max_completion_tokens"} & upstream.tasks[-1].body.keys()


def test_a_refusal_that_no_field_explains_teaches_nothing(ask, upstream):
    upstream.script(Fail(400), Fail(400), task="extract")
    with pytest.raises(Refused):
        ask()
    ask()
    assert "response_format" in upstream.tasks[-1].body


@pytest.mark.parametrize("status", [200, 401, 429, 500])
def test_an_error_is_raised_once_and_without_the_upstreams_words(ask, upstream, status):
    upstream.on_task("extract", Fail(status, "Cannot handle 'I keep bees'", "no_luck"))
    with pytest.raises(Refused, match="no_luck") as refusal:
        ask()
    assert "bees" not in refusal.value.message
    assert (refusal.value.upstream_status, len(upstream.tasks)) == (status, 1)


def test_an_answer_that_is_no_completion_is_an_error(ask, upstream):
    upstream.on_task("extract", Raw([b"<html>"], "text/html"))
    with pytest.raises(UpstreamError, match="did not answer with a completion"):
        ask()


def test_an_answer_that_reasoning_crowded_out_is_asked_for_with_more_room_from_then_on(ask, upstream):
    upstream.on_task(
        "extract", lambda call: "{}" if call.body["max_tokens"] > 500 else Say(finish_reason="length")
    )
    assert [ask(), ask()] == [Completion("{}", "stop", 45, 15), Completion("{}", "stop", 15, 5)]
    assert [task.body["max_tokens"] for task in upstream.tasks] == [50, 200, 800, 800]


def test_a_model_that_never_stops_reasoning_is_given_up(ask, upstream):
    upstream.on_task("extract", Say(finish_reason="length"))
    assert ask().finish_reason == "length"
    assert upstream.tasks[-1].body["max_tokens"] == 16_000


@pytest.mark.parametrize("refusal", [Fail(404), Fail(400, "This model is only supported in v1/responses")])
def test_a_model_that_serves_only_responses_is_found_out_once(ask, upstream, refusal):
    upstream.on_path("/v1/chat/completions", refusal)
    upstream.on_task("extract", Say("{}", reasoning="Hm."))
    assert [ask().text, ask().text] == ["{}", "{}"]
    assert [task.path for task in upstream.tasks] == [
        "/v1/chat/completions",
        "/v1/responses",
        "/v1/responses",
    ]
    sent = upstream.tasks[-1].body
    assert (sent["instructions"], sent["store"], sent["max_output_tokens"]) == ("Find facts.", False, 50)
    assert sent["text"]["format"]["schema"] == {"type": "object"}


def test_a_model_that_the_table_lists_for_responses_is_asked_there_first(ask, upstream):
    ask("o1-pro")
    assert [task.path for task in upstream.tasks] == ["/v1/responses"]


def test_vectors_come_back_in_the_order_of_their_texts(upstreams, upstream):
    upstream.on_path(
        "/v1/embeddings",
        json_reply({"data": [{"index": 1, "embedding": [2]}, {"index": 0, "embedding": [1]}]}),
    )
    assert upstreams.embed("e", ["a", "b"]) == [[1.0], [2.0]]
    with pytest.raises(UpstreamError, match="one vector for each text"):
        upstreams.embed("e", ["a"])
