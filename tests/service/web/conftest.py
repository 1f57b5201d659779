"""Chromium, and a real server on loopback."""

import shutil
from contextlib import ExitStack

import pytest

from tests.service.keys import listening

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


# Not for the session: while Playwright runs, no other test could start an event loop.
@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    api.expect.set_options(timeout=30_000)
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def visit(browser, home):
    """Starts the server and opens a path. Fails on a script error, a breach of the content
    security policy, or a request to another host."""
    complaints = []

    def visit(path="/", **context):
        address = stack.enter_context(listening(home))
        page = stack.enter_context(browser.new_context(base_url=address, **context)).new_page()
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda line: "Policy" in line.text and complaints.append(line.text))
        page.on("request", lambda sent: address in sent.url or complaints.append(sent.url))
        page.goto(path)
        return page

    with ExitStack() as stack:
        yield visit
    assert complaints == []
