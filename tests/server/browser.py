"""A real Chromium, and ways to find things in the page."""

import os
import shutil

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
expect.set_options(timeout=10_000)


# While Playwright runs, so does an event loop, and other modules' tests start their own.
@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser):
    """Every test also holds that the page throws nothing and asks nothing of any other host."""
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page, thrown, asked = context.new_page(), [], []
        page.on("pageerror", lambda error: thrown.append(error))
        page.on("console", lambda line: "Policy" in line.text and thrown.append(line.text))
        page.on("request", lambda request: asked.append(httpx.URL(request.url).netloc))
        yield page
    assert not thrown and len(set(asked)) == 1


def panel(page, title):
    return page.get_by_role("region", name=title)


def names(page, title):
    return panel(page, title).locator(".name")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def toast(page):
    return page.get_by_role("status")


def settle(page):
    expect(page.locator("[aria-busy], .saving")).to_have_count(0)


def unlock(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")
