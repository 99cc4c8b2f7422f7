"""Forgets that wait for review, on both databases."""

import time

import pytest

from memthru.errors import Conflict, NotFound
from memthru.memory.forgets import Held
from memthru.store import reviews as rows
from memthru.text.forgetting import MessageInContext, command_request, read_request
from tests.support.disk import on_disk


def approve(life, held):
    return life.memory.space(life.space).reviews.approve(held.review.id)


def reject(life, held):
    return life.memory.space(life.space).reviews.reject(held.review.id)


def test_ordinary_words_are_held_from_21_notes_on_unless_confirmed_and_a_number_never_is(life):
    for number in range(21):
        life.say(f"Day {number}: coffee, {'scones, ' * bool(number)}code 3320981, marmalade.")
    assert isinstance(
        life.forget(value="coffee", dry_run=True).would_hold and life.forget(value="coffee"), Held
    )
    assert life.texts() == []
    assert life.forget(value="scones").note_count == 20
    assert life.forget(value="3320981").note_count == 21
    assert life.forget(value="marmalade", confirm=True).note_count == 21


def test_a_held_value_is_hidden_and_guarded_and_rejection_restores_all(life):
    life.extracted(life.say("I work at Corvid.", days_ago=9), "employer", "Corvid")
    for text in ("I work at Pellucid.", "Still at Pellucid."):
        life.extracted(life.say(text), "employer", "Pellucid")
    life.say("I hate Pellucid.", hidden="withdrawn")
    before = life.stored()

    held = life.forget(value="Pellucid", by_tool=True)
    assert life.texts() == ["I work at Corvid."]
    assert life.guard.scrub("at Pellucid", setting="source") == "at [forgotten]"
    assert life.guard.scrub("at Pellucid") == "at Pellucid"
    assert "pellucid" not in repr(held.review).lower()
    [entry] = life.memory.space(life.space).reviews.listed()
    assert "I work at Pellucid." in [note.text for note in entry.evidence]

    assert reject(life, held).review.state == "rejected"
    assert life.stored() == before
    assert life.guard.empty
    assert life.memory.space(life.space).reviews.listed() == []


def test_approval_cuts_the_value_keeps_the_rest_and_leaves_a_tombstone(life):
    life.extracted(life.say("I work at Marlinspike and I like tea."), "employer", "Marlinspike")
    held = life.forget(value="marlinspike", by_tool=True)
    receipt = approve(life, held).receipt
    assert (receipt.note_count, receipt.remaining) == (2, 0)
    assert life.texts() == ["I work at [forgotten] and I like tea."]
    assert life.guard.scrub("Marlinspike") == "[forgotten]"
    assert not on_disk(["Marlinspike"], life.memory.settings.data)
    reviews = life.memory.space(life.space).reviews
    for answer in (reviews.approve, reviews.reject, reviews.undo):
        with pytest.raises(Conflict):
            answer(held.review.id)


def test_a_note_that_two_reviews_hold_returns_only_when_both_let_go(life):
    life.say("Tea with Bartholomew.", hidden="withdrawn")
    life.say("Tea with Bartholomew again.")
    life.say("Tea alone.")
    first, second = (life.forget(value=value, by_tool=True) for value in ("Bartholomew", "tea"))
    reject(life, second)
    assert life.texts() == ["Tea alone."]
    reject(life, first)
    assert [note.hidden for note in life.stored()] == ["withdrawn", None, None]


def test_asking_again_makes_no_second_review_and_another_value_in_the_same_note_does(life):
    life.say("Tea with Bartholomew.")
    first, again, other = (life.forget(value=value, by_tool=True) for value in ("tea", "TEA", "Bartholomew"))
    assert first.review.id == again.review.id != other.review.id


def test_a_held_everything_erases_only_what_it_hid(life):
    said = life.say("I keep wyverns.")
    held = life.memory.forget_requests.heed(
        life.space,
        read_request(MessageInContext("Forget everything about me.")),
        life.memory.policy_of(life.space),
    )
    assert (life.texts(), life.guard.erased(said.link)) == ([], "whole")
    life.say("I like tea.")
    approve(life, held.result)
    assert [note.text for note in life.stored()] == ["I like tea."]
    assert life.guard.erased(said.link) == "whole"


def test_only_what_the_users_own_words_asked_for_is_erased_after_seven_days(life):
    life.say("The divorce was hard.")
    life.say("I keep bees.")
    request = command_request("what I told you about my divorce")
    asked = life.memory.forget_requests.heed(
        life.space, request, life.memory.policy_of(life.space)
    ).result.review
    guess = read_request(MessageInContext("Forget what I told you about my bees."))
    held = life.memory.forget_requests.heed(life.space, guess, life.memory.policy_of(life.space)).result
    assert held.review.due_at is None
    assert life.forget(value="bees", by_tool=True).review.due_at is None
    assert asked.due_at - time.time() == pytest.approx(7 * 86_400, abs=600)
    life.memory.forgetter.chores()
    assert len(life.stored()) == 2

    with life.memory.db.write(life.space) as change:
        rows.update(change, asked, due_at=time.time() - 1)
    life.memory.forgetter.chores()
    assert [note.text for note in life.stored()] == ["I keep bees."]


def test_what_the_extractor_catches_is_held_however_clear(life):
    life.say("My phone number is 415 555 0188.")
    wish = life.say("Vergiss bitte meine Telefonnummer.")
    wish = life.stored()[-1]
    caught = life.memory.forget_requests.hold_caught
    with life.memory.db.write(life.space) as change:
        assert caught(change, wish, "phone number", heard=False).due_at is None
        for about in ("phone number", "address", "everything about me"):
            assert caught(change, wish, about, heard=False) is None
    assert life.texts() == [wish.text]
    assert life.memory.space(life.space).forgets.audit("4155550188").copies == 1


def test_another_space_cannot_answer_a_review(life):
    life.say("I keep bees.")
    held = life.forget(value="bees", by_tool=True)
    with pytest.raises(NotFound):
        approve(life.other(persona="twin"), held)
