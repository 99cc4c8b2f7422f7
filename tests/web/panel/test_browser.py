"""Each page's main action, in Chromium."""

import re

from playwright.sync_api import expect

from memthru.store import jobs
from tests.support.pages import button, entry, hold_back
from tests.support.server import serve

MARKUP = (
    """<img src=x onerror="alert(1)"><b hx-get="/x" hx-trigger="load">{{ 7*7 }}</b>"""
    """</textarea>'"><script>alert(2)</script>"""
)
PAGES = (
    "",
    "/memory",
    "/replies",
    "/ask",
    "/facts",
    "/fragments",
    "/review",
    "/forget",
    "/files",
    "/status",
    "/spaces",
)
ADMINISTRATION = ("/users", "/shared", "/keys", "/tenant", "/usage")
OPEN_ALL = """
    document.querySelectorAll("details.more").forEach((each) => { each.open = true });
    document.querySelectorAll("form[hidden]").forEach((each) => { each.hidden = false });
"""
FAULTS = """async (rules) => {
    const { violations } = await axe.run({ preload: false, resultTypes: ["violations"], ...rules });
    const squeezed = (each) => each.offsetWidth < 50 && each.offsetHeight > 60 && each.textContent.trim().length > 8;
    return [
        ...violations.filter(({ impact }) => ["serious", "critical"].includes(impact))
            .map(({ nodes: [node] }) => `${node.html}: ${node.failureSummary}`),
        ...[...document.querySelectorAll("main :is(p, a, h2)")].filter(squeezed)
            .map((each) => `squeezed: ${each.textContent}`),
        ...(document.documentElement.scrollWidth > innerWidth ? ["wider than the screen"] : []),
    ];
}"""


def chats(person, *texts):
    person.load(
        {"role": "user", "content": text, "time": f"2026-03-0{day}T09:00:00Z", "conversation": f"chat-{day}"}
        for day, text in enumerate(texts, 1)
    )


def mention_teo(person):
    chats(person, "My cousin Teo runs a bakery.", "I am visiting Teo.", "A present for Teo, please.")


def test_an_empty_memory_shows_an_address_that_works_and_takes_a_first_note(page, visit, person):
    visit()
    base_url = page.locator("#base-url").inner_text()
    hello = {"model": "m", "messages": [{"role": "user", "content": "I keep bees."}]}
    assert page.request.post(f"{base_url}/chat/completions", data=hello).ok
    button(page, "Add a note").click()
    page.keyboard.type("Call me Ro.")
    page.get_by_label("Pin it").check()
    button(page, "Remember this").click()
    expect(entry(page, "I keep bees.")).to_contain_text("said")
    expect(page.locator("#pins")).to_contain_text(re.compile(r"Call me Ro\.\s+1%.*of 1,000 tokens", re.S))
    assert person.texts(pinned=True) == ["Call me Ro."]


def test_the_profile_is_added_to_corrected_and_taken_from(page, visit, person, upstream):
    person.write("I live in Porto.", role="profile")
    visit("")
    button(page, "Add to it").click()
    page.keyboard.type("Answer in metric units.")
    button(page, "Save").click()
    expect(page.locator(".subject", has_text="How to answer you")).to_contain_text("metric units")
    button(entry(page, "Porto"), "Edit").click()
    page.get_by_label("Edit this note").fill("I live in Lisbon.")
    button(page.locator(".entry.open"), "Save").click()
    expect(page.locator(".as-sent")).to_contain_text("Lisbon")
    person.send("Hello")
    assert page.locator(".as-sent").text_content() in upstream.chats[-1].prompt

    button(entry(page, "Lisbon"), "Edit").click()
    page.get_by_label("Private").check()
    button(page.locator(".entry.open"), "Save").click()
    expect(page.locator(".as-sent")).not_to_contain_text("Lisbon")
    button(entry(page, "metric"), "Take out of the profile").click()
    expect(page.get_by_text("Nothing in the profile yet")).to_be_visible()
    assert person.call("GET", "/api/profile")["notes"] == [] and len(person.notes(kind="journal")) == 2


def test_the_timeline_is_searched_filtered_and_paged(page, visit, person):
    chats(person, "I keep bees.", "I play the cello.", "The bees swarmed.")
    person.write("Bees need water.", time="2026-03-02T10:00:00Z")
    person.load(
        {"role": "user", "content": f"Old line {n}", "time": "2025-01-01T00:00:00Z"} for n in range(45)
    )
    visit()
    texts = page.locator(".entry .text")
    expect(page.locator(".day h2").first).to_have_text("Tuesday, 3 March 2026")
    page.get_by_text("Show older notes").click()
    expect(texts).to_have_count(49)
    page.get_by_role("searchbox").fill("BEES")
    expect(texts).to_have_text(["The bees swarmed.", "Bees need water.", "I keep bees."])
    page.get_by_label("Source", exact=False).first.select_option("said")
    expect(texts).to_have_text(["The bees swarmed.", "I keep bees."])
    button(page, "Dates").click()
    page.get_by_label("To", exact=True).fill("2026-03-01")
    expect(texts).to_have_text(["I keep bees."])
    page.get_by_label("Kind").select_option("fact")
    expect(page.get_by_text("Nothing matches")).to_be_visible()


