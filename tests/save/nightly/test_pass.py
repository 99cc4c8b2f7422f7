"""The nightly pass, driven through the functions that the API, the command and the panel share."""

import json
import secrets
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memthru.errors import Conflict, NotFound
from memthru.memory import open_memory
from memthru.memory.notes import Draft
from memthru.notes import Note, Space, now
from memthru.recall.fragments import FragmentMatcher
from memthru.save.admit import Screen, admit
from memthru.save.nightly.steps import Pass
from memthru.save.nightly.suggestion import KINDS
from memthru.settings import Settings
from memthru.store import notes as stored
from memthru.store import reviews
from memthru.text.gist import own_sentences, wording
from tests.support.upstream import Fail, ScriptedUpstream

START = now().replace(hour=12, minute=0, second=0, microsecond=0) - timedelta(days=60)


def day(number):
    return START + timedelta(days=number)


class Story:
    """One new space, and short ways to fill it and to look at it."""

    def __init__(self, memory):
        self.memory, self.space = memory, Space(user=secrets.token_hex(4))

    def say(self, text, on, source="said"):
        note = Note(kind="message", text=text, time=day(on), source=source, conversation=f"chat-{on}")
        with self.memory.db.write(self.space) as change:
            return admit(change, [note], Screen(None, keeps_secrets=True))[0]

    def write(self, text=None, on=0, **fields):
        return self.memory.space(self.space).notes.add(Draft(text=text, time=day(on), **fields))

    def run(self):
        return self.memory.complete(self.memory.space(self.space).nightly.run())

    def open(self, kind=None):
        with self.memory.db.read() as conn:
            return [r for r in reviews.listed(conn, self.space) if kind in (None, r.kind)]

    def only(self, kind):
        self.run()
        [review] = self.open(kind)
        return review, self.memory.space(self.space).reviews.suggestion(review)

    def current(self, **filters):
        return self.memory.space(self.space).notes.page(**filters).notes

    def texts(self, **filters):
        return sorted(note.text for note in self.current(**filters))

    def everything(self):
        with self.memory.db.read() as conn:
            return [note for batch in stored.changed_since(conn, self.space, 0) for note in batch]

    def approve(self, review):
        return self.memory.space(self.space).reviews.approve(review.id).review

    def reject(self, review):
        return self.memory.space(self.space).reviews.reject(review.id).review

    def undo(self, review):
        return self.memory.space(self.space).reviews.undo(review.id).review


@pytest.fixture(scope="module")
def plain_memory(tmp_path_factory):
    settings = Settings(
        data=tmp_path_factory.mktemp("data"), upstream="echo", embedder="none", timezone="UTC"
    )
    with open_memory(settings) as memory:
        yield memory


@pytest.fixture
def story(plain_memory):
    return Story(plain_memory)


def mention_teo(story):
    story.say("My cousin Teo runs a bakery.", 1)
    story.say("What should I bring to Teo's party?", 5)
    story.say("Teo called again about the oven.", 9)


def test_duplicates_merge_with_every_source_and_the_first_date(story):
    first, second = story.say("I keep bees", 1), story.say("bees again", 8)
    story.write("I keep bees.", 1, derived_from=[first.id])
    story.write("i keep  BEES", 8, derived_from=[second.id], pinned=True)
    story.write("I keep wasps.", 3)
    assert story.run().merged == 1
    [bees] = story.current(kind="journal", q="bees")
    assert (bees.time, bees.derived_from, bees.pinned) == (day(1), (first.id, second.id), True)
    assert story.run().merged == 0


def test_a_merge_never_turns_inferred_into_said(story):
    guess = story.write("Allergic to peanuts", 1, kind="fact", source="inferred")
    story.write("allergic to peanuts.", 2, kind="fact", source="inferred")
    story.run()
    assert [note.source for note in story.current()] == ["inferred"]
    said = story.write("Allergic to peanuts!", 5, kind="fact", source="said")
    story.run()
    assert [(note.id, note.time) for note in story.current()] == [(said.id, day(1))]
    assert {note.id: note.source for note in story.everything()}[guess.id] == "inferred"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Ana owes Bo 20 euros", "Bo owes Ana 20 euros"),
        ("I take 5 mg", "I take 50 mg"),
        ("I take 2.5 mg", "I take 25 mg"),
        ("I eat fish", "I don't eat fish"),
        ("I work at Brightwater", "I worked at Brightwater"),
        ("Dentist tomorrow", "Dentist tomorrow"),
        ("I write C", "I write C#"),
        ("My code is [forgotten]", "My code is [forgotten]"),
    ],
)
def test_notes_that_differ_are_not_merged(story, one, other):
    story.write(one, 1)
    story.write(other, 2)
    assert (story.run().merged, len(story.current())) == (0, 2)


