"""What goes wrong when a person is quick, has two tabs open, or comes back later. In Chromium."""

import re

from playwright.sync_api import expect

from tests.support.pages import button, entry, hold_back
from tests.support.upstream import Fail
from tests.web.calls import CHAT, hello, somebody


def test_a_form_that_is_sent_twice_saves_once(page, visit, person):
    visit("/memory")
    button(page, "Add a note").click()
    page.keyboard.type("I keep bees.")
    release = hold_back(page, re.compile("/ui/notes"))
    button(page, "Remember this").dblclick()
    page.get_by_label("What should be remembered?").press("Control+Enter")
    release()
    expect(entry(page, "I keep bees.")).to_have_count(1)
    assert person.texts() == ["I keep bees."]


def test_quick_choices_are_all_saved_an_old_tab_undoes_none_and_a_dial_goes_back(page, visit, person):
    def own():
        return person.call("GET", "/api/policy")["own"]

    visit("/status")
    person.call("PATCH", "/api/policy", {"policy": "companion"})
    release = hold_back(page, re.compile("/choices"))
    page.locator("#depth-light").check()
    page.locator("#initiative-reserved").check()
    with page.expect_response(lambda response: "initiative" in (response.request.post_data or "")):
        release()
    assert own() == {"policy": "companion", "depth": "light", "initiative": "reserved"}
    expect(page.locator("#policy-about")).to_contain_text("companion")
    with page.expect_response(re.compile("/choices")):
        page.get_by_label("In this style").first.check()
    assert own() == {"policy": "companion", "initiative": "reserved"}


def test_a_changed_dial_holds_for_a_question_that_was_just_asked(page, visit, person, upstream):
    person.write("My cat is called Miso.", role="detail")
    person.flush()
    person.send("What is my cat called?")
    visit("/status")
    page.locator("#initiative-reserved").check()
    expect(page.locator("#notice")).to_contain_text("Saved.")
    person.send("What is my cat called?")
    assert upstream.chats[0].prompt != upstream.chats[1].prompt


def test_an_old_editor_does_not_overwrite_a_newer_edit(page, visit, person):
    note = person.write("My boat is red.")
    visit("/memory")
    button(page, "Edit").click()
    page.get_by_label("Edit this note").fill("My boat is green.")
    person.call("PATCH", f"/api/notes/{note['id']}", {"text": "My boat is blue."})
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("changed elsewhere")
    expect(page.get_by_label("Edit this note")).to_have_value("My boat is green.")
    assert person.texts() == ["My boat is blue."]


def test_replies_show_edits_failures_and_marks_and_go_back_further(page, visit, person, upstream):
    note = person.write("My boat is called Petrel.", role="detail")
    person.flush()
    person.send("What is my boat called?", mode="read")
    person.call("PATCH", f"/api/notes/{note['id']}", {"text": "My boat is called Tern."})
    person.call("POST", f"/api/notes/{note['id']}/feedback", {"helpful": True})
    for n in range(19):
        person.api.post(CHAT, json=hello(f"Hello {n}."), headers={"X-Memory-Mode": "off"})
    upstream.script(Fail())
    person.api.post(CHAT, json=hello())
    visit("/replies")
    expect(page.locator(".reply").first).to_contain_text("provider failed")
    expect(page.get_by_text("No answer", exact=True)).to_have_count(1)
    page.get_by_text("Show older replies").click()
    expect(page.locator(".reply")).to_have_count(21)
    line = page.locator(".reply").last.locator(".line", has_text="Tern")
    expect(line).to_contain_text("Edited since")
    expect(button(line, "Helpful")).to_have_attribute("aria-pressed", "true")


def test_a_facts_values_are_added_changed_and_deleted_one_by_one(page, visit, person):
    def add(child):
        button(page, "Add a fact").click()
        page.get_by_label("What", exact=True).fill("child")
        page.get_by_label("Value", exact=True).fill(child)
        button(page, "Save the fact").click()

    person.write(key="child", value="Leo")
    visit("/facts")
    expect(page.get_by_text("MEMTHRU_EXTRACT_MODEL is none")).to_be_visible()
    add("Max")
    button(page, "Yes, keep both").click()
    expect(entry(page, "Max")).to_be_visible()
    add("Ivy")
    button(entry(page, "Ivy"), "Edit").click()
    page.locator(".entry textarea").fill("Ivo")
    button(page, "Save").click()
    expect(page.locator(".value", has_text="Ivo")).to_be_visible()
    button(entry(page, "Max"), "Delete").click()
    button(page.locator(".entry.open"), "Delete").click()
    expect(page.locator("main")).not_to_contain_text("Max")
    assert [fact["value"] for fact in person.notes(kind="fact")] == ["Leo", "Ivo"]