def test_a_note_is_pinned_confirmed_edited_and_deleted_by_keyboard_alone(page, visit, person):
    note = person.write("My boat is red.")
    visit()
    press = page.keyboard.press
    press("Tab")
    expect(page.get_by_text("Skip to the content")).to_be_focused()
    button(page, "Pin").focus()
    press("Enter")
    expect(page.locator("#pins")).to_contain_text("My boat is red.")
    expect(button(page, "Pin")).to_be_focused()
    press("Tab"), press("Space")
    expect(entry(page, "Confirmed")).to_be_visible()
    press("Tab"), press("Enter")
    expect(page.get_by_label("Edit this note")).to_be_focused()
    press("Escape")
    expect(entry(page, "Confirmed")).to_be_focused()
    button(page, "Edit").press("Enter")
    page.get_by_label("Edit this note").fill("My boat is green.")
    press("Control+Enter")
    expect(page.locator("#notice")).to_have_text("Saved.")
    [changed] = person.notes()
    assert changed == changed | {
        "id": note["id"],
        "text": "My boat is green.",
        "pinned": True,
        "confirmed": True,
    }

    button(page, "Delete").press("Enter")
    expect(button(page, "Keep it")).to_be_focused()
    assert person.notes()
    press("Shift+Tab"), press("Enter")
    expect(entry(page, "Deleted.")).to_be_focused()
    expect(page.locator("body")).not_to_contain_text("boat")
    assert person.notes() == []


def test_deleting_a_message_names_and_removes_what_came_from_it(page, visit, person):
    chats(person, "I work at Brightwater.")
    person.write(key="employer", value="Brightwater", derived_from=[person.notes()[0]["id"]])
    visit()
    entry(page, "employer").get_by_role("link", name="Original words").click()
    expect(page.locator("section", has_text="The original words")).to_contain_text("I work at Brightwater.")
    visit()
    button(entry(page, "I work at"), "Delete").click()
    expect(page.locator(".entry.open")).to_contain_text("employer: Brightwater")
    button(page.locator(".entry.open"), "Delete").click()
    expect(page.locator("body")).not_to_contain_text("Brightwater")


def test_a_reply_arrives_live_with_its_reasons_and_takes_a_mark(page, visit, person):
    person.write("I work at Brightwater, as a welder.", role="detail")
    person.flush()
    visit("/replies")
    expect(page.get_by_text("No replies yet")).to_be_visible()
    person.send("Where do I work?")
    line = page.locator(".reply .line", has_text="Brightwater")
    expect(line.get_by_role("progressbar")).to_be_visible()
    expect(page.locator(".bar-key")).to_contain_text("Recalled notes")
    button(line, "Wrong").click()
    expect(line).to_contain_text("It is no longer recalled.")
    assert person.notes(kind="journal")[0]["helpful"] == -1

    long = [{"role": role, "content": f"Line {n}. " * 40} for n in range(6) for role in ("user", "assistant")]
    person.send([*long, {"role": "user", "content": "And the last word?"}], budget=700)
    expect(page.locator(".reply h2")).to_have_text(["And the last word?", "Where do I work?"])
    expect(page.locator(".reply").first).to_contain_text(re.compile(r"Trimmed\s+\d+ older messages"))
    page.reload()
    page.get_by_role("heading", name="Where do I work?").click()
    expect(page.locator(".reply").last).to_contain_text("as a welder")


def test_a_reply_says_which_tool_results_were_cleared(page, visit, person):
    messages = [{"role": "user", "content": "Tidy the logs."}]
    for number in range(12):
        call = {"id": f"c{number}", "type": "function", "function": {"name": "read_log", "arguments": "{}"}}
        result = {"role": "tool", "tool_call_id": f"c{number}", "content": f"Line {number}. " * 100}
        messages += [{"role": "assistant", "content": None, "tool_calls": [call]}, result]
    person.send(messages, budget=3000)
    visit("/replies")
    page.get_by_text(re.compile(r"\d+ old tool results")).click()
    expect(page.locator("details.more", has_text="Cleared").get_by_text("read_log")).to_be_visible()


