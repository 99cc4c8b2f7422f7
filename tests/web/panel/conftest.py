"""Real Chromium. A script error fails the test, and so does anything that the content security policy refuses."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.needs import need
from tests.support.programs import TOOLS

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
AXE = TOOLS / "axe/node_modules/axe-core/axe.min.js"

expect.set_options(timeout=30_000)


# Playwright keeps an event loop running in this thread, so it must be gone before another module's tests.
@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    need(program, "Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@contextmanager
def watched(browser, server, **options):
    """A tab in a profile of its own, and the list that its faults are added to."""
    faults = []

    def on_console(message):
        # A refused request is logged by the browser and by htmx, and tests cause those on purpose.
        if message.type == "error" and "status" not in message.text.lower():
            faults.append(message.text)

    with browser.new_context(base_url=server.url, **options) as context:
        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.accept()))
        yield page, faults


@pytest.fixture
def new_page(browser):
    """For a test that needs cookies, another server or another screen."""

    @contextmanager
    def opened(server, **options):
        with watched(browser, server, **options) as (page, faults):
            yield page
        assert faults == []

    return opened


@pytest.fixture(scope="module")
def shared_tab(browser, proxy):
    with watched(browser, proxy) as tab:
        yield tab


@pytest.fixture
def page(shared_tab):
    """One tab serves a module's tests, since a new one costs a process. Each test has a memory of its own."""
    page, faults = shared_tab
    faults.clear()
    yield page
    assert faults == []


@pytest.fixture
def visit(page, person):
    """Opens a page of the person's memory."""
    return lambda path="/memory": page.goto(f"/ui{path}?user={person.user}")


@pytest.fixture(scope="session")
def axe():
    need(AXE.is_file(), "axe-core; run .ci/tools")
    return AXE.read_text()
