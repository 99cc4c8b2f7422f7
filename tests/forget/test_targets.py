"""What a description points at."""

import pytest

from memthru.memory.forgets import Held

X = "[forgotten]"


@pytest.mark.parametrize(
    ("about", "said", "left"),
    [
        ("my phone number", "My sister's number is 415 555 0199 and mine is 415 555 0134.", "415 555 0199"),
        ("my phone number", "Call me on 415 555 0134, or call Tom on 415 555 0199.", "415 555 0199"),
        ("my phone number", "415 555 0134 is my cell. The dentist is at 415 555 0199.", "415 555 0199"),
        ("my phone number", "My phone is 415 555 0134. My plumber is on 415 555 0199.", "415 555 0199"),
        ("my phone number", "My number is 415 555 0134 and my order number is 415 555 0199.", "415 555 0199"),
        (
            "my phone number",
            "I have a brother. His number is 415 555 0199. My number: 415 555 0134",
            "415 555 0199",
        ),
        (
            "my phone number",
            "Hi, I'm Dana Reyes, phone 415 555 0134; Acme's fax is 415 555 0199",
            "415 555 0199",
        ),
        (
            "phone number",
            "my phone number is 415 555 0134, my wife's phone number is 415 555 0199",
            "415 555 0199",
        ),
        (
            "my sister's number",
            "My number is 415 555 0199. My sister Maria is on 415 555 0134.",
            "415 555 0199",
        ),
        (
            "my sister's number",
            "My sister is Maria. Maria's phone is 415 555 0134, mine 415 555 0199",
            "415 555 0199",
        ),
        (
            "my plumber's number",
            "My number is 415 555 0199. My plumber's number is 415 555 0134.",
            "415 555 0199",
        ),
        (
            "my work number",
            "My home phone is 415 555 0199 and my work phone is 415 555 0134.",
            "415 555 0199",
        ),
        ("my old number", "My old number was 415 555 0134. My new number is 415 555 0199.", "415 555 0199"),
        (
            "my locker code",
            "My locker code is 415 555 0134 and the door code is 415 555 0199.",
            "415 555 0199",
        ),
        ("the gate code", "My PIN is 415 555 0199. The code for the gate is 415 555 0134.", "415 555 0199"),
    ],
)
def test_the_right_number_goes(story, about, said, left):
    story.say(said)
    story.forget(about=about)
    assert story.texts() == [said.replace("415 555 0134", X)]
    assert left in story.texts()[0]


@pytest.mark.parametrize(
    ("about", "said", "left"),
    [
        ("my email", "I'm ada@example.com; my boss is bo@example.com", f"I'm {X}; my boss is bo@example.com"),
        (
            "my address",
            "I live with my sister at 4 Elm St. Dad lives at 9 Oak Road.",
            f"I live with my sister at {X}. Dad lives at 9 Oak Road.",
        ),
        ("my address", "My address is Hauptstraße 12, and I like it.", f"My address is {X}, and I like it."),
        (
            "my address",
            "My email address is a@example.com and my address is 221B Baker Street, London.",
            f"My email address is a@example.com and my address is {X}.",
        ),
        (
            "where I live",
            "I live in New Haven and my son lives in Oslo.",
            f"I live in {X} and my son lives in Oslo.",
        ),
        (
            "where I work",
            "I work at Vale & Finch now, and my wife works at Corvid.",
            f"I work at {X} now, and my wife works at Corvid.",
        ),
        ("where I work", "i work at brightwater these days", f"i work at {X} these days"),
        ("where I work", "I'm a nurse at St. Mary's.", f"I'm a nurse at {X}'s."),
        ("my dog's name", "My cat Olive hates my dog Biscuit.", f"My cat Olive hates my dog {X}."),
        (
            "my password",
            "My password is correcthorse. My wifi password is tulip88.",
            f"My password is {X}. My wifi password is tulip88.",
        ),
        ("my SSN", "My SSN is 078-05-1120.", f"My SSN is {X}."),
        (
            "my social security number",
            "My social security number is 078-05-1120.",
            f"My social security number is {X}.",
        ),
        (
            "that I have asthma",
            "I have asthma, but I run a lot. My mother has asthma.",
            f"{X}, but I run a lot. My mother has asthma.",
        ),
        ("my address", "My address is 12 Rue de Rivoli, 75001 Paris.", f"My address is {X}."),
        ("my address", "I live at Flat 3, 17 Elm Grove, Leeds LS6 1AB.", f"I live at {X}."),
        ("my address", "I live at 16 Ohio Ave NW, Washington, DC 20500", f"I live at {X}"),
        ("my address", "My address is Rose Cottage, Mill Lane. I like it.", f"My address is {X}. I like it."),
        (
            "my address",
            "My address is Calle Mayor 12, Madrid. Calle Mayor 12 is noisy.",
            f"My address is {X}. {X} is noisy.",
        ),
        (
            "where I work",
            "I teach at Hillside. I joined Parkrun. It works for Linux. i worked for hours",
            f"I teach at {X}. I joined Parkrun. It works for Linux. i worked for hours",
        ),
        ("my social security number", "My SSN is 078-05-1120.", f"My SSN is {X}."),
        ("my IBAN", "My IBAN is DE89 3704 0044 0532 0130 00, ok?", f"My IBAN is {X}, ok?"),
        ("my license plate", "My licence plate is AB12 CDE.", f"My licence plate is {X}."),
        ("my employee id", "My employee ID is E-4471.", f"My employee ID is {X}."),
        ("my name", "Hi, I'm Ada. I'm German.", f"Hi, I'm {X}. I'm German."),
        ("where I work", "I work at Corvid Ltd. Corvid is big.", f"I work at {X}. {X} is big."),
        ("pineapple pizza", "I love Pineapple Pizza on Fridays.", f"I love {X} on Fridays."),
    ],
)
def test_only_what_was_meant_goes(story, about, said, left):
    story.say(said)
    story.forget(about=about)
    assert story.texts() == [left]