def test_messages_are_never_merged(story):
    story.say("Good morning", 1)
    story.say("Good morning", 2)
    assert (story.run().merged, len(story.current())) == (0, 2)


def test_twin_fragments_pool_their_keywords(story):
    story.write("The boat.", 1, kind="fragment", keywords=["Heron"])
    story.write("the boat", 2, kind="fragment", keywords=["Old Blue"], category="things")
    story.run()
    assert [(note.keywords, note.category) for note in story.current()] == [(("Heron", "Old Blue"), "things")]


def test_one_fact_under_two_spellings_of_its_key_becomes_one(story):
    story.write(on=1, key="favourite colour", value="teal")
    story.write(on=2, key="favorite_color", value="red")
    story.write(on=3, key="favorite_color", value="teal")
    story.write(on=1, key="hometown", value="Ghent")
    story.write(on=2, key="city", value="Ghent")
    story.run()
    assert sorted(note.value for note in story.current()) == ["Ghent", "Ghent", "teal"]


def test_reworded_twins_wait_for_a_person(story):
    story.write("Allergic to shellfish and peanuts", 1)
    story.write("I am allergic to peanuts and shellfish", 4)
    review, _ = story.only("merge")
    assert len(story.current()) == 2
    story.approve(review)
    assert [note.time for note in story.current()] == [day(1)]


def test_a_fact_that_keeps_recurring_is_offered_for_pinning(story):
    for on in (1, 4, 9):
        story.write(on=on, key="diet", value="vegetarian", derived_from=[story.say("I'm vegetarian.", on).id])
    review, shown = story.only("pin")
    assert [note.time for note in shown.evidence] == [day(1), day(4), day(9)]
    assert story.texts(pinned=True) == []
    story.approve(review)
    assert story.texts(pinned=True) == ["diet: vegetarian"]
    story.run()
    assert story.open("pin") == []


def test_words_that_keep_recurring_are_offered_without_any_fact(story):
    story.say("I am allergic to peanuts. Any snack ideas?", 1)
    story.say("Remember I'm allergic to peanuts, so what can I bake?", 3)
    story.say("Again, I'm allergic to peanuts!", 6)
    for on in (1, 3, 6):
        story.say("Thanks! Can you help me? Good morning. I have a question.", on)
        story.say("I am a language model.", on, source="replied")
    review, shown = story.only("pin")
    assert shown.proposal == "I am allergic to peanuts."
    story.approve(review)
    [pin] = story.current(pinned=True)
    assert (pin.source, pin.time, len(pin.derived_from)) == ("said", day(1), 3)


def test_a_name_that_keeps_coming_up_gets_a_fragment_that_fires(story):
    mention_teo(story)
    for on in (2, 3, 4):
        story.say(
            "Please see me on Monday. Summarise this. Thanks for the Python tip? python is fine, python.", on
        )
    review, shown = story.only("fragment")
    assert (shown.title, len(shown.evidence)) == ("Make a fragment for Teo", 3)
    assert "My cousin Teo runs a bakery." in shown.proposal
    assert story.current(kind="fragment") == []
    story.approve(review)
    [fragment] = story.current(kind="fragment")
    assert (fragment.source, fragment.confirmed, fragment.category) == ("inferred", True, "people")
    fragments = FragmentMatcher()
    fragments.apply([fragment])
    assert fragments.fire(["is teo's shop open?"], 1) == [fragment.id]


def test_a_name_with_a_fragment_or_in_pasted_text_is_left_alone(story):
    mention_teo(story)
    story.write("A cousin.", kind="fragment", keywords=["teo"], options={"enabled": False})
    for on in (1, 2, 3):
        story.say("Fix this:\n```\nwe saw Marguerite there\n```", on)
    story.run()
    assert story.open("fragment") == []


