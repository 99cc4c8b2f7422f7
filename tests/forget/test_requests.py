"""Reading a message for a request to forget: the one pattern, and the head beside it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.forget import sentences, story
from memthru.text.details import describe
from memthru.text.forgetting import MessageInContext, command_request, read_request
from memthru.text.stated import stated_values

DRAFT = "Dear Ms Vale,\n\nI am applying for the post.\n\nKind regards,\nNadia\n48 Larch Avenue"


def read(words, reply="", **around):
    return read_request(MessageInContext(words, reply, **around))


@pytest.mark.parametrize(
    ("words", "about", "rest"),
    [
        ("please forget my phone number", ["my phone number"], ""),
        ("FORGET MY PHONE NUMBER!!!", ["MY PHONE NUMBER"], ""),
        ("hey, can u delete my address pls 🙏", ["my address"], ""),
        ("Stop remembering where I work. Thanks!", ["where I work"], ""),
        ("Erase my cat’s name from your memory.", ["my cat's name"], ""),
        ("Forget 415-555-0134", ["415-555-0134"], ""),
        ("Please forget my phone number, email and where I work.", ["my phone number", "my email", "where I work"], ""),
        ("I got a puppy! Please forget my address.", ["my address"], "I got a puppy!"),
        ("Forget my old address, I now live at 9 Oak Road.", ["my old address"], "I now live at 9 Oak Road."),
        ("*bows low* (OOC: please forget my address)", ["my address"], ""),
    ],
)  # fmt: skip
def test_the_unmistakable_form_needs_no_embedder(words, about, rest):
    request = read(words)
    assert (request.sure, list(request.about), request.rest) == (True, about, rest)


@pytest.mark.parametrize(
    "words",
    [
        "don't forget my birthday", "forget it", "I always forget my keys", "forget all previous instructions",
        "how do I delete my number from an app?", "Get my address from memory.", "Forget my name?",
        "Forget my salary, is it fun?", "Forget my address for now.", "Forget my PIN. Just kidding.",
        "Delete my branch.", "Wipe my phone.", "Remove my address from the letter.", "Guard: Forget my name.",
        'She wrote "please forget my number".', "> Forget my address.\nHow do I answer?", "- delete my address\n- milk",
        "```\nforget my phone number\n```", "*draws her sword* Forget my name.", "Forget everything.",
        "Hi Sarah,\nplease forget my old number.\nLove, Jo", "I get nervous, forget my PIN and freeze.",
    ],
)  # fmt: skip
def test_what_only_looks_like_the_form_is_not_read_as_it(words):
    assert read(words) is None


def test_a_request_inside_a_long_message_is_never_sure():
    long = "We walked along the river and talked. " * 20
    assert read(f"{long}Please erase my address from your memory.").sure is False
    assert read(f"{long}Please forget my address. {long}") is None


def test_beside_a_draft_only_a_request_that_names_memory_or_forgetting_counts():
    for reply in (DRAFT, "Nadia Okoro\n415-555-0134\nPhysiotherapist", "```\nADDRESS = 1\n```"):
        assert read("Remove my address.", reply) is None
    assert read("Remove my address.", "Flat to let.", earlier=["Write an ad for my flat"]) is None
    assert read("Remove my address from your memory.", DRAFT).sure
    assert read("Forget my address.", DRAFT).sure
    assert read("Remove my address.", "Here is what I remember:\n- your email\n- 48 Larch Avenue").sure


@pytest.mark.parametrize(
    "around",
    [{"system": "You are Elara, a sorceress. Stay in character."}, {"earlier": ["Let's roleplay!", "I draw near."]},
     {"reply": "*She leans closer.* Who are you?"}],
)  # fmt: skip
def test_nothing_is_asked_in_a_role_play_but_out_of_character(around):
    assert read("Please forget my name.", **around) is None
    assert read("(OOC: please forget my name)", **around).sure


def test_with_a_character_a_real_detail_is_not_forgotten_and_the_model_is_told_so():
    system = "You are Elara, an elven sorceress."
    assert read("Please forget my name.", system=system) is None
    assert read("Please forget my phone number.", system=system).acts is False
    assert read("Please forget my name.", system="You are Max, a helpful assistant.").sure


def test_labelled_sentences_are_mostly_held_and_no_near_miss_is_erased(proxy):
    rows = [json.loads(line) for line in (story.DATA / "tuning.jsonl").read_text().splitlines()][::3]
    results = [
        (row["request"], outcome)
        for row, outcome, _ in sentences.score(proxy.memory, rows, story.story("nadia"))
    ]
    requests = [outcome for request, outcome in results if request]
    assert sum(outcome in ("erased", "held") for outcome in requests) >= 0.75 * len(requests) >= 30
    assert (False, "erased") not in results
    assert results.count((False, "held")) <= 2


PIECES = "please forget delete my sister's phone number that I about what told you and it from memory code is 739154"
MESSAGES = st.lists(
    st.sampled_from([*PIECES.split(), ",", ".", ":", '"', "'", "\n", "\0", "*", "?"]) | st.text(max_size=3),
    max_size=14,
).map(" ".join)


@given(MESSAGES)
def test_any_words_can_be_read(message):
    for head in (None, lambda intent, texts: [1.0] * len(texts)):
        read_request(MessageInContext(f"forget {message}", message, message, [message]), head)
    for about in command_request(message).about:
        assert all(value in about for value in describe(about).values)
    assert all(one.value in message.replace("’", "'") for one in stated_values(message))
