"""The Import and export page, in Chromium."""

import json
import re
import zipfile

from playwright.sync_api import expect

from tests.support.files import jsonl
from tests.support.pages import button, hold_back

DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.querySelector(".drop").dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""


def choose(page, **files):
    given = [
        {"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in files.items()
    ]
    page.locator("[type=file]").set_input_files(given)


def said(text, **more):
    return jsonl({"role": "user", "content": text} | more)


def test_a_file_is_previewed_with_an_option_from_the_page_then_added_and_undone_later(page, visit, person):
    visit("/files")
    choose(page, chat=said("I keep bees.", time="01/02/2024"))
    expect(page.locator(".result.failed")).to_contain_text("say which with “Order of dates”.")
    page.get_by_label("Order of dates").select_option("dmy")
    expect(page.locator(".result")).to_contain_text("I keep bees.")
    assert person.notes() == []

    button(page, "Add to memory").click()
    expect(page.locator(".result")).to_contain_text("Added 1 note")
    assert [note["time"][:10] for note in person.notes()] == ["2024-02-01"]
    page.reload()
    button(page.locator("#recent"), "Undo").click()
    expect(page.locator("#recent")).to_contain_text("Removed 1 note")
    assert person.notes() == []


def test_what_was_forgotten_is_restored_from_an_export(page, visit, person):
    person.send("I keep bees.")
    visit("/files")
    with page.expect_download() as download:
        page.get_by_text("Download Markdown").click()
    assert zipfile.is_zipfile(download.value.path())
    with page.expect_download() as download:
        page.get_by_text("Download JSONL").click()
    person.call("POST", "/api/forget", {"everything": True, "confirm": True})
    page.evaluate(DROP, ["memthru.jsonl", download.value.path().read_text()])
    expect(page.locator(".result")).to_contain_text("to import it too, use “Restore what I had forgotten”.")
    page.get_by_label("Restore what I had forgotten").check()
    expect(page.locator(".result")).to_contain_text("cannot be undone")
    button(page, "Add to memory").click()
    expect(page.locator(".result")).to_contain_text("Added 2 notes")
    assert person.texts() == ["I keep bees.", "Noted."]


def test_of_several_files_the_wrong_ones_are_explained_and_the_rest_added(page, visit, person):
    visit("/files")
    manifest = json.dumps({"name": "left-pad", "version": "1.3.0", "main": "index.js", "license": "MIT"})
    wrong = {"package.json": manifest, "<i>cut.jsonl": said("Half.") + '{"role": "us'}
    choose(page, **wrong, one=said("I keep bees."), two=said("I row."), three=said("I fence."))
    expect(page.locator(".result.failed")).to_contain_text(["<i>cut.jsonl, line 2", "no known format"])
    button(page.locator(".result", has_text="I fence."), "Cancel").click()
    button(page, "Add all of these").click()
    expect(page.locator(".result", has_text="Added 1 note")).to_have_count(2)
    button(page.locator(".result", has_text="from two"), "Undo").click()
    expect(page.get_by_text("Removed 1 note")).to_be_visible()
    assert person.texts() == ["I keep bees."]


def test_leaving_the_page_while_files_wait_is_asked_about(page, visit):
    asks = "!window.dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    visit("/files")
    release = hold_back(page, re.compile("/ui/import"))
    with page.expect_request(re.compile("/ui/import")):
        choose(page, one=said("I keep bees."), two=said("I row."))
    assert page.evaluate(asks)
    release()
    expect(button(page, "Add all of these")).to_be_visible()
    assert page.evaluate(asks)
    for _ in range(2):
        button(page, "Cancel").first.click()
    assert not page.evaluate(asks)
