"""What is recalled, with the real embedder and the shipped weights."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from memthru import tokens
from memthru.policy.recall import Weights
from memthru.recall.ranker import SIGNALS

ONE = {"limit": 1, "recent_days": 0}


@pytest.mark.parametrize("others", [2, 60])
@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ("the dentist wants to see me in April", "my tooth is throbbing again"),
        ("Learned a new song on the guitar", "what are my hobbies?"),
        ("I'm allergic to sesame", "can you give me a recipe for hummus?"),
        ("Forgot my metformin again", "what drugs am I prescribed?"),
        ("my boyfriend was born on 9 June", "whens my bf's bday"),
        ("the spare key is under flowerpot ZX41", "ZX41"),
    ],
)
def test_a_note_is_found_by_paraphrase_abstraction_or_keyword(mind, said, asked, others):
    mind.chatter(others)
    mind.add(said)
    assert mind.texts(asked)[0] == said


def test_every_signal_has_a_weight_and_a_score_is_the_sum_of_its_reasons(mind):
    assert list(SIGNALS) == list(Weights.model_fields)
    for dog in ("Pickle", "Mango", "Biscuit"):
        mind.add(f"My dog {dog} loves the beach")
    recalled = mind.recall("does my dog Mango like the beach?", dials=ONE)
    [pick] = recalled.picks
    assert recalled.notes[pick.id].text == "My dog Mango loves the beach"
    assert {"similarity", "keywords"} <= pick.why.keys()
    assert pick.score == pytest.approx(sum(pick.why.values()), abs=0.01)
    assert [miss.score < pick.score for miss in recalled.near_misses] == [True, True]


@pytest.mark.parametrize(
    ("signal", "fields", "asked"),
    [
        ("importance", {"importance": 1.0}, "where do I go for walks?"),
        ("recency", {"days_ago": 5}, "where do I go for walks?"),
        ("feedback", {"helpful": 1}, "where do I go for walks?"),
        ("feedback", {"confirmed": True}, "where do I go for walks?"),
        ("mood", {"emotion": 0.9}, "I feel so sad and lonely, where do I go for walks?"),
    ],
)
def test_one_signal_alone_changes_what_is_recalled(mind, signal, fields, asked):
    alike = {"importance": 0.2, "emotion": 0.0, "days_ago": 300}
    marked = mind.add("I go for walks by the river", **alike | fields)
    plain = mind.add("I go for walks by the river", **alike)
    assert [pick.id for pick in mind.recall(asked, dials=ONE).picks] == [marked.id]
    assert [pick.id for pick in mind.recall(asked, dials=ONE, weights={signal: 0}).picks] == [plain.id]


def test_mood_counts_only_when_the_user_is_low(mind):
    mind.add("Walking by the river always makes me so happy")
    assert "mood" not in mind.recall("where do I like walking?").picks[0].why
    assert mind.recall("I feel awful. Where do I like walking?").picks[0].why["mood"] > 0


def test_being_recalled_is_no_feedback(mind):
    mind.add("My boat is called Heron")
    assert len({mind.recall("what is my boat called?").picks[0].score for _ in range(3)}) == 1


def test_old_important_notes_leave_room_for_the_best_recent_one(mind):
    for year in range(2000, 2016):
        mind.add(f"My mother was in hospital in {year} and I was terrified", days_ago=400, importance=1.0)
    recent = mind.add("Planted tomatoes", days_ago=1)
    asked = "when was my mother in hospital?"
    assert recent.text in mind.texts(asked, budget=150)
    assert recent.text not in mind.texts(asked, budget=150, dials={"recent_days": 0})
    assert mind.block("what is the capital of Peru?") == ""


def test_an_answer_is_found_by_the_question_before_it(mind):
    mind.chatter()
    mind.add("What did you end up naming the kitten?", conversation="c", source="replied")
    mind.add("Biscotti!", conversation="c", days_ago=29.999)
    mind.add("I adopted a kitten", days_ago=40)
    assert "Biscotti!" in mind.texts("what did I name the kitten?", budget=90)


def test_a_named_speaker_is_preferred(mind):
    ada = mind.add("I have a dog called Pickle", speaker="Ada Obi")
    ben = mind.add("I have a dog called Mango", speaker="Ben")
    assert mind.texts("What is Ada's dog called?", dials=ONE) == [ada.text]
    assert mind.texts("What is Ben's dog called?", dials=ONE) == [ben.text]


def test_a_follow_up_uses_the_turns_before_it(mind):
    mind.chatter()
    mind.add("Ines gets a rash from walnuts")
    mind.add("Tomas never eats mushrooms")
    earlier = [("user", "I'm baking a cake for Ines"), ("assistant", "Lovely! What kind?")]
    assert (
        mind.texts("anything I should leave out for her?", earlier=earlier)[0]
        == "Ines gets a rash from walnuts"
    )
    assert mind.block("thanks!", earlier=earlier) == ""


def test_the_assistants_words_are_found_when_they_are_asked_for(mind):
    said = mind.add("I need a book for the flight", conversation="c")
    replied = mind.add("Try Piranesi, a short book that suits a flight.", conversation="c", source="replied")
    assert mind.texts("which book did you suggest for the flight?", dials=ONE) == [replied.text]
    assert mind.texts("did I say that I need a book?", dials=ONE) == [said.text]


def test_a_long_message_is_recalled_by_the_passage(mind):
    padding = "The committee went over the minutes of its previous meeting at length. " * 40
    mind.add(f"{padding}My bicycle lock opens with 4471. {padding}")
    block = mind.block("what opens my bicycle lock?", budget=200)
    assert "My bicycle lock opens with 4471." in block
    assert "…" in block


def test_what_the_prompt_holds_is_not_recalled_again(mind):
    note = mind.add("My boat is called Heron", fingerprint="print")
    mind.add("I repainted the fence")
    for held in ({"held": {note.id}}, {"held": {"print"}}, {"held_spans": {note.id: [(0, 23)]}}):
        assert mind.block("what is my boat called?", **held) == ""


def test_a_window_full_of_matches_does_not_hide_the_one_outside_it(mind):
    outside = mind.add("The harbour master keeps my boat key", days_ago=300)
    held = {mind.add(f"My boat key, copy {number}", embed=False).id for number in range(200)}
    assert mind.texts("where is my boat key?", held=held) == [outside.text]


def test_the_same_words_are_shown_once(mind):
    for days_ago in (50, 40, 30):
        mind.add("I keep bees", days_ago)
    assert mind.texts("do I keep bees?") == ["I keep bees"]


@pytest.mark.parametrize("budget", [0, 10, 40, 61, 150, 333])
def test_a_block_fits_its_budget(mind, budget):
    for day in range(25):
        mind.add(
            f"Tomorrow I feed the ducks,\nall {day} of them 🦆",
            day * 3,
            approximate=day % 2 == 0,
            embed=False,
        )
    block = mind.block("when do I feed the ducks?", budget=budget, zone=ZoneInfo("Pacific/Auckland"))
    assert budget - 60 < tokens.count(block) <= budget


class TestTime:
    @pytest.fixture(autouse=True)
    def diary(self, mind):
        mind.add("The plumber fixed the boiler", time=datetime(2026, 3, 10, 9, tzinfo=UTC))
        mind.add("We watched the eclipse from the roof", time=datetime(2026, 3, 10, 22, tzinfo=UTC))
        mind.add("Signed up for a choir", time=datetime(2026, 3, 3, 12, tzinfo=UTC))
        mind.add("Picked apples at the orchard", time=datetime(2025, 9, 20, 12, tzinfo=UTC))
        mind.add("My passport expires soon", time=datetime(2026, 3, 11, 8, tzinfo=UTC))

    @pytest.mark.parametrize(
        ("asked", "words"),
        [
            ("What did we talk about yesterday?", {"boiler", "roof"}),
            ("what did I tell you last night?", {"roof"}),
            ("What did I do last September?", {"orchard"}),
            ("what happened on 3 March?", {"choir"}),
            ("Show me my notes from 3 March", {"choir"}),
            ("Summarise yesterday", {"boiler", "roof"}),
            ("I wonder what I wrote on 3 March", {"choir"}),
            ("Summarise the news of 3 March", set()),
            ("What was I moaning about on 3 March?", {"choir"}),
            ("anything from Tuesday?", {"boiler", "roof"}),
        ],
    )
    def test_a_time_selects_by_date(self, mind, asked, words):
        assert {text.split()[-1] for text in mind.texts(asked)} == words

    def test_the_day_is_the_users(self, mind):
        texts = mind.texts("What did we talk about yesterday?", zone=timezone_of(+4))
        assert texts == ["The plumber fixed the boiler"]

    def test_a_day_without_notes_is_said_to_have_none(self, mind):
        assert "No saved note" in mind.block("what did we talk about on 1 March?")

    def test_a_note_is_found_by_the_day_that_it_speaks_of(self, mind):
        mind.add("Vet appointment next Thursday", days_ago=6)
        assert mind.texts("what do I have tomorrow?")[0] == "Vet appointment next Thursday"

    def test_last_time_is_the_newest_talk(self, mind):
        assert mind.texts("what did we talk about last time?") == ["My passport expires soon"]

    def test_last_time_is_neither_this_chat_nor_a_greeting_however_much_came_before(self, mind):
        weighty = mind.add("I was diagnosed with diabetes")
        mind.keep([replace(weighty, id=f"n_{number}") for number in range(400)], embed=False)
        mind.add("hi there", days_ago=0.002)
        this = mind.add("The kettle is broken", days_ago=0.001)
        assert mind.texts("where did we leave off?", held={this.id}) == ["My passport expires soon"]


def timezone_of(hours):
    return ZoneInfo(f"Etc/GMT{-hours:+}")


class TestFacts:
    def fact(self, mind, value, message, days_ago, **fields):
        fields = {"subject": "user", "key": "employer", "value": value, "quote": message.text} | fields
        return mind.add(
            f"{fields['key']}: {value}", days_ago, kind="fact", derived_from=(message.id,), **fields
        )

    @pytest.fixture
    def moved(self, mind):
        self.old = self.fact(
            mind, "Acme", mind.add("I work at Acme", 300), 300, valid_until=mind.now - timedelta(20)
        )
        self.fact(mind, "Brightwater", mind.add("Just joined Brightwater", 20), 20)

    @pytest.mark.usefixtures("moved")
    def test_a_replaced_value_and_its_message_give_way_to_the_new_one(self, mind):
        block = mind.block("where do I work?")
        assert "Brightwater" in block
        assert "Acme" not in block

    @pytest.mark.usefixtures("moved")
    def test_a_replaced_value_is_recalled_on_request_and_marked(self, mind):
        block = mind.block("where did I work before?")
        assert "User said (no longer true since 2026-02-19): employer: Acme" in block
        assert "Brightwater" in block
        assert "User said: I work at Acme" not in block

    def test_an_outdated_message_is_still_found_for_what_else_it_says(self, mind):
        message = mind.add("I work at Acme. My parrot is called Gizmo.", 300)
        self.fact(mind, "Acme", message, 300, quote="I work at Acme", valid_until=mind.now - timedelta(20))
        self.fact(mind, "Brightwater", mind.add("Just joined Brightwater", 20), 20)
        assert "(since changed): I work at Acme. My parrot is called Gizmo." in mind.block(
            "what is my parrot called?"
        )

    def test_an_inferred_fact_ranks_below_a_said_one(self, mind):
        said = mind.add("pet: a dog called Pickle", kind="fact")
        mind.add("pet: a dog called Mango", kind="fact", source="inferred")
        assert mind.texts("what is my dog called?")[0] == said.text

    def test_a_fact_and_its_quote_do_not_crowd_out_other_notes(self, mind):
        self.fact(mind, "Brightwater", mind.add("I work at Brightwater", 20), 20)
        other = mind.add("My desk at work faces the canal", 20)
        assert other.text in mind.texts("where do I work?", dials={"limit": 2})

    def test_a_fact_does_not_hide_what_else_its_sentence_says(self, mind):
        said = mind.add("Ines loves old maps, and her birthday is on 14 March.")
        self.fact(
            mind, "14 March", said, 30, subject="Ines", key="birthday", quote="her birthday is on 14 March"
        )
        assert "old maps" in mind.block("I need a birthday present for Ines. Any ideas?")

    def test_a_note_is_found_by_its_cues(self, mind):
        mind.chatter(10)
        note = mind.add("It is behind the third brick", kind="journal", source="written", cues=("treasure",))
        assert mind.texts("treasure")[0] == note.text


def test_what_is_known_of_me_is_no_question_about_the_last_chat(mind):
    mind.add("I was diagnosed with diabetes", days_ago=300)
    mind.add("The bus was late", days_ago=0.1)
    assert mind.texts("what do you know about me?", dials=ONE) == ["I was diagnosed with diabetes"]
    assert mind.texts("where were we?", dials=ONE) == ["The bus was late"]


@pytest.mark.parametrize("begun", ["my tooth is throbbing again", "how is my bicycle?"])
def test_a_query_that_was_begun_ahead_changes_nothing_even_if_the_words_did(mind, begun):
    mind.add("the dentist wants to see me in April")
    mind.add("my bike has a flat tyre")
    plain = mind.recall("my tooth is throbbing again")
    ahead = mind.memory.recall.look_ahead(mind.space, begun)
    assert ahead is not None
    assert mind.recall("my tooth is throbbing again", ahead=ahead).picks == plain.picks != []


def test_a_follow_up_that_was_begun_ahead_still_leans_on_the_turn_before(mind):
    mind.add("the dentist wants to see me in April")
    mind.add("my bike has a flat tyre")
    words, earlier = "what should I do about it?", [("user", "my tooth is throbbing again")]
    plain = mind.recall(words, earlier=earlier)
    ahead = mind.memory.recall.look_ahead(mind.space, words)
    assert ahead is not None
    assert mind.recall(words, earlier=earlier, ahead=ahead).picks == plain.picks != []


def test_what_is_coming_up_is_what_speaks_of_days_ahead(mind):
    mind.add("I have an interview tomorrow", days_ago=4)
    mind.add("flying to Oslo in two weeks", days_ago=4)
    assert mind.texts("what do I have coming up?") == ["flying to Oslo in two weeks"]


@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ("named the whippet Noodle", "where did i get noodel"),
        ("dr put me on sertraline", "when did i start sertaline"),
        ("my colleague Marlena lives in Gdansk", "what did i say about Marlene"),
        ("been learning ukelele lol", "when did i buy my ukulele"),
    ],
)
def test_a_rare_word_is_found_through_a_typo_on_either_side(mind, said, asked):
    mind.chatter()
    mind.add(said)
    [best, *_] = (recalled := mind.recall(asked)).picks
    assert (recalled.notes[best.id].text, best.why["keywords"] > 1) == (said, True)


def test_a_common_word_is_not_taken_for_its_neighbour(mind):
    mind.add("The diner on the corner shut")
    assert not any("keywords" in pick.why for pick in mind.recall("what was my dinner?", gate=False).picks)


def test_a_topic_that_was_told_of_is_found_in_other_words(mind):
    mind.chatter()
    mind.add("cant eat shellfish btw, last time ended up in a&e")
    assert "shellfish" in mind.texts("any allergies i told u about?")[0]
