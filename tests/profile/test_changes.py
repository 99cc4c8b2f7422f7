"""Nothing outdated is shown without what replaced or ended it."""

import pytest


def current(person):
    return [note["text"] for note in person.notes(kind="fact")]


def test_an_ending_is_shown_in_the_users_words_wherever_what_it_ended_is(known, tell, shown):
    tell(known, "our dog Biscuit loves the beach", ("dog", "Biscuit"), role="profile", time="2026-01-05")
    tell(
        known,
        "Biscuit is a beagle",
        ("breed", "beagle"),
        subject="Biscuit",
        role="profile",
        time="2026-01-06",
    )
    tell(known, "my dog is 13 years old", ("dog age", "13"), time="2026-01-07")
    tell(known, "took biscuit to the vet about his limp", time="2026-02-01")
    tell(known, "we had to put biscuit to sleep", ("dog", "Biscuit"), status="ended", time="2026-03-02")
    assert current(known) == []
    assert shown(known, time="2026-06-01") == ""
    for question in ("do i have any pets?", "what breed is Biscuit?", "when did I go to the vet?"):
        added = shown(known, question, time="2026-06-01")
        assert "we had to put biscuit to sleep" in added and "2026-03-02" in added, question


@pytest.mark.parametrize(
    "words",
    ["cast came off and I can type again", "the clinic has discharged me", "Der Gips ist endlich ab."],
)
def test_an_ending_that_is_told_indirectly_is_believed(known, tell, upstream, words):
    tell(known, "I fractured my thumb", ("injury", "fractured my thumb"), role="state")
    tell(known, words, ("injury", "fractured my thumb"), role="state", status="ended")
    assert "user | injury | fractured my thumb" in upstream.tasks[-1].prompt
    assert current(known) == []


def test_news_of_a_relative_by_their_name_alone_replaces_what_was_known(known, tell, shown):
    tell(known, "my mother Zohra lives upstairs", ("mother", "Zohra lives upstairs"), role="profile")
    tell(known, "Zohra left us on Sunday night", ("mother", "Zohra left us on Sunday"), role="profile")
    assert "lives upstairs" not in shown(known)


def test_with_no_model_an_old_line_brings_the_later_one(person, tell, shown):
    tell(person, "My dentist is Dr Okafor.", time="2025-02-01")
    tell(person, "I moved the sofa to the other wall.", time="2025-06-01")
    tell(person, "I left Okafor's practice and see Dr Lindqvist now.", time="2026-02-01")
    added = shown(person, "Who is my dentist?", time="2026-03-01")
    assert "My dentist is Dr Okafor" in added and "Lindqvist" in added


@pytest.mark.parametrize(
    ("old", "new", "asked"),
    [
        (
            "I live in Kendal.",
            "We moved to Exeter last week.",
            "What is there to do in Kendal, where I live?",
        ),
        ("I work at Brightwater as a clerk.", "I've started a new job at Yelland's.", "Where do I work?"),
        ("I'm a vegetarian.", "I've started eating meat again.", "Am I a vegetarian?"),
    ],
)
def test_with_no_model_a_change_takes_the_old_lines_place(person, tell, shown, old, new, asked):
    tell(person, old, time="2026-01-05")
    tell(person, "I'm allergic to sesame.", time="2026-01-06")
    assert old in shown(person, time="2026-01-07")
    tell(person, new, time="2026-02-10")
    profile = shown(person, time="2026-02-11")
    assert (old in profile, new in profile, "sesame" in profile) == (False, True, True)
    assert new in shown(person, asked, time="2026-02-11")


def test_with_no_model_an_old_sentence_is_left_to_recall_unless_it_protects(person, tell, shown):
    tell(person, "I live in Kendal.", time="2025-01-05")
    tell(person, "I'm allergic to sesame.", time="2025-01-06")
    assert "Kendal" in shown(person, time="2026-01-01")
    tell(person, "Never use emoji.", time="2026-01-02")
    assert ("Kendal" in (profile := shown(person, time="2026-01-03")), "sesame" in profile) == (False, True)
    assert "Kendal" in shown(person, "Where do I live?", time="2026-01-03")


def test_an_ending_finds_a_value_that_the_extractor_has_reworded(known, tell):
    tell(known, "our ferret Nutmeg is a thief", ("pet", "our ferret Nutmeg"), role="profile")
    tell(known, "he has gone to live with my uncle for good", ("pet", "ferret called Nutmeg"), status="ended")
    assert current(known) == []


