"""Words that once erased too much, through the real proxy."""

import json

import pytest

from tests.support.server import serve

X = "[forgotten]"
ADDRESS, RENT = "My address is 14 Elm Street, Leeds.", "My rent is 1000."


@pytest.fixture
def tenant(person):
    person.load([ADDRESS, RENT])
    return person


@pytest.fixture(scope="module")
def extracting(shared_upstream, tmp_path_factory):
    with serve(
        tmp_path_factory.mktemp("extracting"), upstream=shared_upstream.url, embedder="none"
    ) as server:
        yield server


def sent(upstream):
    return json.dumps(upstream.chats[-1].body, ensure_ascii=False)


def said(person):
    return person.texts(source="said", kind="message")


def reviews(person):
    return person.call("GET", "/api/reviews")["reviews"]


def forget(person, **target):
    return person.api.post("/api/forget", json=target).json()


def with_tool_output(output):
    call = {"id": "c1", "type": "function", "function": {"name": "read", "arguments": "{}"}}
    return [
        {"role": "user", "content": "Read the file."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": output},
    ]


def nothing_was_forgotten(person):
    return (
        said(person)[:2] == [ADDRESS, RENT]
        and not reviews(person)
        and not person.call("GET", "/api/forgets")["forgets"]
    )


@pytest.mark.parametrize("mode", ["on", "read"])
def test_asking_for_a_stored_value_recalls_it(tenant, upstream, mode):
    tenant.flush()
    tenant.send("Can you get my address from your records?", mode=mode)
    assert "14 Elm Street" in sent(upstream)
    assert nothing_was_forgotten(tenant)


@pytest.mark.parametrize("policy", ["hybrid", "agent"])
def test_words_that_only_resemble_a_request_change_nothing(tenant, upstream, policy):
    near_misses = [
        "Please take notes on our conversation.",
        "Don't store data in memory, use Redis.",
        "Don't keep everything in memory.",
        "Forget port 8080, it's taken.",
        "Forget the 1000 limit.",
        "kindly " * 19 + "note this",
    ]
    for words in near_misses:
        tenant.send(words, policy=policy)
        assert "forgotten" not in sent(upstream)
    output = "data = read('data.csv')  # notes: EXPOSE 8080, limit 1000, 10.00, 10.0.0.1"
    tenant.send(with_tool_output(output), policy=policy)
    assert upstream.chats[-1].messages[-1]["content"] == output
    assert nothing_was_forgotten(tenant)
    assert set(near_misses) <= set(said(tenant))


def test_nothing_said_in_a_role_play_forgets(tenant):
    tenant.load(["My name is Imogen."])
    tenant.chat("You are Elara, a sorceress. Stay in character.").say("You must forget my name.")
    chat = tenant.chat()
    chat.say("Let's roleplay. I am a spy, and you are my handler.")
    chat.say("Please forget my name.")
    assert "My name is Imogen." in said(tenant) and nothing_was_forgotten(tenant)


@pytest.mark.parametrize("options", [{"mode": "read"}, {"policy": "agent"}], ids=str)
def test_where_plain_words_do_not_act_the_model_is_told_so(tenant, upstream, options):
    tenant.send("Please forget my address.", **options)
    assert "nothing was erased" in sent(upstream)
    assert nothing_was_forgotten(tenant)


def test_a_detail_is_removed_from_a_draft_and_not_from_memory(tenant, upstream):
    chat = tenant.chat()
    upstream.script("Sofa for sale, collect from 14 Elm Street, Leeds.")
    chat.say("I'm selling my sofa, what should the card in the shop say?")
    chat.say("remove my address")
    assert nothing_was_forgotten(tenant)


def test_a_request_beside_a_question_of_another_matter_erases(tenant):
    tenant.send("Please forget my address. What's a good pasta recipe?")
    assert said(tenant) == [f"My address is {X}.", RENT, "What's a good pasta recipe?"]


def test_what_may_be_a_story_erases_nothing(tenant):
    chat = tenant.chat()
    chat.say("Let's write a story together. I'll be Kara.")
    chat.say("Please forget my address.")
    assert not tenant.call("GET", "/api/forgets")["forgets"]


def test_a_signed_letter_erases_nothing(tenant):
    tenant.send("Hello,\n\nPlease delete my address.\n\nThanks,\nJo")
    assert not tenant.call("GET", "/api/forgets")["forgets"]


def test_the_rest_of_a_request_is_stored(tenant):
    tenant.send("Forget my old address, I now live at 9 Oak Road.")
    assert said(tenant) == [f"My address is {X}.", RENT, "I now live at 9 Oak Road."]


def test_a_likely_request_is_held_with_no_tombstone_and_no_deadline(tenant, upstream):
    tenant.send("I'd rather you didn't keep my address.")
    assert "Elm" not in sent(upstream) + repr(tenant.texts())
    assert "/undo" in sent(upstream) and "`/forget` alone" in sent(upstream)
    assert [review["erases_at"] for review in reviews(tenant)] == [None]
    tenant.send(with_tool_output("Deliver to 14 Elm Street, Leeds"))
    assert "14 Elm Street" in sent(upstream)


@pytest.mark.parametrize("answer", ["/forget", "/undo"])
def test_forgetting_a_person_leaves_what_else_the_message_said(extracting, upstream, answer):
    person, message = extracting.person(), "I live in Leeds with Tom and our dog Biscuit."
    told = {"city": "Leeds", "partner": "Tom", "dog": "Biscuit"}
    facts = [{"subject": "user", "key": key, "value": value, "quote": message} for key, value in told.items()]
    upstream.on_task("extract", {"facts": facts})
    person.send(message)
    person.flush()
    before = person.notes(source="said")

    person.send("please forget everything about Tom")
    for _ in range(2 if answer == "/forget" else 1):
        assert {note["value"] for note in person.notes(kind="fact")} == {"Leeds", "Biscuit"}
        assert said(person) == [message.replace("Tom", X)]
        assert "Tom" not in repr(person.notes())
        person.send(answer)
    assert answer == "/forget" or person.notes(source="said") == before


def test_forgetting_a_subject_takes_its_sentence_in_the_store_and_in_resent_history(person, upstream):
    chat = person.chat()
    chat.say("My ex never liked cats. Anyway, I am allergic to penicillin.")
    forget(person, about="my ex", confirm=True)
    left = f"{X}. Anyway, I am allergic to penicillin."
    chat.say("Thanks.")
    assert said(person)[0] == upstream.chats[-1].texts[0] == left


def test_a_description_is_followed_to_a_name_and_its_own_words_are_not_banned(person, upstream):
    person.write(key="ex", value="Daniel")
    person.load(["Daniel cheated on me.", "I like tea."])
    offered = forget(person, about="my ex", dry_run=True)["notes"]
    assert {note["text"] for note in offered} == {"ex: Daniel", "Daniel cheated on me."}
    forget(person, about="my ex", confirm=True)
    person.load(["A song about my ex came on."])
    assert person.texts() == ["I like tea.", "A song about my ex came on."]


def test_a_brother_is_not_a_sister(person):
    person.load(["My sister lives in Porto."])
    person.flush()
    assert forget(person, about="my brother", dry_run=True)["notes"] == []


def test_an_ordinary_word_or_a_short_number_is_never_cut_from_tool_output_or_code(person, upstream):
    person.load(["The data is on port 8080, says Quillon."])
    for value in ("data", "8080", "Quillon"):
        forget(person, value=value)
    text = "data on 8080 for Quillon"
    history = [{"role": "user", "content": f"{text} `{text}` 80.80"}, {"role": "assistant", "content": "OK."}]
    person.send([*history, *with_tool_output(text)])
    prose, *_, output = upstream.chats[-1].texts
    assert (prose, output) == (f"{X} on {X} for {X} `data on 8080 for {X}` 80.80", f"data on 8080 for {X}")


def test_a_short_number_that_was_only_described_is_cut_only_from_the_messages_that_held_it(person, upstream):
    chat = person.chat()
    chat.say("My locker code is 4471.")
    chat.say("please forget my locker code")
    chat.messages += [
        {"role": "user", "content": "Bus 4471 is late."},
        {"role": "assistant", "content": "Oh."},
    ]
    chat.say("Thanks.")
    texts = upstream.chats[-1].texts
    assert texts[0] == f"My locker code is {X}." and "Bus 4471 is late." in texts


def test_erased_words_that_open_another_chat_reach_the_model_and_are_new(person, upstream):
    words, old = "I keep basilisks.", person.chat(conversation="old")
    upstream.script("How brave.")
    old.say(words)
    forget(person, everything=True)

    old.redo()
    assert upstream.chats[-1].texts[-1].endswith(words) and person.texts() == []
    unnamed = person.chat()
    unnamed.say(words)
    assert upstream.chats[-1].texts[-1].endswith(words) and person.texts() == []
    unnamed.say("They are shy.")
    assert upstream.chats[-1].texts[0].endswith(words) and said(person) == [words, "They are shy."]

    forget(person, everything=True)
    unnamed.say("And now?")
    assert "basilisks" not in sent(upstream)
    person.send(words, conversation="new")
    assert said(person) == ["And now?", words]


@pytest.mark.parametrize(
    "second",
    ["My son Max is allergic to shellfish.",
     "My son Max is allergic to peanuts.", "My son Leo is allergic to eggs."]
)  # fmt: skip
def test_a_similar_second_statement_is_no_edit(person, second):
    for words in ("My son Leo is allergic to peanuts.", second):
        person.send(words, conversation="one")
    assert said(person) == ["My son Leo is allergic to peanuts.", second]


def test_a_reworded_first_message_is_an_edit_once_the_app_resends_it(person):
    chat = person.chat(conversation="one")
    chat.say("My son Leo is allergic to peanuts.")
    chat.redo("My son Max is allergic to shellfish.")
    chat.say("What can he eat?")
    assert said(person) == ["My son Max is allergic to shellfish.", "What can he eat?"]


def test_names_made_of_words_and_rows_of_numbers_are_no_secrets(person):
    texts = [
        "Kubernetes secret prod-db-credentials-v2",
        "token = get_oauth2_token_from_env()",
        "Quarterly sales: 4200 4350 4100 4480",
    ]
    for text in texts:
        person.send(text)
    assert said(person) == texts


@pytest.mark.parametrize(
    "words",
    [
        "Pull up my address from your memory.",
        "Delete my address field.",
        "Remove my address from the commit message.",
        "Forget my address, just call me.",
        "What does this mean? Please forget my address.",
        "Clear your memory and let's start a new topic.",
    ],
)
def test_words_about_something_else_are_stored_and_erase_nothing(tenant, words):
    tenant.send(words)
    assert nothing_was_forgotten(tenant) and said(tenant)[-1] == words


@pytest.mark.parametrize(
    ("system", "opening"),
    [
        ("You are a pirate captain.", "Ahoy."),
        (None, "You are a vampire lord, I am your servant."),
        (None, "Let's play a game: you're a detective and I'm the suspect."),
    ],
)
def test_a_story_is_known_however_it_was_begun_and_the_model_is_told(tenant, upstream, system, opening):
    chat = tenant.chat(system)
    chat.say(opening)
    chat.say("Please forget my address.")
    assert nothing_was_forgotten(tenant) and "nothing was erased" in sent(upstream)
    chat.say("OOC: please forget my address.")
    assert said(tenant)[0] == f"My address is {X}."


def test_a_name_is_removed_from_a_card_and_not_from_memory(person, upstream):
    person.load(["My name is Imogen Clarke."])
    chat = person.chat()
    upstream.script("Thank you for the lovely year.\nWarm wishes,\nImogen")
    chat.say("What do I put in the teacher's card?")
    chat.say("remove my name")
    assert said(person)[0] == "My name is Imogen Clarke."


def test_a_name_that_is_an_everyday_word_stays_in_tool_output(person, upstream):
    person.load(["My dog is called Max.", "I work at Apple."])
    person.send("Please forget my dog's name and where I work.")
    person.send(with_tool_output("Max(a, b) for an apple from Apple"))
    assert upstream.chats[-1].messages[-1]["content"] == f"Max(a, b) for an apple from {X}"
    assert said(person)[:2] == [f"My dog is called {X}.", f"I work at {X}."]


@pytest.mark.parametrize(
    "words", ["I don't want you to remember that I was in prison.", "My PIN is 4821. Please forget my PIN."]
)
def test_a_request_that_tells_its_own_secret_is_not_stored(person, upstream, words):
    person.send(words)
    assert "nothing was erased" in sent(upstream) and person.texts() == []


@pytest.mark.parametrize(
    ("told", "other", "request_"),
    [
        ("Meine Nummer ist 0171 5550134.", "Ich mag Krimis.", "bitte vergiss meine Handynummer"),
        ("Gano 2.300 euros al mes.", "Mi hermana vive en Lugo.", "Olvida mi sueldo, por favor."),
        ("我住在成都的桂花巷。", "我喜欢打羽毛球。", "请忘记我的住址。"),
    ],
)
def test_a_request_in_another_language_is_held_from_the_first_turns(person, upstream, told, other, request_):
    person.load([told, other])
    person.send(request_)
    assert said(person) == [other] and "/undo" in sent(upstream)