def test_ask_shows_what_would_be_recalled_and_calls_no_model(page, visit, person, upstream):
    chats(person, "I work at Brightwater.", "My cat is called Olive.")
    person.flush()
    visit("/ask")
    page.get_by_label("Your question").fill("What is my cat called?")
    page.keyboard.press("Enter")
    expect(page.locator(".line").first).to_contain_text("Olive")
    assert (upstream.requests, len(person.notes())) == ([], 2)


def test_a_new_fact_keeps_the_old_value_on_its_time_line_and_in_the_picture(page, visit, person):
    person.write(key="employer", value="Halden", time="2025-01-10T00:00:00Z")
    person.write(key="cousin", value="Teo")
    person.write(subject="Teo", key="city", value="Porto")
    visit("/facts")
    button(page, "Add a fact").click()
    page.get_by_label("What", exact=True).fill("employer")
    page.get_by_label("Value", exact=True).fill("Brightwater")
    button(page, "Save the fact").click()
    button(page, "No, this replaces it").click()
    expect(page.locator("ol.history li")).to_have_text(
        [re.compile(r"Halden\s+10 Jan 2025 to"), re.compile("to now")]
    )
    assert set(page.locator(".node title").all_text_contents()) == {"user", "Teo", "Porto", "Brightwater"}


def test_a_fragment_is_written_tried_and_edited(page, visit, person):
    visit("/fragments")
    button(page, "Add a fragment").click()
    page.get_by_label("Keywords with commas").fill("art, /(?=x)/")
    page.get_by_label("Category").fill("people")
    page.get_by_label("What the model should know").fill("Art is my uncle.")
    button(page, "Save the fragment").click()
    expect(page.get_by_role("alert")).to_contain_text("look-around")
    page.get_by_label("Keywords with commas").fill("art, /arthu?r{1,2}/i")
    button(page, "Save the fragment").click()
    expect(page.locator(".day", has_text="people")).to_contain_text("Art is my uncle.")

    page.get_by_label("Try a sentence").fill("a party")
    expect(page.locator("#fired")).to_contain_text("None would fire")
    page.get_by_label("Try a sentence").fill("Art's party")
    expect(page.locator("#fired")).to_contain_text("Art is my uncle.")
    button(page, "Edit").click()
    editor = page.locator(".entry.open")
    editor.get_by_text("When it fires").click()
    editor.get_by_label("Capitals must match").check()
    button(editor, "Save").click()
    expect(page.locator("#fired")).to_contain_text("None would fire")
    [stored] = person.notes()
    assert (stored["keywords"], stored["options"]) == (["art", "/arthu?r{1,2}/i"], {"case_sensitive": True})


def test_a_suggestion_is_approved_and_undone_and_a_held_forget_is_decided(page, visit, person, proxy):
    mention_teo(person)
    for text in ("The spare key is under the pot.", "The shed code is 4471."):
        proxy.memory.space(person.space).forgets.forget(ids=[person.write(text)["id"]], by_tool=True)
    visit("/review")
    button(page, "Tidy up now").click()
    card = page.locator(".review", has_text="fragment")
    expect(card).to_contain_text("I am visiting Teo.")
    expect(page.locator("#waiting")).to_have_text("3")
    button(card, "Add it").click()
    expect(page.locator("#waiting")).to_have_text("2")
    assert person.notes(kind="fragment")[0]["keywords"] == ["Teo"]
    button(card, "Undo").click()
    expect(card.first).to_contain_text("Undone")
    assert person.notes(kind="fragment") == []

    release = hold_back(page, re.compile("/approve"))
    button(page.locator(".review", has_text="shed code"), "Erase").click()
    keep = button(page.locator(".review", has_text="spare key"), "Keep it")
    expect(keep).to_be_disabled()
    release()
    expect(page.locator(".receipt")).to_contain_text("1 written note")
    keep.click()
    expect(page.locator("#waiting")).to_have_text("")
    assert person.texts(kind="journal") == ["The spare key is under the pot."]


def test_a_failed_job_is_a_banner_until_it_is_retried(page, visit, person, proxy):
    for model in ("unheard-of-1", "unheard-of-2", "unheard-of-3"):
        person.send("I keep bees.", model=model)
    with proxy.memory.db.transaction() as conn:
        jobs.enqueue(conn, person.space, "consolidate", delay=3600)
        [queued] = (job for job in jobs.listed(conn, person.space) if job.kind == "consolidate")
        jobs.fail(conn, jobs.claim(conn, [queued.kind], [], 60, job_id=queued.id), "the disk is full", None)
    for path in ("/status", "/memory"):
        visit(path)
        expect(page.locator(".banner")).to_contain_text("the disk is full")
    page.get_by_role("link", name=re.compile(r"See \d+ more")).click()
    button(page, "Try again now").click()
    expect(page.locator("#notice")).to_have_text("Trying 1 task again.")
    person.flush()
    page.reload()
    expect(page.locator("main")).not_to_contain_text("the disk is full")


