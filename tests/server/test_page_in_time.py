"""The page's lists about time, in a real Chromium."""

import httpx
import pytest
from playwright.sync_api import expect

import alsoliked
from tests.server.browser import button, names, panel, settle, unlock
from tests.server.running import serving

KEYS = {"ALSOLIKED_API_KEY": "full", "ALSOLIKED_READ_KEY": "read"}


@pytest.fixture(scope="module")
def camp(tmp_path_factory):
    """People go from a tent to pegs and from a stove to a pot. Ada buys gas every ten days."""
    path = tmp_path_factory.mktemp("camp") / "camp.db"
    events = [
        (f"{first}-{person}", item, "purchase", day)
        for first, then in (("tent", "pegs"), ("stove", "pot"))
        for person in range(4)
        for day, item in ((1, first), (2, then))
    ]
    events += [(f"walker-{person}", "map", "purchase", 30) for person in range(5)]
    events += [("ada", "gas", "purchase", day) for day in (1, 11, 21)]
    events += [("ada", "map", "view", 28), ("ada", "tent", "purchase", 30)]
    with alsoliked.connect(path) as store:
        for user, item, type, day in events:
            store.record(user, item, type, time=f"2026-05-{day:02}")
    with serving(path, **KEYS) as running:
        yield running.url


def test_a_person_has_up_next_buy_again_and_what_they_did_lately(page, camp):
    page.goto(f"{camp}/#user=ada")
    unlock(page, "full")
    expect(names(page, "Up next").first).to_have_text("pegs")
    expect(panel(page, "Up next").locator("li").first).to_contain_text("Because of tent")
    expect(names(page, "Buy again")).to_have_text(["gas", "tent"])
    expect(panel(page, "Buy again").locator("li:has(.badge) .name")).to_have_text(["gas"])
    expect(names(page, "Recently")).to_have_text(["tent", "map", "gas"])
    page.get_by_label("Type of event").select_option("view")
    expect(names(page, "Recently")).to_have_text(["map"])
    page.reload()
    expect(names(page, "Recently")).to_have_text(["map"])
    button(panel(page, "History"), "Hide gas").click()
    expect(names(page, "Buy again")).to_have_text(["tent"])


def test_the_read_key_sees_nothing_that_a_person_had(page, camp):
    page.goto(f"{camp}/#user=ada")
    unlock(page, "read")
    expect(names(page, "Up next").first).to_have_text("pegs")
    settle(page)
    expect(page.get_by_role("heading", level=2)).to_have_text(
        ["Recommended", "Up next", "Nearest people"]
    )
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_guests_picks_are_a_visit_in_order(page, camp):
    page.goto(f"{camp}/#guest&pick=tent")
    unlock(page, "read")
    expect(names(page, "Up next").first).to_have_text("pegs")
    button(panel(page, "Trending"), "Pick stove").click()
    expect(names(page, "Up next").first).to_have_text("pot")
    page.goto(f"{camp}/#guest&pick=stove&pick=tent")
    expect(names(page, "Up next").first).to_have_text("pegs")


def test_the_overview_has_what_is_trending(page, camp):
    reply = httpx.get(f"{camp}/v1/trending?n=6", headers={"authorization": "Bearer read"})
    page.goto(camp)
    unlock(page, "read")
    expect(names(page, "Trending")).to_have_text([row["item"] for row in reply.json()["results"]])
