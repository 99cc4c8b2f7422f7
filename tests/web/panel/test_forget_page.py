"""The Forget and Review pages, in Chromium."""

import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from memthru.web.panel.cuts import pieces
from tests.support.pages import button

X = "[forgotten]"
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}


def preview(page, words):
    page.get_by_label("The words").fill(words)
    button(page, "Show what would go").click()


def tap_on(page, target):
    """As a finger does, which does not wait until a button is ready for it."""
    target.scroll_into_view_if_needed()
    box = target.bounding_box()
    page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def test_the_preview_marks_what_goes_and_only_what_it_showed_is_erased(page, visit, person, upstream):
    upstream.script("I have noted 415 555 0134.")
    person.send("It has been a long week. " * 30 + "My phone number is 415 555 0134, and I like tea.")
    person.load(["415 555 0134"])
    for words in ("phone number", "my phone number"):
        visit("/forget")
        preview(page, words)
        expect(page.locator(".line", has_text="like tea").locator("del")).to_have_text(["415 555 0134"])
    expect(page.locator(".left", has_text="All of it goes.")).not_to_have_count(0)
    person.write("Later: 415 555 0134")
    button(page, "Erase for good").click()
    expect(page.get_by_role("heading", name="Forgotten")).to_be_focused()
    expect(page.locator(".receipt")).to_contain_text("Erased or cut: 3 messages.")
    assert [text for text in person.texts() if "0134" in text] == ["Later: 415 555 0134"]
    assert person.texts()[0].endswith(f"My phone number is {X}, and I like tea.")
    expect(page.locator("#later .text")).to_have_text(["Later: 415 555 0134"])
    assert page.content().count("0134") == 1 and "0134" not in page.url


def test_a_past_forget_is_lifted_memory_is_paused_and_everything_is_forgotten(page, visit, person):
    person.send("My locker code is 739154, by the stairs.")
    person.call("POST", "/api/forget", {"value": "739154"})
    visit("/forget")
    button(page, "Allow again").click()
    expect(page.locator("#past")).to_contain_text("1 note erased or cut. Allowed again.")
    assert person.load(["It is 739154 again."])["added"] == 1

    button(page, "Pause").click()
    expect(button(page, "Resume")).to_be_visible()
    assert person.send("I keep bees.").status == "off; reason=paused"
    visit("")
    button(page.get_by_label("Paused"), "Resume").click()
    expect(page.get_by_label("Paused")).to_have_count(0)
    assert not person.call("GET", "/api/policy")["paused"]

    visit("/forget")
    page.get_by_label("Everything").check()
    button(page, "Show what would go").click()
    expect(page.locator(".taken")).to_contain_text("It is 739154 again.")
    page.get_by_label("I understand").check()
    button(page, "Erase for good").click()
    expect(page.locator(".receipt")).to_contain_text("no copy left")
    assert person.notes() == []


def test_the_second_tap_of_a_double_tap_erases_nothing(new_page, proxy, person):
    person.send("My locker code is 739154.")
    erased = []
    with new_page(proxy, **PHONE) as page:
        page.clock.install(time=datetime(2026, 3, 1, tzinfo=UTC))
        page.goto(f"/ui/forget?user={person.user}")
        page.clock.pause_at(datetime(2026, 3, 2, tzinfo=UTC))
        page.on("request", lambda request: "/ui/forget?" in request.url and erased.append(request))
        preview(page, "739154")
        tap_on(page, button(page, "Erase for good"))
        page.clock.run_for(1000)
        assert erased == []
        page.clock.resume()
        page.wait_for_timeout(600)  # The browser counts double taps by the real clock.
        button(page, "Erase for good").tap()
        expect(page.get_by_role("heading", name="Forgotten")).to_be_visible()
    assert len(erased) == 1


def test_all_that_is_hidden_is_shown_and_every_page_says_that_it_is(page, visit, person):
    for number in range(7):
        person.send(f"Walk {number}.")
    person.send("/forget everything about me")
    for path in ("/files", "/memory", ""):
        visit(path)
        expect(page.get_by_label("Hidden notes")).to_contain_text(re.compile("14 notes.*exports leave out"))
        expect(page.locator("main")).not_to_contain_text("Nothing is remembered")
    page.get_by_text("Erase or keep").click()
    expect(page.locator(".review .line")).to_have_count(14)
    button(page, "Keep it").click()
    expect(page.locator(".decided")).to_contain_text("Kept")
    assert len(person.notes()) == 14


def test_the_badge_counts_only_what_the_page_shows(page, visit, person, proxy):
    note = person.write("The spare key is under the pot.")
    here = proxy.memory.space(person.space)
    here.reviews.suggest_pin(here.notes.get(note["id"]))
    here.forgets.forget(ids=[note["id"]], by_tool=True)
    visit("/review")
    expect(page.locator(".review")).to_have_count(1)
    expect(page.locator("#waiting")).to_have_text("1")
    button(page, "Keep it").click()
    expect(page.locator(".decided")).to_be_visible()
    expect(page.locator(".review:not(.decided)")).to_have_count(1)
    expect(page.locator("#waiting")).to_have_text("1")


@pytest.mark.parametrize(
    ("text", "left", "going"),
    [
        ("Ring 0134 or 0135", f"Ring {X} or {X}", ["0134", "0135"]),
        ("Tom. I like tea.", f"{X} I like tea.", ["Tom."]),
        (f"{X} and Tom too", f"{X} and {X} too", ["Tom"]),
        ("I like tea.", "Something else", []),
        ("a b", f"a b{X}", []),
    ],
)
def test_the_words_that_go_are_found_from_what_is_left(text, left, going):
    assert [piece.text for piece in pieces(text, left) if piece.goes] == going
