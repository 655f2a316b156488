"""The page and a visitor's browser, over PostgreSQL with two workers, behind a proxy."""

import httpx
import pytest
from playwright.sync_api import expect

from alsoliked.server import sign_token
from tests.server.browser import button, names, panel, settle, toast, unlock
from tests.server.clients import bearer, ids, results, wait_until
from tests.server.proxy import proxying
from tests.server.running import serving

KEY, SECRET = "full", "s" * 32
LIKED = {"ada": "AB", "bo": "ABC", "cy": "BCD", "di": "ACDE"}


@pytest.fixture(scope="module")
def proxy(postgres):
    url = postgres.new_database()
    with proxying() as proxy:
        options = ["--create", "--workers", 2, "--allow-origin", proxy.origin]
        with serving(
            url, *options, ALSOLIKED_API_KEY=KEY, ALSOLIKED_TOKEN_SECRET=SECRET
        ) as running:
            proxy.upstream = running.url
            yield proxy
    postgres.drop_database(url)


@pytest.fixture
def api(proxy):
    """Straight to the service, whose store starts each test with nobody in it."""
    proxy.error_status = 0
    with httpx.Client(base_url=f"{proxy.upstream}/v1", headers=bearer(KEY), timeout=60) as client:
        for user in ids(client.get("search/users?n=100"), "user"):
            client.delete("users", params={"user": user}).raise_for_status()
        yield client


@pytest.fixture
def zed(page, proxy, api, request):
    """The page of a person who has bought A, and a name that no other test has used."""
    user = request.node.name
    bought = [(f"{name}-{user}", item) for name, items in LIKED.items() for item in items]
    events = [{"user": u, "item": i, "type": "purchase"} for u, i in [*bought, (user, "A")]]
    api.post("events", json=events).raise_for_status()
    page.clock.install()
    page.goto(f"{proxy.url}#user={user}")
    unlock(page, KEY)
    expect(names(page, "Recommended")).to_have_count(4)
    settle(page)
    return user


def like(page, item):
    button(panel(page, "Recommended"), f"Like {item}").click()


def test_an_empty_store_says_what_to_do(page, proxy, api):
    page.goto(proxy.url)
    unlock(page, KEY)
    expect(page.get_by_role("heading", level=1)).to_have_text("This store has no events yet")
    expect(panel(page, "Import a file")).to_contain_text("alsoliked import")
    expect(panel(page, "Or send events")).to_contain_text(f"curl '{proxy.url}v1/events'")
    api.post("events", json=[{"user": "first", "item": "A"}])
    button(page, "Look again").click()
    expect(names(page, "Most liked")).to_have_text(["A"])


def test_every_worker_shows_a_mark_at_once(page, zed):
    for count, item in enumerate("BCD", 1):
        like(page, item)
        expect(toast(page)).to_contain_text(f"Liked: {item}")
        settle(page)
        assert names(page, "Marks").count() == count == 4 - names(page, "Recommended").count()


def test_the_page_lives_through_a_database_outage(page, zed, postgres, proxy):
    postgres.stop(crash=True)
    try:
        like(page, "B")
        expect(toast(page)).to_contain_text("May not be saved: B. The store cannot be used")
        expect(page.locator(".badge")).to_have_count(0)
        page.reload()
        expect(page.get_by_role("heading", level=1)).to_contain_text("The store cannot be used")
    finally:
        postgres.start()
    button(page, "Try again").click()
    like(page, "C")
    expect(names(page, "Marks")).to_have_text(["C"])
    expect(page.locator(".badge")).to_have_count(1)


@pytest.mark.parametrize("status", [502, 401, 200])
def test_a_proxys_own_page_is_not_taken_for_an_answer(page, zed, proxy, status):
    proxy.error_status = status
    like(page, "B")
    expect(toast(page)).to_contain_text(f"answered in its place, with status {status}")
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(f"with status {status}")
    proxy.error_status = 0
    button(page, "Try again").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Overview")


def test_a_hung_service_gives_a_waiting_state_and_then_the_truth(page, zed, proxy, api):
    proxy.flowing.clear()
    try:
        like(page, "B")
        expect(toast(page)).to_contain_text("Saving…")
        page.clock.fast_forward(16_000)
        expect(toast(page)).to_contain_text("May not be saved: B. The service gave no answer in 15")
        expect(page.locator(".badge")).to_have_count(0)
    finally:
        proxy.flowing.set()
    wait_until(lambda: ids(api.get("marks", params={"user": zed})) == ["B"], 20)


def test_another_sites_page_records_as_a_guest_even_as_it_closes(browser, proxy, api):
    arrive = "url => fetch(`${url}/v1/guests`, {method: 'POST'}).then(reply => reply.json())"
    send_on_leaving = """([url, token]) => addEventListener("pagehide", () =>
        fetch(`${url}/v1/me/events`, {method: "POST", keepalive: true,
          headers: {authorization: `Bearer ${token}`}, body: '[{"item": "A", "type": "view"}]'}))"""
    attempt = """([url, token]) => fetch(url, {headers: {authorization: `Bearer ${token}`}})
        .then(reply => reply.status, () => "blocked")"""
    with browser.new_context() as context:
        shop = context.new_page()
        shop.goto(proxy.origin)
        guest = shop.evaluate(arrive, proxy.upstream)
        own_marks, token = f"{proxy.upstream}/v1/me/marks", sign_token("ada", secret=SECRET)
        assert shop.evaluate(attempt, [own_marks, token]) == 200
        assert shop.evaluate(attempt, [own_marks, "expired"]) == 401
        assert shop.evaluate(attempt, [f"{proxy.upstream}/v1/popular", KEY]) == "blocked"
        shop.evaluate(send_on_leaving, [proxy.upstream, guest["token"]])
        shop.goto(proxy.origin.replace("127.0.0.1", "localhost"))
        wait_until(lambda: results(api.get("events", params={"user": guest["user"]})), 20)
        assert shop.evaluate(attempt, [own_marks, token]) == "blocked"
