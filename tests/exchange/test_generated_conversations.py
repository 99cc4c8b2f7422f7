"""Whatever an app does, the prompt fits, keeps its shape and grows only at its end, and nothing is stored twice."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memthru.protocols import CHAT
from tests.support.conversations import assistant, extends, filler, user
from tests.support.server import serve
from tests.support.upstream import Say, ScriptedUpstream

STEPS = st.lists(
    st.tuples(st.sampled_from(["say", "say", "say", "tools", "regenerate"]), st.integers(1, 60)),
    min_size=4,
    max_size=16,
)


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    with (
        ScriptedUpstream(strict=True) as upstream,
        serve(
            tmp_path_factory.mktemp("data"), upstream=upstream.url, embedder="none", extract_model="none"
        ) as proxy,
    ):
        yield proxy, upstream


class App:
    """Plays a conversation, and checks each prompt against the one before."""

    def __init__(self, person, upstream, budget, messages):
        self.person, self.upstream, self.budget, self.messages = person, upstream, budget, messages
        self.previous = []

    def ask(self, reply, later_round=False):
        self.upstream.script(reply)
        raw = self.person.sdk.chat.completions.with_raw_response.create(
            model="m", messages=self.messages, extra_headers={"X-Memory-Budget": str(self.budget)}
        )
        sent = self.upstream.chats[-1].messages
        trace = self.person.call("GET", f"/api/traces/{raw.headers['x-memory-trace']}")
        size = sum(map(CHAT.count_tokens, sent))
        assert size <= trace["tokens"]["sent"]
        assert size <= self.budget or later_round
        assert extends(sent, self.previous) or trace["trimmed"]["cut"]
        assert self.messages[-1]["content"] in sent[-1]["content"]
        self.previous = sent
        return raw.parse().choices[0].message.model_dump(exclude_none=True)


@settings(max_examples=25)
@given(steps=STEPS, budget=st.integers(300, 900), system=st.booleans(), pinned=st.booleans())
def test_generated_conversations(strict, steps, budget, system, pinned):
    proxy, upstream = strict
    upstream.reset()
    person = proxy.person()
    person.load(filler(1000 + number, 8) for number in range(10))
    if pinned:
        person.write("Keep answers short.", pinned=True)
    app = App(person, upstream, budget, [{"role": "system", "content": "Be kind."}] if system else [])
    numbers, said = itertools.count(), []

    for action, length in steps:
        reply = filler(next(numbers), length)
        if action == "regenerate" and app.messages[-2:-1] == [user(said[-1] if said else None)]:
            app.messages.pop()
        else:
            said.append(filler(next(numbers), length))
            app.messages.append(user(said[-1]))
        if action == "tools":
            asked = app.ask(Say(calls=[("look", {"n": 1}), ("look", {"n": 2})]))
            results = (
                {"role": "tool", "tool_call_id": call["id"], "content": "42"} for call in asked["tool_calls"]
            )
            app.messages += [asked, *results]
        app.messages.append(assistant(app.ask(reply, later_round=action == "tools")["content"]))

    assert upstream.refusals == []
    stored = person.texts(kind="message")
    assert len(stored) == len(set(stored))
    spoken = [
        one["content"] for one in app.messages if one["role"] in ("user", "assistant") and one.get("content")
    ]
    assert set(spoken) <= set(stored)
