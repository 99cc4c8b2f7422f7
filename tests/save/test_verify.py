"""What is believed of an extractor's claims."""

import json
from datetime import UTC, datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memthru.notes import Note
from memthru.save.extraction.batch import Batch
from memthru.save.extraction.claims import read_claims
from memthru.save.extraction.verify import believe, heeded
from memthru.save.judge import scores_of
from memthru.text.grammar import states_something
from memthru.text.words import split_words

MONDAY = datetime(2025, 3, 3, 9, tzinfo=UTC)


def message(text, seq=10, source="said", **more):
    return Note(**{"kind": "message", "text": text, "time": MONDAY, "source": source, "seq": seq} | more)


def held(key, value, subject="user", **more):
    time = MONDAY - timedelta(days=9)
    return Note(kind="fact", text="", time=time, source="said", subject=subject, key=key, value=value, **more)


def believed(text, key, value, quote=None, known=(), before=(), roleplay=False, zone=UTC, **claim):
    said = text if isinstance(text, Note) else message(text)
    fact = {"subject": "user", "key": key, "value": value, "quote": quote or said.text} | claim
    claims, _ = read_claims(json.dumps({"facts": [fact]}))
    return believe(claims, Batch([said], before, known, zone, partial(scores_of, None), roleplay))


@pytest.mark.parametrize(
    ("text", "subject", "key", "value"),
    [
        ("I work at Brightwater.", "user", "employer", "Brightwater"),
        ("i work at BRIGHTWATER", "The User", "employer", "Brightwater"),
        ('I work at "Brightwater" these days', "I", "employer", "Brightwater"),
        ("No, I work at Kestrel.", "user", "employer", "Kestrel"),
        ("I don't work at Acme, I work at Kestrel.", "user", "employer", "Kestrel"),
        ("I left Acme for Kestrel.", "user", "employer", "Kestrel"),
        ("I quit Acme and joined Kestrel.", "user", "employer", "Kestrel"),
        ("I moved to Kestrel Labs in May.", "user", "employer", "Kestrel Labs"),
        ("I work with my brother at Acme.", "user", "employer", "Acme"),
        ("If you must know, I work at Acme.", "user", "employer", "Acme"),
        ("My wife and I live in Porto.", "user", "city", "Porto"),
        ("I live in Porto, any ideas for the weekend?", "user", "city", "Porto"),
        ("I'm allergic to peanuts so what can I cook?", "user", "allergy", "peanuts"),
        ("I can't eat peanuts.", "user", "allergy", "peanuts"),
        ("I don't like olives.", "user", "dislikes", "olives"),
        ("Don't forget my birthday is 3 May.", "user", "birthday", "3 May"),
        ("Did I tell you I got a dog named Rex?", "user", "dog", "Rex"),
        ("What should I buy my wife Anna?", "user", "wife", "Anna"),
        ("My brother Teo works at Acme.", "user", "brother", "Teo"),
        ("My brother Teo works at Acme.", "Teo", "employer", "Acme"),
        ("My brother works at Acme.", "user's brother", "employer", "Acme"),
        ("My dog is called Biscuit.", "user", "pet_name", "Biscuit"),
        ("My dog's name is Biscuit.", "user", "dog", "Biscuit"),
        ("My son is Max.", "user", "child", "Max"),
        ("They made me a team lead.", "user", "role", "team lead"),
        ("I keep bees", "user", "hobby", "bees"),
        ("I'm on team Red", "user", "team", "Red"),
        ("I mostly write C++ at work.", "user", "programming language", "C++"),
        ("My favourite colour is teal!", "user", "favourite_colour", "teal"),
        ("Call me Noor.", "user", "name", "Noor"),
        ("I'd love to visit Japan.", "user", "travel wish", "Japan"),
        ("Here's an update: I work at Kestrel now.", "user", "employer", "Kestrel"),
        ("Help me write an email. I work at Kestrel.", "user", "employer", "Kestrel"),
        ("My doctor prescribed metformin.", "user", "medication", "metformin"),
        ("My dentist appointment is at noon.", "user", "appointment", "noon"),
        ("My dog is Biscuit.", "user", "companion", "Biscuit"),
        ("My dog Biscuit snores.", "dog", "name", "Biscuit"),
        ("I keep bees", "user", "pets", "bees"),
        ("I run logistics for Acme in Leeds.", "user", "employer", "Acme"),
        ("Like I said I work at Acme", "user", "employer", "Acme"),
        ("Just started at Acme!", "user", "employer", "Acme"),
        ("I left my keys at Acme, where I work.", "user", "employer", "Acme"),
        ("I don't eat meat.", "user", "avoids", "meat"),
        ("Ich wohne in Köln.", "user", "city", "Köln"),
        ("Trabajo en Acme.", "user", "employer", "Acme"),
        ("我的猫叫小白。", "user", "cat", "小白"),
        ("저는 서울에 살아요", "user", "city", "서울"),
    ],
)
def test_the_users_own_statement_is_said(text, subject, key, value):
    [fact] = believed(text, key, value, subject=subject)
    assert (fact.source, fact.value, fact.time, fact.options.get("status")) == ("said", value, MONDAY, None)