def test_a_person_is_never_split_across_pages_of_facts(page, visit, person, monkeypatch):
    monkeypatch.setattr("memthru.web.panel.facts._PAGE", 2)
    for key in ("city", "job", "car"):
        for subject in ("Nadia", "Teo"):
            person.write(subject=subject, key=key, value=f"{key} of some kind")
    visit("/facts")
    for name in ("Nadia", "Teo"):
        expect(page.locator(".subject h2")).to_have_text([re.compile(name)])
        expect(page.locator(".value")).to_have_count(3)
        if name == "Nadia":
            page.get_by_text("Show more people").click()


def test_a_search_ignores_accents_and_apostrophes_finds_past_values_and_survives_back(page, visit, person):
    person.write("My sister’s café is by the canal.")
    person.write(key="employer", value="Halden", time="2025-01-10T00:00:00Z")
    person.write(key="employer", value="Brightwater")
    visit("/memory")
    page.get_by_role("searchbox").fill("halden")
    expect(page.locator(".entry")).to_have_text([re.compile("Halden.*true until", re.S)])
    page.get_by_role("searchbox").fill("sister's cafe")
    expect(page.locator(".entry")).to_have_text([re.compile("by the canal")])
    page.get_by_role("link", name="Details").click()
    page.wait_for_url(re.compile("/notes/"))
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("sister's cafe")
    expect(page.locator(".entry")).to_have_count(1)


def test_a_fragment_that_the_budget_drops_is_not_said_to_fire(page, visit, person):
    person.write("Teo is my cousin.", kind="fragment", keywords=["Teo"])
    person.write("A very long story. " * 900, kind="fragment", keywords=["bakery"])
    visit("/fragments")
    page.get_by_label("Try a sentence").fill("Teo's bakery")
    expect(page.locator("#fired")).to_contain_text("1 fragment would fire")
    expect(page.locator("#fired li", has_text="long story")).to_contain_text("No room")


def test_sign_in_goes_on_to_the_page_asked_for_and_an_old_tab_exports_nobody_elses_notes(new_page, keyed):
    ada, bob = (keyed.person(somebody(), key="acme-key") for _ in range(2))
    downloads = []
    with new_page(keyed) as page:
        page.on("download", lambda download: downloads.append(download))
        page.goto(f"/ui/files?user={ada.user}")
        page.get_by_label("Your memthru key").fill("acme-key")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="Import and export")).to_be_visible()
        assert ada.user in page.url
        page.context.clear_cookies()
        page.get_by_text("Download JSONL").click()
        expect(page.get_by_label("Your memthru key")).to_be_visible()

        page.goto(ada.call("POST", "/api/links")["path"])
        page.get_by_role("link", name="Memory", exact=True).click()
        page.get_by_role("link", name="Import and export").click()
        page.context.new_page().goto(bob.call("POST", "/api/links")["path"])
        page.get_by_text("Download JSONL").click()
        expect(page.get_by_text("somebody else")).to_be_visible()
    assert downloads == []


def test_a_tenant_is_administered(new_page, keyed):
    tenant = somebody()
    key = keyed.memory.keys.create(tenant, None)[1]
    operator = keyed.person("ada", key=key)
    operator.send("I keep bees.")
    with new_page(keyed) as page:
        page.request.post("/ui/sign-in", form={"key": key})
        page.goto("/ui/keys")
        page.get_by_label("User empty").fill("ada")
        button(page, "Make the key").click()
        ada = keyed.person("ada", key=page.locator("#secret").inner_text())
        assert "I keep bees." in ada.texts()

        page.get_by_role("link", name="Defaults").click()
        page.get_by_label("Shared memories that chats read").fill("handbook")
        page.get_by_label("MiB of notes").fill("0.0001")
        operator.call("PATCH", "/api/tenant", {"policy": "companion"})
        button(page, "Save").click()
        expect(page.locator("#notice")).to_contain_text("Saved.")
        defaults = operator.call("GET", "/api/tenant")
        assert (defaults["with"], defaults["max_user_mb"], defaults["policy"]) == (
            ["handbook"],
            0.0001,
            "companion",
        )
        operator.write("A long story. " * 10)
        page.goto("/ui/status?user=ada")
        expect(page.get_by_label("Needs attention")).to_contain_text("no room")
        expect(page.get_by_role("progressbar", name="Storage")).to_have_class("over")
        page.goto("/ui/usage")
        expect(page.get_by_text(re.compile("whose memory is full.*: 1"))).to_be_visible()

        page.get_by_role("link", name="Shared memories").click()
        page.get_by_label("Start a shared memory").fill("handbook")
        button(page, "Start it").click()
        expect(page.locator(".switcher-name")).to_contain_text("handbook shared")

        page.goto("/ui/usage")
        page.locator("tbody a").click()
        expect(page.locator("tbody tr")).to_have_text([re.compile(r"ada\s*1")])

        page.get_by_role("link", name="Users").click()
        expect(page.locator("tbody tr")).to_contain_text("Full")
        page.get_by_role("link", name="Delete ada").click()
        page.get_by_label("I understand").check()
        button(page, "Delete for good").click()
        expect(page.get_by_role("heading", name="ada is deleted")).to_be_visible()
    assert (operator.call("GET", "/api/users")["users"], ada.api.get("/api/notes").status_code) == ([], 401)
