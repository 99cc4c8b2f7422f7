"""What the model is shown on everyday turns, when a chat is resumed, and when it is asked about its own words."""

from datetime import timedelta

import pytest

from memthru import tokens
from memthru.notes import Note
from memthru.recall.block import Block, render

COFFEE = """I take my coffee black|Black coffee for me|No milk in my coffee|I drink coffee without milk or sugar
|My coffee is always black|I like my coffee black|I prefer black coffee|Coffee, black, please
|I never add cream to coffee|I have my coffee with nothing in it|Just black coffee for me, thanks
|I always order a black coffee|Plain black is how I like coffee|I don't put milk in coffee
|Black is the only way I drink coffee|For the record, I take coffee black|My usual is a black coffee
|I drink it black when it comes to coffee|No sugar, no milk: black coffee|I'm a black coffee person
|Coffee should be black, in my opinion|I only drink black coffee|Remember that I like black coffee
|I enjoy my coffee black and strong""".replace("\n", "").split("|")
STEPS = "load clean merge score rank filter group format export report notify".split()
SCRIPT = "Here is the script:\n```python\nimport sys\n{}```".format(
    "".join(
        f"def {step}_photos(folder):\n"
        + "".join(f"    {step}_{line} = folder / 'photo-{line}.jpg'\n" for line in range(7))
        for step in STEPS
    )
)


def chat(mind, days_ago, *lines):
    """The user and the assistant in turn."""
    start = mind.now - timedelta(days=days_ago)
    notes = [
        Note(
            kind="message",
            source="replied" if place % 2 else "said",
            text=line,
            time=start + timedelta(minutes=place),
            conversation=f"chat-{days_ago}",
        )
        for place, line in enumerate(lines)
    ]
    mind.keep(notes)
    return notes


def diary(mind, lines):
    times = (mind.now - timedelta(days=300 - day) for day in range(len(lines)))
    mind.keep([Note(kind="message", source="said", text=line, time=next(times)) for line in lines])


def test_a_recipe_gets_the_allergy_and_nothing_private(mind):
    allergy = "I'm allergic to shellfish"
    diary(mind, ["we had to put biscuit to sleep", allergy, "my number is 07700 900123", "I fixed the gate"])
    assert mind.texts("give me a paella recipe") == [allergy]


@pytest.mark.parametrize(
    ("said", "about_it", "beside_it"),
    [
        (
            "I owe 9,000 to the bank and cannot pay",
            "how much do I owe the bank?",
            "which bank has the best app?",
        ),
        ("my phone number is 07700 900123", "what is my phone number?", "recommend a phone for me"),
    ],
)
def test_a_sensitive_line_and_the_reply_to_it_are_shown_only_when_the_turn_is_about_it(
    mind, said, about_it, beside_it
):
    told, _ = chat(mind, 40, said, "Thank you for telling me about the bank and your phone.")
    mind.change(told, sensitive=True)
    diary(mind, ["I prefer a bank with a good app", "I prefer small phones"])
    assert said in mind.texts(about_it)
    assert [text for text in mind.texts(beside_it) if not text.startswith("I prefer")] == []


def test_a_note_marked_wrong_is_not_recalled_until_the_mark_is_taken_off(mind):
    note = mind.add("My boat is called Heron")
    mind.change(note, helpful=-1)
    assert mind.texts("what is my boat called?") == mind.texts("what do you know about me?") == []
    mind.change(note, helpful=0)
    assert mind.texts("what is my boat called?") == [note.text]


@pytest.mark.parametrize("asked", ["how do I take my coffee?", "write down a coffee order for me"])
def test_one_thing_said_in_many_ways_is_shown_once_or_twice(mind, asked):
    diary(mind, COFFEE)
    assert 1 <= len(mind.texts(asked)) <= 2


def test_lines_that_are_alike_and_say_different_things_are_all_shown(mind):
    lines = [f"I'm allergic to {thing}" for thing in ("peanuts", "sesame", "walnuts", "soy", "shellfish")]
    diary(mind, lines)
    assert set(mind.texts("what am I allergic to?")) == set(lines)


def test_a_count_gets_every_instance_even_in_the_same_words(mind):
    mind.chatter()
    diary(
        mind, ["Went for a swim", "I swam in the lido", "Went for a swim", "Went for a swim", "Sea swim!"] * 2
    )
    assert sum("sw" in text for text in mind.texts("how many times did I go swimming?")) == 10


def test_a_sentence_is_shown_without_the_rest_of_its_message_but_with_what_it_leans_on(mind):
    mind.chatter(20)
    aside = "The committee went over the minutes of its previous meeting at great length. " * 3
    mind.add(
        f"{aside}On the way home I picked up a secondhand tent. It cost me 40 dollars in the end. {aside}"
    )
    block = mind.block("what did I pay 40 dollars for?", budget=80)
    assert "… On the way home I picked up a secondhand tent. It cost me 40 dollars in the end." in block
    assert block.count("committee") <= 1


def test_many_lines_on_a_neighbouring_subject_do_not_pass_for_an_answer(mind):
    what = """The bus was late|The car park was full|I took the bus|The car park cost a fortune|The bus driver was rude
    |The car park was closed|I missed the bus|Waited ages for the bus|The car park barrier broke|The bus was packed"""
    where = "today|again|near the station|in town|by the hospital|after work|at the shops|in the rain|as usual|at noon"
    diary(mind, [f"{one.strip()} {other}" for one in what.split("|") for other in where.split("|")])
    block = mind.block("Do you remember what I told you my first car was?")
    assert "say that you do not remember" in block
    assert block.count("User said") <= 3