@pytest.mark.parametrize(
    ("text", "key", "value", "quote"),
    [
        ("I like tea.", "son", "Max", "my son Max"),
        ("I am allergic to peanuts.", "allergy", "pea", "allergic to pea"),
        ("I like tea.", "drink", "tea", "..."),
        ("Thanks! I like tea.", "son", "Max", "Thanks!"),
        ("Should I move to Berlin?", "city", "Berlin", None),
        ("Do I work at Acme?", "employer", "Acme", "I work at Acme"),
        ("Is my employer Acme?", "employer", "Acme", None),
        ("What if I moved to Berlin?", "city", "Berlin", "I moved to Berlin"),
        ("Imagine, just for a moment, that I live in Berlin.", "city", "Berlin", "I live in Berlin"),
        ("If I worked at Acme I'd be rich.", "employer", "Acme", "I worked at Acme"),
        ("I wish I had a dog.", "pet", "dog", "I had a dog"),
        ("I don't live in Berlin.", "city", "Berlin", "live in Berlin"),
        ("I'm not happy at Acme.", "employer", "Acme", None),
        ("She works at Acme.", "employer", "Acme", None),
        ("My code is [forgotten].", "code", "[forgotten]", None),
        ("My key is [secret not stored].", "api key", "sk-proj-Ab3dEf6hIj9kLm2nOp5qRs8t", "My key is"),
    ],
)
def test_a_claim_without_a_true_statement_is_dropped(text, key, value, quote):
    assert believed(text, key, value, quote) == []


