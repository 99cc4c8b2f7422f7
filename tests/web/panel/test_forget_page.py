"""The Forget and Review pages, in a browser, on a phone."""

from playwright.sync_api import expect

X = "[forgotten]"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_the_preview_tells_the_truth_and_only_what_it_showed_is_erased(page, visit, person):
    page.set_viewport_size({"width": 390, "height": 800})
    person.load(["My phone number is 415 555 0134, and I like tea.", "415 555 0134"])
    visit("/forget")
    page.get_by_label("The words").fill("my phone number")
    button(page, "Show what would go").click()
    expect(page.locator(".left")).to_have_text(
        [f"Becomes: My phone number is {X}, and I like tea.", "Goes whole."]
    )
    # The second tap of a double tap comes while the button's animation is at its start.
    at_first = """button => {
        button.classList.remove("arming"); button.offsetWidth; button.classList.add("arming");
        return getComputedStyle(button).pointerEvents;
    }"""
    assert button(page, "Erase for good").evaluate(at_first) == "none"
    person.write("Later: 415 555 0134")
    button(page, "Erase for good").click()
    expect(page.get_by_role("heading", name="Forgotten")).to_be_visible()
    assert person.texts() == [f"My phone number is {X}, and I like tea.", "Later: 415 555 0134"]
    assert not any(word in page.locator("#forget").inner_text() for word in ("vector", "transcript", "hash"))

    page.get_by_text("Forget something else").click()
    button(page, "Allow again").click()
    expect(page.locator("#past")).to_contain_text("2 notes erased. Allowed again.")
    button(page, "Pause").click()
    expect(button(page, "Resume")).to_be_visible()
    visit("")
    expect(page.get_by_label("Paused")).to_be_visible()


def test_all_that_is_hidden_is_shown_and_every_page_says_that_it_is(page, visit, person):
    person.load(f"Walk {number}." for number in range(14))
    person.send("/forget everything about me")
    visit("")
    expect(page.get_by_label("Hidden notes")).to_contain_text("14 notes")
    expect(page.locator("main")).not_to_contain_text("Nothing is remembered")
    page.get_by_text("Erase or keep").click()
    expect(page.locator(".review .line")).to_have_count(14)
