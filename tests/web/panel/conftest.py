"""Real Chromium. A script error, a breach of the content security policy or a call to another host fails the test."""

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


@pytest.fixture
def new_page(browser):
    @contextmanager
    def opened(server, **options):
        faults = []

        def on_console(message):
            # A refused request is logged by the browser and by htmx, and tests cause those on purpose.
            if message.type == "error" and "status" not in message.text.lower():
                faults.append(message.text)

        with browser.new_context(base_url=server.url, **options) as context:
            page = context.new_page()
            page.on("console", on_console)
            page.on("pageerror", faults.append)
            page.on("dialog", faults.append)
            page.on(
                "request", lambda request: request.url.startswith(server.url) or faults.append(request.url)
            )
            yield page
        assert faults == []

    return opened


@pytest.fixture
def page(new_page, proxy):
    with new_page(proxy) as page:
        yield page


@pytest.fixture
def visit(page, person):
    """Opens a page of the person's memory."""
    return lambda path="/memory": page.goto(f"/ui{path}?user={person.user}")


@pytest.fixture(scope="session")
def axe():
    need(AXE.is_file(), "axe-core; run .ci/tools")
    return AXE.read_text()