@pytest.mark.parametrize(
    ("about", "lead", "value", "after"),
    [
        ("my address", "my address is ", "4410 N. Damen Ave, Chicago, IL 60625", ""),
        ("my address", "I live at ", "123 W. Main St, Springfield, IL 62701", ". It is small."),
        ("my address", "My address is ", "1600 Martin Luther King Jr. Blvd, Apt 4, Austin, TX 78702", "."),
        ("my address", "My address is ", "1585 Broadway, New York", " and my rent is 1585 a month."),
        ("my address", "My address is ", "2200 Highway 9, Boulder Creek, CA 95006", ""),
        ("my address", "my address is ", "14 rosemary lane, stockport sk4 2pq", " btw"),
        ("my address", "i live at ", "52 oak st, portland or 97205", ""),
        ("my address", "i live at ", "7 mill road, little shelford", ""),
        ("my address", "i live at ", "7 mill road", ", thanks"),
        ("my address", "i live at ", "7 mill road", ", just moved"),
        ("my address", "My address is:\n", "18 Birch Close\nReading\nRG1 4QT", "\nThanks"),
        ("my address", "My address is ", "Calle Mayor 5, 3B, 28013 Madrid", "."),
        ("my address", "My address is ", "40 King St, Toronto, ON M5H 1A1", "."),
        ("my name", "My name is ", "Ana de la Cruz", "."),
        ("my name", "My name is ", "Mohammed al-Rashid", " and Tom is my friend."),
        ("my name", "My name is ", "John Q. Public", ". I like tea."),
        ("my name", "My name is ", "Tom B", ". I like tea."),
        ("my last name", "My name is José ", "van der Berg", "."),
        ("my first name", "My name is ", "José", " van der Berg."),
        ("my surname", "My first name is Ada and my last name is ", "Okoro", "."),
        ("where I work", "I work at ", "Procter and Gamble", " as a chemist."),
        ("where I work", "I work at ", "Corvid", " and Maria works at Vale."),
        ("my email", "my email is ", "sean.o'brien@example.ie", ""),
        ("my password", "my password is ", "Summer2024!?x", ", keep it safe"),
        ("my password", "My password is ", "p@ss.w0rd/99", "."),
        ("my birthday", "my bday is ", "march 9", ""),
        ("my bank details", "my iban is ", "DE89 3704 0044 0532 0130 00", ""),
        ("which school my daughter goes to", "My daughter Mia goes to ", "Oakfield Primary", "."),
    ],
)
def test_the_whole_value_goes_and_no_more(story, about, lead, value, after):
    story.say(lead + value + after)
    story.forget(about=about)
    assert story.texts() == [lead + X + after]


