"""Playwright on the system's Chromium: the `page` fixture, and `new_page` for a second visitor."""

import shutil
from contextlib import ExitStack, contextmanager

import pytest

from scripts import services

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    services.install("chromium")
    with sync_playwright() as playwright:
        # Playwright passes --no-sandbox itself, so it starts as root too.
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running in this thread, so `asyncio.run` fails until the module ends."""
    with chromium() as started:
        yield started


@pytest.fixture
def new_page(browser):
    """Opens a page with cookies of its own. A script error or a blocked resource in it fails the test."""
    faults = []

    def note_blocked(message):
        if message.type == "error" and "Content Security Policy" in message.text:
            faults.append(message.text)

    def open_page(**options):
        context = contexts.enter_context(browser.new_context(**options))
        context.set_default_timeout(60_000)
        context.on("weberror", lambda failure: faults.append(str(failure.error)))
        context.on("console", note_blocked)
        return context.new_page()

    with ExitStack() as contexts:
        yield open_page
    assert not faults


@pytest.fixture
def page(new_page):
    return new_page()