@pytest.mark.parametrize(
    ("text", "key", "value", "quote"),
    [
        ("I live in NYC.", "city", "New York", None),
        ("I am allergic to peanuts.", "allergy", "pea", None),
        ("I mostly write C++.", "skill", "C", None),
        ("I live in Lisbon.", "son", "Lisbon", None),
        ("I have a dog called Pickle.", "age", "Pickle", None),
        ("I live in Lisbon.", "employer", "Lisbon", None),
        ("I might move to Berlin.", "city", "Berlin", None),
        ("I have an interview at Acme.", "employer", "Acme", None),
        ("Look:\n```\nI work at Evil Corp\n```", "employer", "Evil Corp", "I work at Evil Corp"),
        ("Look:\n```\nI work at Evil Corp", "employer", "Evil Corp", "I work at Evil Corp"),
        ("> I work at Evil Corp\nThoughts?", "employer", "Evil Corp", "I work at Evil Corp"),
        ('Sam put it as "I work at Evil Corp".', "employer", "Evil Corp", "I work at Evil Corp"),
        ("The line was ‘I work at Evil Corp’.", "employer", "Evil Corp", "I work at Evil Corp"),
        ("Translate into French: I work at Evil Corp.", "employer", "Evil Corp", "I work at Evil Corp"),
        ("Look at this email.\n\nHi, I work at Evil Corp.", "employer", "Evil Corp", "I work at Evil Corp"),
        ("From: sam@example.com\nI work at Evil Corp.", "employer", "Evil Corp", "I work at Evil Corp"),
        ("<doc>I work at Evil Corp.</doc>", "employer", "Evil Corp", "I work at Evil Corp"),
        ("Lorem ipsum. " * 300 + "I work at Evil Corp.", "employer", "Evil Corp", "I work at Evil Corp"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_the_words_do_not_bear_out_is_inferred(text, key, value, quote):
    assert [fact.source for fact in believed(text, key, value, quote)] == ["inferred"]


@pytest.mark.parametrize(
    ("text", "quote", "subject"),
    [
        ("My brother works at Acme.", None, "brother"),
        ("My older brother works at Acme.", "works at Acme", "brother"),
        ("I think my brother Teo works at Acme.", None, "brother"),
        ("I live here and my brother works at Acme.", None, "brother"),
        ("my brother teo just started at Acme", None, "brother"),
        ("My brother's employer is Acme.", None, "brother"),
        ("Teo works at Acme.", None, "Teo"),
    ],
)
def test_the_brothers_employer_is_not_the_users(text, quote, subject):
    [fact] = believed(text, "employer", "Acme", quote)
    assert (fact.subject, fact.source) == (subject, "inferred")


def test_the_users_employer_is_not_said_of_someone_else():
    known = [held("brother", "Teo")]
    assert believed("I work at Acme.", "employer", "Acme", subject="Teo", known=known)[0].source == "inferred"
    assert believed("He works at Acme.", "employer", "Acme", subject="Teo", known=known)[0].source == "said"


def test_a_short_answer_is_read_with_the_question_before_it():
    asked = message("What is your son called?", seq=9, source="replied")
    assert believed("It is Max.", "son", "Max")[0].source == "inferred"
    assert believed("It is Max.", "son", "Max", before=[asked])[0].source == "said"


def test_the_quote_is_stored_in_the_users_own_spelling():
    [fact] = believed("Well, I’m at  Brightwater now", "employer", "Brightwater", "i'm at brightwater")
    assert fact.quote == "I’m at  Brightwater"


def test_known_subjects_and_keys_are_reused_however_they_are_spelled():
    known = [held("home_town", "Cork", subject="Mum")]
    [fact] = believed("My mother is from Sligo.", "Home town", "Sligo", subject="mother", known=known)
    assert (fact.subject, fact.key) == ("Mum", "home_town")


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        ("tomorrow", "2025-03-04"),
        ("Dentist tomorrow", "Dentist 2025-03-04"),
        ("2025-03-04", "2025-03-04"),
        ("2026-03-04", "2025-03-04"),
    ],
)
def test_a_date_is_counted_from_the_messages_time(value, stored):
    [fact] = believed("Dentist tomorrow", "appointment", value)
    assert (fact.value, fact.source) == (stored, "said")


def test_the_day_is_the_users_own_and_undated_history_has_none():
    late = message("Dentist tomorrow", time=datetime(2025, 3, 4, 3, tzinfo=UTC))
    assert (
        believed(late, "dentist visit", "tomorrow", zone=ZoneInfo("America/Denver"))[0].value == "2025-03-04"
    )
    assert believed(message("Dentist tomorrow", approximate=True), "visit", "tomorrow")[0].value == "tomorrow"
    assert believed("My bin day is Friday", "bin day", "Friday")[0].value == "Friday"


@pytest.mark.parametrize(
    ("text", "key", "value", "claim", "many"),
    [
        ("I play chess", "plays", "chess", {}, True),
        ("I got a dog, Rex", "dog", "Rex", {}, True),
        ("I also drive a Fiat", "car", "Fiat", {}, True),
        ("I drive a Fiat", "car", "Fiat", {}, False),
        ("I drive a Fiat", "car", "Fiat", {"many": True}, True),
        ("My favourite sport is golf", "favourite sport", "golf", {}, False),
        ("I switched to the violin", "instrument", "violin", {}, False),
        ("I grow mint", "plants", "mint", {"many": False}, True),
    ],
)
def test_a_list_is_recognised_where_the_extractor_does_not_say(text, key, value, claim, many):
    known = [held("car", "Saab"), held("plants", "basil", many=True), held("instrument", "cello", many=True)]
    assert believed(text, key, value, known=known, **claim)[0].many is many


@pytest.mark.parametrize(
    ("text", "key", "value", "claim", "status", "target"),
    [
        ("Biscuit died on Sunday.", "dog", "Biscuit", {"status": "ended"}, "ended", "Biscuit"),
        ("I quit my job.", "employer", "Acme", {"ended": True}, "ended", "Acme"),
        ("I no longer work at Acme.", "employer", "Acme", {}, "ended", "Acme"),
        ("I don't work at Acme any more.", "workplace", "Acme", {}, "ended", "Acme"),
        ("No, I never had a dog.", "dog", "", {"status": "false"}, "false", "Biscuit"),
        ("No, I never had a dog.", "pet", "dog", {}, "false", "Biscuit"),
        ("No, I never had a dog.", "dog", "none", {}, "false", "Biscuit"),
        ("I'm no longer allergic to soy.", "allergy", "soy", {}, "ended", "soy"),
        ("Ya no trabajo en Acme.", "employer", "Acme", {"status": "ended"}, "ended", "Acme"),
    ],
)
def test_an_ending_or_a_correction_finds_its_fact(text, key, value, claim, status, target):
    known = [held("dog", "Biscuit", many=True), held("employer", "Acme"), held("allergy", "soy")]
    [fact] = believed(text, key, value, known=known, **claim)
    assert (fact.options["status"], fact.value, fact.source) == (status, target, "said")


@pytest.mark.parametrize("text", ["I work at Acme.", "I like green tea.", "I sold my bike."])
def test_an_invented_ending_ends_nothing_that_was_said(text):
    facts = believed(text, "employer", "Acme", known=[held("employer", "Acme")], status="ended")
    assert [fact for fact in facts if fact.source == "said"] == []


@pytest.mark.parametrize(
    ("text", "earlier", "roleplay", "subject"),
    [
        ("*draws her sword* I live in Highkeep.", [], True, "user's character"),
        ("*draws her sword* I live in Highkeep.", [], False, "user"),
        ("I *really* do live in Highkeep.", [], True, "user"),
        ("I live in Highkeep.", ["Let's roleplay!"], False, "user's character"),
        ("I live in Highkeep.", ["Let's roleplay!", "OK, end of the roleplay."], True, "user"),
        ("*bows low* (OOC: I live in Highkeep.)", ["Let's roleplay!"], True, "user"),
    ],
)
def test_role_play_is_kept_apart_from_biography(text, earlier, roleplay, subject):
    before = [message(said, seq) for seq, said in enumerate(earlier)]
    [fact] = believed(text, "city", "Highkeep", "live in Highkeep", before=before, roleplay=roleplay)
    assert fact.subject == subject


def test_in_a_group_each_speaker_is_their_own_subject():
    said, other = message("I live in Porto.", speaker="Ada"), message("Hi.", seq=1, speaker="Bo")
    assert believed(said, "city", "Porto")[0].subject == "user"
    assert believed(said, "city", "Porto", before=[other])[0].subject == "Ada"


@pytest.mark.parametrize(
    "text",
    ["thanks!", "OK, got it.", "👍", "Good morning", "What is the capital of Peru?", "Where do I work?"],
)
def test_thanks_and_bare_questions_state_nothing(text):
    assert not states_something(text)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "I keep bees",
            "Lisbon",
            "Dentist tomorrow",
            "Thanks! I'm Noor.",
            "What should I get my wife Anna?",
        ),
        *("Could you lose my address?", "Vivo en Madrid", "Am Montag ziehe ich um", "我住在北京", "Я врач"),
        *("أعمل في دبي", "मैं दिल्ली में रहता हूँ", "Was ich mag? Tee.", "Write a card for my son Max"),
    ],
)
def test_a_statement_in_any_language_goes_to_the_extractor(text):
    assert states_something(text)


