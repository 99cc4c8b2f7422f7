"""Adding nothing when nothing fits, and saying so when the past is asked for."""

import pytest

from memthru.text.salience import emotion

LIFE = ["I have a dog called Pickle", "I work at a bakery in Leeds", "My sister Ines is allergic to walnuts"]


@pytest.fixture
def life(mind):
    for text in LIFE:
        mind.add(text)
    return mind


def test_fifty_facts_and_good_morning_give_pins_only(person, upstream):
    for number in range(50):
        person.write(key=f"morning habit {number}", value=f"a good stretch number {number}")
    pin = person.write("Call me Ada", pinned=True)
    person.flush()
    assert person.send("good morning").injected == [pin["id"]]
    assert "stretch" not in upstream.chats[-1].prompt
    assert len(person.send("what is my morning habit?").injected) > 1


@pytest.mark.parametrize(
    "words",
    [
        "thanks!",
        "hey, how are you?",
        "ok",
        "heyyy",
        "thx, ttyl",
        "",
        "👍",
        "你好",
        "What is the capital of Peru?",
        "Write a function to sort a list",
    ],
)
def test_small_talk_and_unrelated_tasks_get_nothing(life, words):
    assert life.block(words) == ""


def test_a_note_that_fits_does_not_bring_the_others(life):
    assert life.texts("what is my dog called?") == [LIFE[0]]


@pytest.mark.parametrize(
    "words", ["What did I tell you about the solar panels?", "Do you remember my blood type?"]
)
def test_a_question_about_the_past_with_no_answer_says_so(life, mind_of, words):
    for mind in (life, mind_of(life.memory)):
        recalled = mind.recall(words)
        assert recalled.picks == []
        assert "say that you do not remember" in mind.block(words)


def test_an_answer_carries_no_doubt(life):
    assert "do not remember" not in life.block("do you remember my dog's name?")


def test_a_pin_is_an_answer_and_is_never_picked(life):
    life.add("My blood type is O negative", kind="journal", source="written", pinned=True)
    assert life.block("Do you remember my blood type?") == ""


def test_having_asked_before_is_no_answer(life):
    life.add("Do you remember my blood type?", conversation="c")
    life.add("I do not know your blood type.", source="replied", conversation="c")
    assert "No saved note" in life.block("Do you remember my blood type?")


def test_depth_sets_how_loose_a_fit_is_shown(life):
    life.chatter(30)
    for text in (
        "Pickle chewed the lead on our walk",
        "The puppy barked all night",
        "The neighbour's cat visits",
        "I bought a tennis ball",
    ):
        life.add(text)
    light, normal, deep = (
        len(life.texts("what have I told you about my dog?", dials={"depth": d}))
        for d in ("light", "normal", "deep")
    )
    assert 0 < light < normal < deep, (light, normal, deep)


def test_every_note_is_weighed_without_a_model(person):
    person.load(["ok", "I was diagnosed with diabetes and I'm scared", "Such a lovely walk, I was so happy"])
    plain, grave, warm = person.notes()
    assert plain["importance"] < warm["importance"] < grave["importance"] <= 1
    assert grave["emotion"] < plain["emotion"] == 0 < warm["emotion"]


def test_a_negation_turns_a_feeling_round():
    assert emotion("I'm not happy") < 0 < emotion("I'm happy")
