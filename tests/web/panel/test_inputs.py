"""Odd input gets a page that says what is wrong, never a crash."""

import re
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memthru.errors import StoreError
from memthru.notes import Note, Space, now
from memthru.policy.recall import Weights
from memthru.recall.graph import Graph
from memthru.save.admit import Screen
from memthru.save.facts import put_fact
from memthru.web.panel import picture, words
from memthru.web.panel.keywords import join_keywords, split_keywords

FIELDS = """q kind source from to pinned cursor skip category after format text keywords secondary logic priority
    scan_depth key value subject question sentence how what policy depth persona
    before day shared name with max_user_mb"""
ODD = st.sampled_from(
    ["", " ", "-1", "1e999", "nan", "9" * 30, "0001-01-01", "9999-12-31", "%", "\x00", "/(/"]
)
GETS = ("", "/facts", "/fragments", "/replies/new", "/export", "/spaces", "/notes/%00", "/replies/x")
GETS += ("/memory", "/replies", "/users", "/usage")
POSTS = ("/notes", "/facts", "/fragments", "/fragments/try", "/ask", "/forget/preview", "/status/choices")


@pytest.fixture(scope="module")
def http(keyed):
    person = keyed.person(key="acme-key")
    person.api.headers["X-CSRF-Token"] = re.search(r'csrf-token" content="(\w+)', person.api.get("/ui").text)[
        1
    ]
    return person.api


@settings(max_examples=150)
@given(
    st.sampled_from(GETS + POSTS),
    st.dictionaries(st.sampled_from(FIELDS.split()), ODD | st.text(max_size=8), min_size=4),
)
def test_no_field_crashes_a_page(http, path, fields):
    response = (
        http.post(f"/ui{path}", data=fields) if path in POSTS else http.get(f"/ui{path}", params=fields)
    )
    assert response.status_code < 500
    assert response.is_success or "text/html" in response.headers["content-type"]


@pytest.mark.parametrize(
    ("query", "message"),
    [("from=soon", "must look like 2026-03-01"), ("kind=poem", "must be one of"), ("user=", "is empty")],
)
def test_a_bad_filter_is_named(http, query, message):
    response = http.get(f"/ui?{query}")
    assert (response.status_code, message in response.text) == (400, True)


def test_forgetting_everything_needs_the_tick(http):
    http.post("/ui/notes", data={"text": "I keep bees."})
    assert http.post("/ui/forget", data={"how": "everything"}).status_code == 400
    assert "I keep bees." in http.get("/ui/memory").text


def test_a_fact_that_ended_with_no_heir_can_still_be_seen(keyed):
    person = keyed.person(key="acme-key")
    with keyed.memory.db.write(Space("acme", person.user)) as change:
        put_fact(
            change,
            fact("user", "dog", "Rex", time=now() - timedelta(days=9)),
            Screen(None, keeps_secrets=True),
        )
        put_fact(
            change, fact("user", "dog", "Rex", options={"status": "ended"}), Screen(None, keeps_secrets=True)
        )
    person.write(key="city", value="Ghent", time="2025-01-01")
    person.write(key="city", value="Porto")
    ended = person.api.get("/ui/facts").text.partition("No longer true")[2]
    assert ("Rex" in ended, "Ghent" in ended) == (True, False)


def test_with_the_database_down_pages_say_so(http, keyed, monkeypatch):
    def down():
        raise StoreError("the database failed: connection refused")

    monkeypatch.setattr(keyed.memory.db, "read", down)
    response = http.get("/ui/facts")
    assert (response.status_code, "nothing is being remembered" in response.text) == (503, True)


def test_keywords_split_at_commas_but_not_inside_patterns_or_quotes():
    typed = 'Teo,  blue heron ,,/a{1,2}/i, "Smith, J.", 猫，/usr/bin/x'
    assert split_keywords(typed) == ["Teo", "blue heron", "/a{1,2}/i", "Smith, J.", "猫", "/usr/bin/x"]


@given(st.lists(st.text('ab/,"，\\ i', min_size=1, max_size=6).map(str.strip).filter(bool), max_size=4))
def test_the_editor_gives_keywords_back_as_they_were(keywords):
    assert split_keywords(join_keywords(keywords)) == keywords


def test_every_ranking_signal_has_plain_words():
    helping = {name for name, weight in Weights() if weight > 0}
    assert helping <= set(words.SIGNALS)
    why = {"keywords": 1.0, "similarity": 2.0, "inferred": -1.0, "length": -3.0}
    assert words.because(why) == "Similar meaning, same words, though only inferred."


def fact(subject, key, value, **more):
    fields = {"time": now()} | more
    return Note(
        kind="fact", text=f"{key}: {value}", source="said", subject=subject, key=key, value=value, **fields
    )


NAMES = st.sampled_from(["user", "Me", "Teo", "Nadia", "Porto", "cousin", "Rex", *"abcdefghijklmnop"])


@given(
    st.lists(
        st.tuples(NAMES, st.sampled_from(["cousin", "city", "dog", "name", "likes"]), NAMES), max_size=30
    )
)
def test_no_two_names_overlap_in_the_picture(triples):
    graph = Graph()
    graph.apply([fact(*triple) for triple in triples], [])
    if drawn := picture.draw(graph.entities(), graph.edges()):
        assert len({(node.x, node.y) for node in drawn.nodes}) == len(drawn.nodes) == len(drawn.ties) + 1
        assert all(
            0 < node.y < drawn.height and 0 < node.x - drawn.left < picture.WIDTH for node in drawn.nodes
        )


def test_a_value_that_lasted_a_moment_is_still_seen_on_the_time_line():
    start = now() - timedelta(days=300)
    values = [
        fact("user", "city", "Ghent", time=start, valid_until=start),
        fact("user", "city", "Porto", time=start),
    ]
    assert [(span.start, span.width) for span in picture.spans(values, now())] == [(0, 6), (6, 94)]