@pytest.mark.parametrize(
    ("about", "said", "other"),
    [
        ("my password", "my password is expired", "the milk expired"),
        ("my password", "my password is weak", "the coffee is weak"),
        ("my name", "my name is on the lease", "is the cat allowed on the lease?"),
        ("where I work", "my company is small", "the flat is small"),
    ],
)
def test_ordinary_words_after_a_label_are_cut_from_no_other_message(story, about, said, other):
    story.say(said)
    story.say(other)
    story.forget(about=about, confirm=True)
    assert story.texts()[-1] == other
    assert story.guard.scrub(other) == other


@pytest.mark.parametrize(
    ("about", "said", "reply"),
    [
        ("my name", "hi im siobhan", "Hello Siobhan!"),
        ("my password", "my password is sunshine", "Sunshine is easy to guess."),
        ("what I said about my divorce", "The divorce was hard on Maya.", "How is Maya now?"),
    ],
)
def test_a_guess_takes_the_reply_that_repeats_it(story, about, said, reply):
    story.say(said)
    story.reply(reply)
    story.say("I like tea.")
    story.reply("Green or black?")
    assert isinstance(story.forget(about=about), Held)
    assert story.texts() == ["I like tea.", "Green or black?"]


def test_a_number_is_found_through_markdown_emphasis(story):
    story.reply("The code is **482**-**910**, or `482` - `910`.")
    story.forget(value="482910")
    assert story.texts() == [f"The code is **{X}**, or `{X}`."]


@pytest.mark.parametrize(
    ("about", "said"),
    [
        ("my phone number", "My sister's phone number is 415 555 0199. I lost my phone yesterday."),
        ("my phone number", "Call the pizza place at 415 555 0199."),
        ("my email", "Please email me the report and cc bo@example.com"),
    ],
)
def test_nothing_goes_when_only_someone_elses_is_known(story, about, said):
    story.say(said)
    assert story.forget(about=about).note_count == 0
    assert story.guard.empty


def test_a_number_goes_without_its_area_code_but_not_with_another(story):
    story.say("My phone is (415) 555-0134.")
    story.reply("So 555-0134 it is. Tom is on 212-555-0134.")
    story.forget(about="my phone number")
    assert story.texts()[1] == f"So {X} it is. Tom is on 212-555-0134."


def test_a_bare_answer_is_read_with_its_question(story):
    story.reply("Happy to. What's your phone number?")
    story.say("415 555 0134")
    story.reply("And your sister's number?")
    story.say("It's 415 555 0199")
    story.forget(about="my phone number")
    assert story.texts()[1:] == ["And your sister's number?", "It's 415 555 0199"]


def test_a_fact_finds_a_value_that_no_rule_would_and_its_history_goes_too(story):
    story.extracted(story.say("Ich bin bei Corvid.", days_ago=9), "employer", "Corvid")
    story.extracted(story.say("Jetzt bei Brightwater."), "employer", "Brightwater")
    story.extracted(story.say("Maria ist bei Vale."), "employer", "Vale", subject="Maria")
    story.forget(about="where I work")
    assert [note.text for note in story.stored()] == [
        f"Ich bin bei {X}.",
        f"Jetzt bei {X}.",
        "Maria ist bei Vale.",
        "Maria's employer: Vale",
    ]


@pytest.mark.parametrize(
    ("about", "fact"),
    [
        ("my sister's phone number", {"subject": "Maria", "key": "phone"}),
        ("Maria's number", {"subject": "sister", "key": "phone_number"}),
        ("my sister's phone", {"key": "sister's phone"}),
        ("my phone number", {"key": "phone_number"}),
        ("my phone number", {"key": "mobile"}),
        ("my locker code", {"key": "locker_code"}),
        ("my locker code", {"subject": "locker", "key": "code"}),
        ("my cat's name", {"key": "cat"}),
        ("my cat's name", {"subject": "cat", "key": "name"}),
        ("my cat's name", {"key": "cat_name"}),
        ("where I live", {"key": "city"}),
        ("my favorite colour", {"key": "favourite color"}),
        ("my blood type", {"key": "blood_type"}),
    ],
)
def test_a_fact_is_found_however_its_key_is_worded(story, about, fact):
    story.write(key="sister", value="Maria")
    story.write(subject="Tom", key=fact["key"], value="kept value")
    story.write(value="Xanadu77", **fact)
    story.forget(about=about)
    assert [note.value for note in story.stored() if not note.hidden] == ["Maria", "kept value"]
    assert len(story.stored()) == 2