@pytest.mark.parametrize("who", ["me and my brother", "my brother and I"])
def test_a_plan_that_is_shared_with_someone_replaces_the_users_own(known, tell, who):
    tell(known, "I'm going to Tenby", ("trip", "Tenby"))
    tell(known, f"{who} are going to Skye instead", ("trip", "Skye"))
    assert current(known) == ["trip: Skye"]


def test_a_denial_earlier_in_a_dictated_run_on_does_not_drop_a_fact(known, tell):
    said = "well it's freezing out and the garage door wouldn't open and nobody came to look at it"
    said += " anyhow I drive a Saab is it the battery"
    tell(known, said, ("vehicle", "Saab"), quote="I drive a Saab")
    assert current(known) == ["vehicle: Saab"]


def test_a_revoked_instruction_leaves(known, tell, shown):
    tell(known, "Always reply in bullet points", ("format", "bullet points"), role="instruction")
    assert "bullet points" in shown(known)
    tell(known, "enough of the lists", ("format", "bullet points"), role="instruction", status="ended")
    assert "bullet" not in shown(known) + shown(known, "Format my reply to the landlord as you think best")


def test_a_revoked_instruction_leaves_with_no_model(person, tell, shown):
    tell(person, "From now on always reply in bullet points.", time="2026-01-01")
    tell(person, "Never use emoji.", time="2026-01-02")
    tell(person, "You can stop using bullet points now.", time="2026-02-01")
    added = shown(person)
    assert "always reply" not in added and "Never use emoji." in added
    asked = shown(person, "What did I tell you about bullet points?")
    assert "always reply" in asked and "stop using bullet points" in asked


def test_a_state_leaves_at_its_end_and_fades_without_one(known, tell, shown):
    tell(
        known,
        "my thesis is due on 30 June",
        ("deadline", "30 June"),
        role="state",
        until="2026-06-30",
        time="2026-01-10",
    )
    tell(known, "the boiler is broken", ("repair", "boiler is broken"), role="state", time="2026-01-10")
    seen = [shown(known, time=day) for day in ("2026-01-20", "2026-06-30", "2026-07-01")]
    assert [("30 June" in added, "boiler" in added) for added in seen] == [
        (True, True),
        (True, False),
        (False, False),
    ]


@pytest.mark.parametrize(
    "text", ["[12/03/2026, 18:02] Bram: I work at Saltworks now", "From Bram: I work at Saltworks now"]
)
def test_relayed_words_are_the_other_persons(known, tell, text):
    tell(known, "I work at Brightwater", ("employer", "Brightwater"))
    tell(known, text, ("employer", "Saltworks"), quote="I work at Saltworks now")
    found = [(note["text"], note["source"]) for note in known.notes(kind="fact")]
    assert found == [("employer: Brightwater", "said"), ("Bram's employer: Saltworks", "inferred")]


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 2, 0), (1, 0, 2)])
def test_a_cousin_has_one_employer_by_name_or_by_relation(person, order):
    facts = [
        {"key": "cousin", "value": "Teo"},
        {"subject": "Teo", "key": "employer", "value": "Acme"},
        {"subject": "my cousin", "key": "employer", "value": "Globex"},
    ]
    for place in order:
        person.write(**facts[place])
    assert sorted(current(person)) == ["Teo's employer: Globex", "cousin: Teo"]


def test_mum_and_my_mum_are_one_person_and_two_cousins_are_not(known, tell):
    tell(known, "Mum lives in Cork", ("city", "Cork"), subject="Mum")
    tell(known, "my mum lives in Sligo now", ("city", "Sligo"), subject="my mum")
    assert current(known) == ["Mum's city: Sligo"]
    for name in ("Teo", "Ida"):
        known.write(key="cousin", value=name, many=True)
    known.write(subject="Teo", key="employer", value="Acme")
    known.write(subject="my cousin", key="employer", value="Globex")
    assert "Teo's employer: Acme" in current(known)


def test_a_reworded_value_is_replaced_by_the_users_own_words(known, tell):
    tell(
        known, "our rabbit Clover chewed the lead", ("pet", "rabbit called Clover"), quote="our rabbit Clover"
    )
    assert [(note["value"], note["source"]) for note in known.notes(kind="fact")] == [
        ("our rabbit Clover", "said")
    ]


def test_deleting_the_message_that_replaced_a_fact_makes_the_earlier_value_current(known, tell):
    tell(known, "I live in Leeds", ("city", "Leeds"))
    tell(known, "I have moved to York", ("city", "York"))
    known.call("DELETE", f"/api/notes/{known.notes(source='said', kind='message')[-1]['id']}")
    assert current(known) == ["city: Leeds"]