def test_news_in_a_chat_offers_an_update(story):
    story.say("Teo moved to Braga last year.", 0)
    story.write("Teo lives in Ghent.", 1, kind="fragment", keywords=["Teo"], category="people")
    story.say("Has Teo moved? Teo likes bread. If Teo moved I would visit.", 2)
    story.run()
    assert story.open("update") == []
    news = story.say("Teo moved to Porto.", 5)
    review, shown = story.only("update")
    assert news.id in [note.id for note in shown.evidence]
    story.approve(review)
    [fragment] = story.current(kind="fragment")
    assert ("Porto" in fragment.text, fragment.keywords, fragment.category) == (True, ("Teo",), "people")
    story.run()
    assert story.open("update") == []


def test_a_changed_fact_is_replaced_in_the_fragment_that_quotes_it(story):
    story.write("Teo bakes at Crumb, near the station.", 1, kind="fragment", keywords=["Teo"])
    story.write("Crumb is a bakery.", 1, kind="fragment", keywords=["Crumb"])
    story.write(on=0, subject="Teo", key="employer", value="Crumb")
    story.write(on=5, subject="Teo", key="employer", value="Millstone")
    assert story.only("update")[1].proposal == "Teo bakes at Millstone, near the station."


def test_an_inferred_value_replaces_a_said_one_only_on_approval(story):
    story.write(on=1, key="city", value="Ghent", source="said")
    story.write(on=5, key="city", value="Porto", source="inferred")
    review, _ = story.only("contradiction")
    assert story.texts() == ["city: Ghent"]
    story.approve(review)
    assert [(note.value, note.source) for note in story.current()] == [("Porto", "inferred")]


@pytest.mark.parametrize(
    ("older", "newer"),
    [("I eat red meat", "I don't eat red meat anymore"), ("I live in Ghent.", "I live in Porto now.")],
)
def test_opposed_notes_are_settled_for_the_newer(story, older, newer):
    story.write(older, 1)
    story.write(newer, 5)
    story.approve(story.only("contradiction")[0])
    assert story.texts() == [newer]


def test_things_that_can_both_be_true_are_no_contradiction(story):
    for on, text in enumerate(("I like Bach", "I like Mozart", "I ran 5 km", "I ran 7 km", "It is Monday")):
        story.write(text, on)
    story.write("It is Friday", 9)
    story.write(on=1, key="dog", value="Rex", many=True)
    story.write(on=2, key="dogs", value="Tom", many=True)
    story.run()
    assert story.open() == []


def test_stale_pins_are_offered_for_unpinning(story):
    story.write("Plumber comes tomorrow", 1, pinned=True)
    story.write("The spare chairs are in the attic", -400, pinned=True)
    story.write("I cycle to work", -400, pinned=True)
    story.say("I cycle to work in any weather", 3)
    story.write("Call me Ro", 1, pinned=True)
    story.run()
    for review in story.open("unpin"):
        story.approve(review)
    assert story.texts(pinned=True) == ["Call me Ro", "I cycle to work"]


def test_pins_over_the_budget_are_offered_least_important_first(story):
    for number in range(4):
        story.write(f"rule{number} " * 150, number, pinned=True, importance=(number + 1) / 5)
    review, shown = story.only("unpin")
    assert shown.proposal.startswith("rule0") and "budget of 1,000" in shown.reason
    story.reject(review)
    assert story.only("unpin")[1].proposal.startswith("rule1")


def test_a_rejected_suggestion_does_not_return_and_keeps_no_words(story):
    mention_teo(story)
    review, _ = story.only("fragment")
    assert story.run().suggested == []
    assert "Teo" not in json.dumps(story.reject(review).detail)
    story.say("Teo is opening a second shop.", 20)
    story.run()
    assert story.open("fragment") == []
    with pytest.raises(Conflict, match="rejected"):
        story.approve(review)


def test_every_kind_of_approval_can_be_undone(story):
    mention_teo(story)
    for on in (1, 2, 3):
        story.say("I always want metric units.", on)
    story.write("Plumber comes tomorrow", 1, pinned=True)
    story.write("Mira lives in Ghent.", 1, kind="fragment", keywords=["Mira"], options={"priority": 5})
    story.say("Mira moved to Porto.", 5)
    story.write(on=1, key="city", value="Ghent", source="said")
    story.write(on=5, key="city", value="Porto", source="inferred")
    story.write(on=1, key="car", value="Fiat")
    story.write(on=2, key="cars", value="Volvo")
    story.write("Likes tea and toast", 1, source="inferred")
    story.write("Likes toast and tea", 2)
    story.run()
    assert {review.kind for review in story.open()} == set(KINDS)
    before = {note.id: note for note in story.everything()}
    for review in story.open():
        approved = story.approve(review)
        assert {note.id: note for note in story.everything()} != before
        assert not {"text", "name"} & set(approved.detail)
        assert story.memory.space(story.space).reviews.suggestion(story.undo(review)).reason
        assert {note.id: note for note in story.everything()} == before
    assert story.run().suggested == []