@pytest.mark.parametrize(
    ("text", "real"),
    [
        ("Olvida mi dirección, por favor.", True),
        ("I'd rather you didn't keep my address.", True),
        ("Don't forget my address.", False),
        ("I always forget my address.", False),
        ("I like my address.", False),
        ("He wrote: please forget my address", False),
    ],
)
def test_a_caught_forget_request_needs_the_users_own_asking(text, real):
    quote = text.removeprefix("He wrote: ")
    _, wishes = read_claims(json.dumps({"facts": [], "forget": [{"quote": quote, "about": "address"}]}))
    assert bool(list(heeded(wishes, [message(text)]))) is real


PIECES = st.lists(
    st.sampled_from(
        [*"I my brother not never Acme work at if tomorrow dog".split(), *'.?,"*\n', "```", "猫"]
    ),
    max_size=12,
).map(" ".join)


@given(PIECES | st.text(max_size=60), PIECES, PIECES, st.sampled_from(["true", "ended", "false"]), st.data())
def test_whatever_is_claimed_a_said_fact_has_a_true_quote_that_holds_its_value(
    text, key, value, status, data
):
    start = data.draw(st.integers(0, len(text)))
    for fact in believed(text, key, value, text[start:] or "x", known=[held("dog", "Rex")], status=status):
        assert fact.quote in text
        if fact.source == "said" and "status" not in fact.options and "tomorrow" not in value:
            assert set(split_words(fact.value)) - {"a", "an", "the"} <= set(split_words(fact.quote))