def test_an_old_address_spares_the_new_one(story):
    story.extracted(story.say("I live at 4 Elm Street.", days_ago=9), "address", "4 Elm Street")
    story.extracted(story.say("I moved to 9 Oak Road."), "address", "9 Oak Road")
    story.forget(about="my old address")
    assert story.texts() == [f"I live at {X}.", "I moved to 9 Oak Road.", "address: 9 Oak Road"]


def test_a_value_too_common_to_cut_everywhere_goes_only_where_it_was_said(story):
    story.say("I'm 34.")
    story.say("The bus is number 34.")
    story.forget(about="my age")
    assert story.texts() == [f"I'm {X}.", "The bus is number 34."]
    assert story.guard.scrub("Gate 34") == "Gate 34"


@pytest.mark.parametrize(
    ("about", "said"),
    [
        ("my PIN", "My bank PIN is 4821 and my phone PIN is 9035."),
        ("C++", "I take vitamin C."),
        ("my phone number", "For the record: 415 555 0134"),
        ("what I said about my divorce", "The divorce was hard on the kids."),
    ],
)
def test_a_guess_is_held(story, about, said):
    story.say(said)
    story.say("I like tea.")
    assert isinstance(story.forget(about=about), Held)
    assert [text for text in story.texts() if X not in text] == ["I like tea."]
    assert story.stored()[0].text == said


def test_asking_twice_finds_nothing_the_second_time(story):
    story.say("I work at Brightwater. My phone number is 415 555 0134.")
    for about in ("where I work", "my phone number"):
        assert story.forget(about=about).note_count == 1
        assert story.forget(about=about).note_count == 0


@pytest.mark.parametrize(
    ("about", "said", "reply"),
    [
        ("my birthday", "my birthday is 3 March 1991", "I'll remember March 3rd!"),
        ("my address", "I live at 14 Elm Street, Leeds LS1 4AP", "Elm Street is lovely."),
        ("my name", "my name is Ada Lovelace", "Nice to meet you, Ada!"),
        ("my salary", "my salary is 85k", "Got it, $85,000 a year."),
        ("my age", "I'm 34 years old", "34 is a great age"),
        ("my phone number", "My number is 415 555 0134", "Saved the one that ends in 0134."),
        ("that I have bipolar disorder", "I have bipolar disorder", "Bipolar disorder is treatable."),
    ],
)
def test_a_reply_that_repeats_a_part_of_the_value_goes_whole(life, about, said, reply):
    life.say(said)
    echo = life.reply(reply)
    life.say("The bus was late")
    life.reply(f"Again? {reply}".replace("Bipolar disorder", "It"))
    life.forget(about=about)
    assert reply not in life.texts()
    assert life.guard.erased(echo.link) == "whole" or life.guard.scrub(reply, setting="source").startswith(X)
    assert life.texts()[-2] == "The bus was late" and life.texts()[-1].startswith("Again?")


def test_a_reply_that_repeats_the_whole_value_or_none_of_it_keeps_its_other_words(story):
    story.say("I live at 14 Elm Street, Leeds LS1 4AP")
    story.reply("Noted: 14 Elm Street, Leeds LS1 4AP. A quiet street?")
    story.say("My postcode, ls14ap, was refused")
    story.forget(about="my address")
    assert story.texts()[1:] == [f"Noted: {X}. A quiet street?", f"My postcode, {X}, was refused"]


@pytest.mark.parametrize(
    ("about", "said", "name", "other"),
    [
        ("my name", "my name is Will", "Will", "I will fly to Rome"),
        ("where I live", "I live in Reading", "Reading", "I was reading all night"),
    ],
)
def test_a_name_that_is_an_everyday_word_goes_only_with_its_capital(story, about, said, name, other):
    story.say(said)
    story.say(other)
    assert story.forget(about=about).remaining == 0
    assert story.texts() == [said.replace(name, X), other]
    assert story.guard.scrub(f"{other}, {name.upper()}") == f"{other}, {X}"


def test_everything_of_one_day_is_not_everything(story):
    story.say("An old thing", days_ago=5)
    story.say("A rash thing", days_ago=1)
    assert isinstance(story.forget(about="everything I said yesterday"), Held)
    assert story.texts() == ["An old thing"]
