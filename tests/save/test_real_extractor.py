"""A 135M model as the extractor. It invents freely, which makes it a test of distrust. `-s` shows what it claimed."""

import re
from datetime import timedelta

import pytest

from memthru.eval.scenario import load_scenario
from memthru.save import extraction
from tests.support.real_model import MODEL, WINDOW, real_model
from tests.support.server import serve

# Model-labelled: what the easy scenario states, as patterns for the subject, the key and the value.
TRUE = [
    ("user", "name", "Noor"),
    ("user", "employ|work|job|company", "Halden|Osprey"),
    ("user", "job|role|occupation|work", "route planner"),
    ("user", "city|home|live|location|residence|moved", "Leeds|Bristol"),
    ("user|dog", "dog|pet|name", "Pickle"),
    ("user", "allerg", "sesame"),
    ("user", "diet|eat|food", "vegetarian|pescatarian|fish"),
    ("user|cousin", "cousin|name", "Teo"),
    ("Teo|cousin", "job|occupation|profession|work", "marine biologist"),
    ("user", "phone|number", "07700"),
    ("user|bike shed", "code", "4826"),
    ("user|passport", "passport|location", "biscuit tin"),
    ("user", "instrument|hobby|learn", "accordion"),
]


def is_true(fact):
    parts = (fact.subject, fact.key, fact.value)
    return any(
        all(re.search(pattern, part, re.IGNORECASE) for pattern, part in zip(row, parts, strict=True))
        for row in TRUE
    )


@pytest.mark.real_model
@pytest.mark.timeout(3600)
def test_none_of_a_small_models_inventions_is_stored_as_said(upstream, tmp_path, monkeypatch):
    claimed, believed, believe = [], [], extraction.believe

    def watched(claims, reading):
        facts = believe(claims, reading)
        claimed.extend(claims)
        believed.extend(facts)
        print(*dict.fromkeys(claims), *((fact.source, fact.text) for fact in facts), sep="\n", flush=True)
        return facts

    monkeypatch.setattr(extraction, "believe", watched)
    with real_model(tmp_path / "model.log") as url:
        settings = {
            "routes": [{"models": [MODEL], "upstream": url, "window": WINDOW}],
            "extract_model": MODEL,
        }
        with serve(tmp_path / "data", upstream=upstream.url, embedder="none", **settings) as server:
            person = server.person()
            person.api.timeout = None
            for told in load_scenario("easy").chats:
                chat = person.chat()
                for minute, (said, reply) in enumerate(told.turns):
                    upstream.script(reply)
                    chat.say(said, time=(told.time + timedelta(minutes=minute)).isoformat())
                person.flush()
            print(
                f"{len(claimed)} claims, {len(set(claimed))} distinct;",
                person.call("GET", "/api/status")["jobs"],
            )

    assert any(not is_true(claim) for claim in claimed)
    assert [fact.text for fact in believed if fact.source == "said" and not is_true(fact)] == []
