"""What each shipped policy selects for a new chat."""

import tomllib

import pytest

from memthru.policy import Policies, Policy
from memthru.policy.loading import shipped_folder

ASKED = "what is my boat called?"


@pytest.fixture
def story(mind):
    mind.add("My boat is called Heron", 100)
    mind.add("boat: Heron", 100, kind="fact", source="inferred")
    mind.add("city: Porto", 90, kind="fact")
    mind.add("city: Leeds", 200, kind="fact", valid_until=mind.now)
    mind.lines = [mind.add(f"Errand {number}", 50 - number) for number in range(14)]
    return mind


def test_hybrid_spells_out_every_default():
    written = tomllib.loads((shipped_folder() / "hybrid.toml").read_text())
    defaults = Policy(version=1, description=written["description"]).model_dump(exclude={"name"})
    defaults["recall"]["kinds"] = list(defaults["recall"]["kinds"])
    assert written == defaults
    assert set(Policies().names) == set("full window summary retrieval facts hybrid companion agent".split())


def test_full_takes_every_message_and_the_newest_when_room_is_short(story):
    assert len(story.texts("hello", policy="full", budget=10_000)) == 15
    assert story.texts("hello", policy="full", budget=60) == ["Errand 13", "Errand 12"]


def test_window_counts_the_messages_that_the_prompt_holds(story):
    assert story.texts(ASKED, policy="window") == [f"Errand {number}" for number in range(13, 3, -1)]
    assert len(story.texts(ASKED, policy="window", held={note.id for note in story.lines[-4:]})) == 6


def test_retrieval_takes_messages_only(story):
    assert story.texts(ASKED, policy="retrieval") == ["My boat is called Heron"]


def test_facts_takes_all_that_are_current(story):
    assert set(story.texts("hello", policy="facts")) == {"boat: Heron", "city: Porto"}


def test_a_companion_remembers_its_own_words(mind):
    mind.add("I have always been afraid of thunderstorms.", source="replied")
    usual, own = (
        mind.recall("are you afraid of thunderstorms?", policy=name) for name in (None, "companion")
    )
    [pick] = own.picks
    assert (usual.picks + usual.near_misses)[0].why["reply"] < 5 * pick.why["reply"] < 0


def test_fragments_fire_on_a_budget_of_their_own(mind):
    fields = {"kind": "fragment", "source": "written"}
    mind.add("A walled city of bells. " * 200, keywords=("Orvane",), **fields)
    short = mind.add("A river port", keywords=("Orvane",), **fields)
    assert "Written on Orvane: A river port" in mind.block("we ride to Orvane", budget=0)
    assert mind.texts("we ride to Orvane") == [short.text]
    assert mind.texts("we ride to a river port") == []