def test_undo_spares_a_note_that_a_person_has_edited_since(story):
    mention_teo(story)
    review, _ = story.only("fragment")
    added = story.approve(review).detail["added"]
    story.memory.space(story.space).notes.edit(added, text="My favourite cousin.")
    with pytest.raises(Conflict, match="changed since"):
        story.undo(review)
    assert story.texts(kind="fragment") == ["My favourite cousin."]


def test_a_suggestion_whose_evidence_is_held_is_neither_shown_nor_approved(story):
    mention_teo(story)
    review, shown = story.only("fragment")
    with story.memory.db.write(story.space) as change:
        stored.update(change, shown.evidence[0], hidden="held")
    assert story.memory.space(story.space).reviews.suggestion(review) is None
    with pytest.raises(Conflict):
        story.approve(review)
    story.run()
    assert story.open() == []


def test_a_forget_during_the_pass_takes_the_suggestion_with_it(story):
    mention_teo(story)
    steps = Pass(story.memory.db, story.memory.fingerprints, story.space, UTC)
    [suggestion] = steps.examine(1000)
    with story.memory.db.write(story.space) as change:
        stored.remove(change, [suggestion.evidence[0].id])
    assert steps.record([suggestion]) == story.open() == []


def test_an_agents_pin_waits_through_the_night_and_is_asked_once(story):
    note = story.write("Deploys go out on Tuesdays", 1)
    review = story.memory.space(story.space).reviews.suggest_pin(note)
    assert (
        story.memory.space(story.space).reviews.suggest_pin(note).id == story.only("pin")[0].id == review.id
    )
    story.reject(review)
    assert story.memory.space(story.space).reviews.suggest_pin(note) is None


def test_another_space_cannot_decide(story):
    mention_teo(story)
    with pytest.raises(NotFound):
        Story(story.memory).approve(story.only("fragment")[0])


@pytest.mark.parametrize(
    ("answer", "used"),
    [
        ("<think>hm</think>Teo is the user's cousin, who runs a bakery.", True),
        ("Teo is the user's cousin, who runs a bakery in Lisbon.", False),
        ("Teo, 34, runs a bakery.", False),
        ("Sure, happy to help with anything!", False),
        (Fail(500), False),
    ],
)
def test_a_model_words_a_fragment_unless_it_invents_or_fails(tmp_path, answer, used):
    with ScriptedUpstream() as upstream:
        upstream.on_task("consolidate", answer)
        settings = Settings(data=tmp_path, upstream=upstream.url, embedder="none", extract_model="small")
        with open_memory(settings) as memory:
            story = Story(memory)
            mention_teo(story)
            story.say("My locker is by the stairs.", 2)
            proposal = story.only("fragment")[1].proposal
            story.run()
    [request] = upstream.tasks
    assert "bakery" in request.prompt and "locker" not in request.prompt
    assert (
        (proposal == "Teo is the user's cousin, who runs a bakery.") if used else "the user said" in proposal
    )


def test_without_a_model_the_outcome_names_what_is_missing(story):
    mention_teo(story)
    assert "MEMTHRU_EXTRACT_MODEL" in story.run().unworded


def test_the_oldest_and_newest_dates_do_not_stop_the_pass(story):
    for year in (1000, 9000):
        draft = Draft(text="Dentist next week", time=datetime(year, 1, 1, 0, 0, 0, 123457, UTC), pinned=True)
        story.memory.space(story.space).notes.add(draft)
        story.memory.space(story.space).notes.add(replace(draft, pinned=False))
    assert story.run().merged == 2


@given(st.text(max_size=80))
def test_wording_ignores_case_and_spacing_in_any_text(text):
    assert wording(f"  {text}\n") == wording(text)
    assert all(sentence == sentence.strip() for sentence in own_sentences(text))
