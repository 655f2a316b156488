"""The example site in a real Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.django.example import copy_of_site, gunicorn, python
from tests.server.browser import browser as browser

# The first answer to a form is held back, so that the second click comes before any cookie.
SLOW = """
import time
from config.wsgi import application as site

def application(environ, start):
    answer = site(environ, start)
    if environ["REQUEST_METHOD"] == "POST" and "slow=1" in environ.get("HTTP_COOKIE", ""):
        time.sleep(0.5)
    return answer
"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    site = copy_of_site(tmp_path_factory.mktemp("browser"))
    (site / "slow.py").write_text(SLOW)
    python(site, "manage.py", "migrate")
    python(site, "manage.py", "seed")
    with gunicorn(site, "slow", "--threads=8") as address:
        yield address


@pytest.fixture
def page(browser, address):
    with browser.new_context(base_url=address) as context:
        context.set_default_timeout(120_000)
        yield context.new_page()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def section(page, heading):
    return page.locator("section", has=page.get_by_role("heading", name=heading))


def likes(page):
    return int(re.search(r"(\d+) like", page.locator("main").inner_text())[1])


def test_back_after_logging_out_shows_nothing_of_the_last_person(page):
    page.goto("/login/")
    page.get_by_label("Username").fill("newcomer")
    page.get_by_label("Password").fill("example")
    button(page, "Log in").click()
    page.get_by_role("link", name="Rebecca").last.click()
    button(page, "Like").click()
    expect(button(page, "Undo like")).to_be_visible()
    button(page, "Log out").click()
    expect(page.get_by_role("link", name="Log in")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("heading", name="Rebecca")).to_be_visible()
    expect(button(page, "Like")).to_be_visible()
    expect(page.locator("body")).not_to_contain_text("newcomer")


def test_a_new_guests_two_requests_in_flight_count_once(page, address):
    page.context.add_cookies([{"name": "slow", "value": "1", "url": address}])
    page.goto("/books/1/")
    before, posts = likes(page), []
    page.on("request", lambda request: request.method == "POST" and posts.append(request))
    button(page, "Like").evaluate("like => { like.click(); setTimeout(() => like.click(), 200) }")
    expect(button(page, "Undo like")).to_be_visible()
    assert (len(posts), likes(page)) == (2, before + 1)


def test_a_second_click_that_lands_on_the_next_page_undoes_nothing(page):
    page.goto("/books/2/")
    before = likes(page)
    button(page, "Like").click()
    button(page, "Undo like").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.wait_for_timeout(300)
    page.reload()
    assert likes(page) == before + 1


def test_dont_recommend_says_so_and_can_be_undone(page):
    page.goto("/")
    first = section(page, "Books for you").get_by_role("link").first
    title = first.inner_text()
    first.click()
    button(page, "Don't recommend this").click()
    expect(page.get_by_role("status")).to_have_text("We won't recommend this to you.")
    page.goto("/")
    expect(section(page, "Books for you")).not_to_contain_text(title)
    section(page, "Not recommended to you").get_by_role("link", name=title).click()
    button(page, "Undo").click()
    expect(button(page, "Don't recommend this")).to_be_visible()
    page.goto("/")
    expect(first).to_have_text(title)


def test_people_to_follow_are_links_and_come_only_of_likes(page):
    people = section(page, "People to follow")
    for book in range(1, 15):
        page.goto(f"/books/{book}/")
        if "0 dislikes" not in page.locator("main").inner_text():
            break
    title = page.get_by_role("heading", level=1).inner_text()
    button(page, "Dislike").click()
    expect(page.locator("main")).to_contain_text(re.compile(r"[2-9] dislikes"))
    page.goto("/")
    expect(people).to_contain_text("No one yet")
    page.goto(f"/books/{book}/")
    button(page, "Like").click()
    expect(button(page, "Undo like")).to_be_visible()
    page.goto("/")
    name = people.get_by_role("link").first.inner_text()
    people.get_by_role("link").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    expect(section(page, "You both like")).to_contain_text(title)