def test_the_dials_and_the_policy_are_saved_as_they_are_changed(page, visit, person):
    visit("/status")
    page.get_by_label("Deep").check()
    expect(page.locator("#notice")).to_contain_text("Saved.")
    with page.expect_response(re.compile("/choices")):
        page.get_by_role("combobox").select_option("companion")
    assert person.call("GET", "/api/policy")["own"] == {"depth": "deep", "policy": "companion"}


def fill_with(person, text):
    """The text in every place that a page shows."""
    mention_teo(person)
    chats(person, f"Look: {text} is what Teo sent.")
    person.write(text, pinned=True)
    person.write(subject=text, key=text, value="before " + text, time="2025-01-01T00:00:00Z")
    fact = person.write(subject=text, key=text, value=text, derived_from=[person.notes(q="Look:")[0]["id"]])
    person.write(key="cousin", value="<u>Bo</u>")
    fragment = person.write(text, kind="fragment", keywords=[text, "look"], category=text)
    person.flush()
    person.send(f"Look: {text}", model=text)
    person.call("POST", "/api/consolidate")
    return fact, fragment


def test_markup_inside_a_note_stays_text(page, proxy, upstream):
    name = "<i>Ada</i>\"&user=x'"
    person = proxy.person("markup", persona=name)
    fact, fragment = fill_with(person, MARKUP)
    page.goto("/ui")
    page.locator(".switcher summary").click()
    page.get_by_role("link", name=f"markup with {name}").first.click()
    query = page.url.partition("?")[2]
    planted = page.locator("main :is(img, script, b[hx-get]), i, u")
    for path in (*PAGES, "/users", f"/notes/{fact['id']}"):
        assert not re.search(
            "<(img src=x|b hx-get|script>|i>|u>)", page.request.get(f"/ui{path}?{query}").text()
        )
    for path in ("/memory", "/replies", "/facts", "/review"):
        page.goto(f"/ui{path}?{query}")
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(planted).to_have_count(0)
    page.goto(f"/ui/fragments?{query}")
    button(page, "Edit").click()
    expect(page.locator(".entry textarea")).to_have_value(MARKUP)
    button(page, "Save").click()
    expect(page.locator("#notice")).to_have_text("Saved.")
    assert person.notes(kind="fragment") == [fragment]


def test_one_user_cannot_open_anothers_pages(new_page, tmp_path):
    with serve(tmp_path, keys="acme/ada:ada-key,acme/bob:bob-key", embedder="none") as server:
        secret = server.person("ada", key="ada-key").write("My boat is Quillfeather.")
        server.person("bob", key="bob-key").write("I keep bees.")
        with new_page(server) as page:
            page.goto("/ui")
            page.get_by_label("Your memthru key").fill("a guess")
            page.keyboard.press("Enter")
            expect(page.get_by_role("alert")).to_contain_text("does not open")
            page.get_by_label("Your memthru key").fill("bob-key")
            page.keyboard.press("Enter")
            expect(entry(page, "I keep bees.")).to_be_visible()
            assert "ada" not in page.locator(".menu").text_content()
            assert page.evaluate("[document.cookie, localStorage.length]") == ["", 0]
            for path in (*PAGES, f"/notes/{secret['id']}"):
                refused = page.request.get(f"/ui{path}?user=ada")
                assert (refused.status, "Quillfeather" in refused.text()) == (403, False)
            assert page.goto(f"/ui/notes/{secret['id']}").status == 404
            page.locator(".switcher summary").click()
            button(page, "Sign out").click()
            page.goto("/ui")
            expect(page.get_by_label("Your memthru key")).to_be_visible()


def test_axe_finds_nothing_serious_and_nothing_overflows(new_page, proxy, person, keyed, axe):
    fact, _ = fill_with(person, "a-very-long-word-" * 6)
    proxy.memory.space(person.space).forgets.forget(ids=[person.write("Held.")["id"]], by_tool=True)
    faults = []

    def examine(page):
        page.evaluate(f"() => {{ {axe}\n{OPEN_ALL} }}")
        for scheme, width, rules in (("light", 1280, {}), ("dark", 360, {"runOnly": ["color-contrast"]})):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 800})
            faults.extend((page.url, width, fault) for fault in page.evaluate(FAULTS, rules))

    with new_page(proxy) as page:
        for path in (*PAGES, *ADMINISTRATION, f"/notes/{fact['derived_from'][0]}"):
            page.goto(f"/ui{path}?user={person.user}")
            if path in ("/ask", "/forget"):
                page.get_by_role("textbox").fill("Teo")
                page.keyboard.press("Enter")
                page.wait_for_selector(".line")
            examine(page)
        for address in ("/ui?user=nobody", f"{keyed.url}/ui"):
            page.goto(address)
            examine(page)
    assert faults == []
