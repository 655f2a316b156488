"""The page in a real Chromium."""

import os
import re
import shutil

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

import alsoliked
from tests.server.clients import results
from tests.server.running import serving

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = '<img src=x onerror="document.title=1"><b>&amp;#?'
BIG = 9007199254740993
expect.set_options(timeout=10_000)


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


@pytest.fixture(scope="module")
def site(book_files, tmp_path_factory):
    path = tmp_path_factory.mktemp("site") / "books.db"
    with alsoliked.connect(path) as store:
        store.import_events(book_files[0], catalog=book_files[1])
    with serving(path) as running:
        yield running.url


@pytest.fixture(scope="module")
def locked_site(tmp_path_factory):
    """A saved model with awkward ids, behind keys."""
    path = tmp_path_factory.mktemp("locked") / "awkward.model"
    catalog = [{"item": BIG, "title": MARKUP, "category": MARKUP}, {"item": 2, "title": "W" * 300}]
    events = [(MARKUP, BIG), ("bo", BIG), ("bo", 2), ("cy", 2), ("cy", 3)]
    alsoliked.fit(events, catalog=catalog).save(path)
    with serving(path, ALSOLIKED_API_KEY="full", ALSOLIKED_READ_KEY="read") as running:
        yield running.url


def panel(page, title):
    return page.get_by_role("region", name=title)


def names(page, title):
    return panel(page, title).locator(".name")


def titles(site, query):
    return [row["title"] for row in results(httpx.get(f"{site}/v1/{query}"))]


def unlock(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def test_the_overview_plots_events_and_popularity(page, site):
    overview = httpx.get(f"{site}/v1/overview").json()
    page.goto(site)
    expect(panel(page, "Events over time").locator("rect")).to_have_count(len(overview["timeline"]))
    expect(names(page, "Most liked")).to_have_text(titles(site, "popular?n=6"))
    panel(page, "Popularity curve").get_by_role("img").first.press("ArrowRight")
    second = overview["popularity"][1]["liked_by"]
    expect(panel(page, "Popularity curve")).to_contain_text(f"Rank 2: liked by {second} people")


def test_a_person_is_found_and_explored_by_keyboard_alone(page, site):
    page.goto(site)
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("reader-3")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="reader-3", exact=True)).to_be_focused()
    history = titles(site, "history?user=reader-3&n=12")
    expect(names(page, "History")).to_have_text(history)
    expect(names(page, "Recommended")).to_have_text(titles(site, "recommend?user=reader-3"))
    expect(names(page, "Nearest people")).to_have_count(8)

    (best,) = results(httpx.get(f"{site}/v1/recommend?user=reader-3&n=1&explain=true"))
    first = panel(page, "Recommended").get_by_role("listitem").first
    expect(first).to_contain_text(f"Because of {best['because'][0]['title']}")

    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=history[0])).to_be_focused()
    item = page.url.partition("#")[2]
    expect(names(page, "Also liked")).to_have_text(titles(site, f"similar-items?{item}"))


def test_a_list_narrows_to_a_category_and_grows(page, site):
    page.goto(f"{site}/#user=reader-3")
    panel(page, "Recommended").get_by_role("button", name="Show more").click()
    expect(names(page, "Recommended")).to_have_count(30)
    page.get_by_label("Category").select_option("Gothic")
    gothic = titles(site, "recommend?user=reader-3&category=Gothic")
    expect(names(page, "Recommended")).to_have_text(gothic)


def test_a_guests_list_changes_with_each_pick(page, site):
    page.goto(f"{site}/#guest")
    expect(names(page, "Recommended")).to_have_text(titles(site, "popular"))
    page.get_by_role("combobox", name="Add an item").fill("dracula")
    page.get_by_role("option", name="Dracula").click()
    after_one = results(httpx.get(f"{site}/v1/recommend?item=book-21"))
    expect(names(page, "Recommended")).to_have_text([row["title"] for row in after_one])

    page.get_by_role("button", name=f"Pick {after_one[0]['title']}").press("Enter")
    after_two = titles(site, f"recommend?item=book-21&item={after_one[0]['item']}")
    expect(names(page, "Recommended")).to_have_text(after_two)
    expect(page.get_by_role("button", name=f"Pick {after_two[0]}")).to_be_focused()

    page.reload()
    page.get_by_role("button", name="Remove Dracula").click()
    expect(names(page, "Your picks")).to_have_text([after_one[0]["title"]])


def test_like_dislike_and_hide_are_recorded_and_can_be_undone(page, site):
    def marks():
        rows = results(httpx.get(f"{site}/v1/history?user=reader-5&n=100"))
        return {row["title"]: row["marks"] for row in rows if row["title"] in pressed}

    page.goto(f"{site}/#user=reader-5")
    recommended, pressed = panel(page, "Recommended"), {}
    for verb in ("Like", "Hide", "Dislike"):
        title = titles(site, "recommend?user=reader-5")[0]
        recommended.get_by_role("button", name=f"{verb} {title}", exact=True).press("Enter")
        expect(names(page, "Recommended").first).not_to_have_text(title)
        pressed[title] = [verb.lower()]
        assert marks() == pressed

    page.get_by_role("button", name="Undo").click()
    expect(names(page, "Recommended").first).to_have_text(title)
    liked = next(iter(pressed))
    unlike = panel(page, "History").get_by_role("button", name=f"Like {liked}", exact=True)
    expect(unlike).to_have_attribute("aria-pressed", "true")
    unlike.click()
    expect(unlike).to_have_count(0)
    assert list(marks().values()) == [["hide"]]


def test_ids_and_titles_stay_text_and_fit_a_phone(page, locked_site):
    page.set_viewport_size({"width": 320, "height": 640})
    page.goto(locked_site)
    unlock(page, "full")

    def check():
        expect(page.locator("[aria-busy]")).to_have_count(0)
        assert page.locator("main img, main b").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 320

    expect(names(page, "Most liked")).to_have_text(["W" * 300, MARKUP, "3"])
    check()
    names(page, "Most active people").get_by_text(MARKUP).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    check()
    names(page, "History").click()
    expect(panel(page, "Catalogue entry")).to_contain_text(str(BIG))
    check()
    page.get_by_role("button", name="Pick as a guest").click()
    expect(panel(page, "Recommended")).to_contain_text(f"Because of {MARKUP}")
    check()


def test_a_key_is_asked_for_and_the_read_key_sees_no_history(page, locked_site):
    page.goto(f"{locked_site}/#user=bo")
    unlock(page, "wrong")
    expect(page.get_by_role("alert")).to_have_text("That key is not right.")
    unlock(page, "read")
    expect(names(page, "Recommended")).to_have_text(["3"])
    expect(panel(page, "History")).to_have_count(0)
    expect(page.get_by_role("button", name="Like")).to_have_count(0)
    expect(page.locator("main")).not_to_contain_text(re.compile("Because|Shares"))


def test_an_unknown_item_says_so(page, site):
    page.goto(f"{site}/#item=Zinc")
    expect(page.get_by_role("heading", level=1)).to_have_text('Unknown item "Zinc".')