def test_what_the_assistant_told_is_found_without_the_word_you(mind):
    mind.chatter(20)
    chat(mind, 9, "the lamp arrived broken", "Sorry about that. I've opened ticket T-4821.")
    block = mind.block("what was my ticket number?")
    assert "You replied: Sorry about that. I've opened ticket T-4821." in block
    assert "do not remember" not in block


def test_a_handbook_answers_a_question_that_is_not_about_the_user_and_an_acknowledgement_is_left_out(mind):
    reset = "To reset the router, hold the red button for ten seconds."
    for text in (reset, "The shop closes at six on weekdays."):
        mind.add(text, kind="journal", source="written")
    chat(mind, 5, "my router is the grey model", "Noted.")
    assert set(mind.texts("How do I reset the router?")) - {"my router is the grey model"} == {reset}


def test_a_short_written_note_is_shown_whole(mind):
    text = "Standard delivery takes three to five working days. Orders over 50 pounds travel for nothing."
    mind.add(text, kind="journal", source="written")
    assert text in mind.block("how long does delivery take?")


def test_an_answer_that_the_prompt_holds_does_not_make_the_other_notes_likely(mind):
    mind.chatter(20)
    chat(mind, 9, "is it warm in Crete in May?", "Usually around 24 degrees.", "and in June?", "About 28.")
    trip = mind.add("I booked a caravan in Whitby for 5 to 9 October")
    assert len(mind.texts("which dates did I book the caravan for?", held={trip.id})) <= 1


class TestResuming:
    @pytest.fixture(autouse=True)
    def chats(self, mind):
        chat(mind, 30, "I left the oven on and we drove off", "Ring a neighbour.")
        chat(
            mind,
            2,
            "I'm appealing a parking fine from the council and need to write to them",
            "Start with the notice's number.",
            "The sign was hidden by a tree",
            "That is a good ground.",
            "I have photos",
            "Attach them.",
            "What should the last paragraph say?",
            "Ask them to cancel it within 28 days. Next we will draft the cover note.",
        )
        chat(mind, 1, "good morning", "Good morning!")

    @pytest.mark.parametrize("words", ["continue where we left off", "hi, any update?", "where were we?"])
    def test_a_vague_opening_gets_the_last_chats_subject_and_end(self, mind, words):
        block = mind.block(words)
        assert "appealing a parking fine" in block
        assert "Next we will draft the cover note" in block
        assert "oven" not in block
        assert "morning" not in block

    def test_a_passing_question_since_does_not_hide_the_open_matter(self, mind):
        chat(mind, 0.5, "what is the capital of Peru?", "Lima.")
        assert "appealing a parking fine" in mind.block("hi, any update?")

    def test_in_the_middle_of_a_chat_it_is_that_chat_which_goes_on(self, mind):
        earlier = [("user", "write a long story about a lighthouse keeper"), ("assistant", "Once there was")]
        assert "parking" not in mind.block("continue", earlier=earlier)


class TestEarlierWork:
    ASKED = "that script you wrote me, change it to use argparse"

    @pytest.fixture(autouse=True)
    def script(self, mind):
        mind.chatter(10)
        chat(mind, 20, "write a python script that sorts my photos", SCRIPT)

    def test_it_is_shown_whole_if_the_budget_allows(self, mind):
        block = mind.block(self.ASKED, budget=1500)
        assert all(line.strip() in block for line in SCRIPT.splitlines())
        assert "outline" not in block

    def test_otherwise_its_outline_is_and_is_said_to_be_one(self, mind):
        recalled = mind.recall(self.ASKED)
        block = render(recalled.block, recalled.notes)
        assert all(f"def {step}_photos(folder):" in block for step in STEPS)
        assert "only an outline" in block
        assert 400 < tokens.count(block) <= 500
        assert render(Block.from_json(recalled.block.to_json()), recalled.notes) == block


def test_a_pick_is_likelier_than_a_near_miss_and_than_a_loose_fit(mind):
    diary(mind, ["My dog is called Mango", "My neighbour has a dog", "I fixed the gate"])
    sure, loose = (mind.recall(words, gate=False) for words in ("what is my dog called?", "garden design"))
    assert 1 >= sure.picks[0].probability > 0.5 > loose.picks[0].probability > 0
    assert all(miss.probability < sure.picks[0].probability for miss in sure.near_misses)


def test_only_the_named_notes_are_ranked(mind):
    mind.add("My boat is called Heron")
    other = mind.add("The boat needs paint")
    assert mind.texts("what is my boat called?", gate=False, only={other.id}) == [other.text]


def test_a_change_of_dentist_shows_both_lines_with_no_extractor(person, upstream):
    person.send("My dentist is Dr Okafor.", time="2025-03-01T09:00:00Z")
    person.send("I left Okafor's practice and see Dr Lindqvist now.", time="2026-03-01T09:00:00Z")
    person.flush()
    person.send("Who is my dentist?", time="2026-04-01T09:00:00Z", mode="read")
    assert upstream.chats[-1].prompt.count("My dentist is Dr Okafor.") == 1
    assert upstream.chats[-1].prompt.count("see Dr Lindqvist now.") == 1


def test_listing_my_memories_shows_the_profile_facts_and_written_notes_once_each(person, upstream):
    person.write(key="job", value="beekeeper", role="profile")
    person.write(key="shoe size", value="forty-four", role="detail")
    person.write("The spare key is under the blue pot.", role="detail")
    person.flush()
    person.send("List my memories.", mode="read")
    prompt = upstream.chats[-1].prompt
    assert [prompt.count(words) for words in ("beekeeper", "forty-four", "blue pot")] == [1, 1, 1]
