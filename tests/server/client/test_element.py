"""<also-liked> in Chromium, on a page of another origin than the service's."""

import subprocess
import sys

import httpx
import pytest
from playwright.sync_api import expect

from alsoliked.server import verify_token
from tests.server.client.conftest import EXAMPLE, ODD
from tests.server.client.shop import SECRET, events_of, token_for
from tests.server.clients import wait_until
from tests.server.running import environment
from tests.servers import free_port

HOME = '<also-liked shelf="home" currency="EUR"></also-liked>'


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page, thrown = context.new_page(), []
        page.on("pageerror", lambda error: thrown.append(error))
        page.on("dialog", lambda dialog: (thrown.append(dialog), dialog.dismiss()))
        yield page
    assert not thrown


@pytest.fixture
def visit(page, site):
    def visit(body, **tags):
        """Counts the elements that have finished loading, in `loads`."""
        site.own_page = "".join(
            [
                '<!doctype html><html lang="de"><meta charset="utf-8">',
                *(
                    f'<meta name="alsoliked-{name.replace("_", "-")}" content="{content}">'
                    for name, content in tags.items()
                ),
                '<script>loads = 0; addEventListener("also-liked-load", () => loads++)</script>',
                f'<script type="module" async src="{site.upstream}/client/alsoliked.js"></script>',
                f"<main>{body}</main>",
            ]
        ).encode()
        page.goto(site.origin)

    return visit


def loaded(page, count=1):
    page.wait_for_function("count => loads >= count", arg=count)


def titles(within):
    return within.locator("[part=title]")


def kept_guest(page):
    token = page.evaluate("JSON.parse(Object.values(localStorage)[0]).token")
    return verify_token(token, secret=SECRET)


def has_no_room(page):
    return page.locator("main").bounding_box()["height"] == 0


def test_a_shelf_is_a_named_list_of_links_that_the_page_can_style(page, visit, site):
    visit(f"<style>also-liked::part(price) {{ color: rgb(1, 2, 3) }}</style>{HOME}")
    shelf = page.get_by_role("region", name="For you")
    expect(shelf.get_by_role("heading", level=2)).to_have_text("For you")
    expect(shelf.get_by_role("listitem")).to_have_count(3)
    tent = shelf.get_by_role("link", name="Two-person tent 129,00 €", exact=True)
    expect(tent).to_have_attribute("href", f"{site.origin}/tent.html")
    expect(tent.locator("img")).to_have_attribute("src", f"{site.origin}/images/tent.svg")
    expect(tent.locator("[part=price]")).to_have_css("color", "rgb(1, 2, 3)")


def test_fields_are_text_and_only_web_addresses_are_followed(page, visit, site):
    visit('<also-liked shelf="odd"></also-liked>')
    expect(page.locator("[part=card] > *")).to_have_text([ODD["title"], "<b>ask</b>"])
    expect(page.locator("a, img, b")).to_have_count(0)
    page.locator("also-liked").evaluate("shelf => shelf.setAttribute('link', '/p/{item}')")
    expect(page.get_by_role("link")).to_have_attribute("href", f"{site.origin}/p/odd%2F1%3F")


def test_a_click_is_recorded_once_though_it_leaves_the_page(page, visit, api):
    ways = {
        "tent": lambda link: link.click(),
        "tea": lambda link: link.press("Enter"),
        "pot": lambda link: (link.click(button="right"), link.click(button="middle")),
    }
    for count, (item, follow) in enumerate(ways.items(), 1):
        visit(HOME, token=token_for("clicker"))
        follow(page.locator(f"a[href$='/{item}.html']"))
        if item != "pot":
            page.wait_for_url(f"**/{item}.html")
        wait_until(lambda count=count: len(events_of(api, "clicker")) >= count, 10)
    assert events_of(api, "clicker") == [("click", item) for item in ways]


def test_a_click_and_the_purchase_after_it_are_credited_to_the_shelf(page, visit, site, api):
    visit('<also-liked shelf="counted"></also-liked>', token=token_for("buyer"))
    loaded(page)
    # The page that the link leads to must not show the shelf again.
    site.own_page = b"<!doctype html><p>Honey"
    page.get_by_role("link").click()
    wait_until(lambda: events_of(api, "buyer"), 10)
    api.post(
        "events", json=[{"user": "buyer", "item": "honey", "type": "purchase", "revenue": 6.5}]
    )
    total = api.get("report", params={"shelf": "counted"}).json()["total"]
    assert [total[name] for name in ("lists", "clicks", "purchases", "revenue")] == [1, 1, 1, 6.5]


def test_what_is_left_is_sent_when_the_tab_closes(page, visit, site, api):
    visit(HOME, token=token_for("leaver"))
    loaded(page)
    # With its timers stopped, only the closing can send them.
    page.evaluate(
        """async (url) => { const visitor = (await import(url)).pageVisitor();
            window.setTimeout = () => 1;
            for (let count = 0; count < 60; count++) visitor.record({ item: "mug" }) }""",
        f"{site.upstream}/client/alsoliked.js",
    )
    assert events_of(api, "leaver") == []
    page.close(run_before_unload=True)
    wait_until(lambda: len(events_of(api, "leaver")) == 60, 10)


def test_a_guest_is_kept_and_is_handed_to_the_site_after_logging_in(page, visit, api):
    for item in ("tent", "stove"):
        visit('<also-liked shelf="more"></also-liked>', view=item)
        loaded(page)
    guest, handed = kept_guest(page), []
    assert events_of(api, guest) == [("view", "tent"), ("view", "stove")]

    def merge(route):
        handed.append(verify_token(route.request.post_data_json["token"], secret=SECRET))
        if len(handed) > 1:
            api.post("merge", json={"guest": handed[-1], "account": "joiner"})
        route.fulfill(status=204 if len(handed) > 1 else 500)

    page.route("**/merge", merge)
    page.route("**/token", lambda route: route.fulfill(body=token_for("joiner") + "\n"))
    for _ in range(3):
        visit('<also-liked shelf="more"></also-liked>', token_url="/token", merge_url="/merge")
        loaded(page)
    assert handed == [guest, guest] and len(events_of(api, "joiner")) == 2
    assert "Two-person tent" not in titles(page).all_inner_texts()


def test_a_page_shows_no_item_twice_and_a_wrong_shelf_takes_no_other_with_it(page, visit):
    shelves = ['"mistyped"', '"more"', '"more"', '"cheap" values=\'{"top": 99}\'', '"home" items=[']
    visit("".join(f"<also-liked shelf={each}></also-liked>" for each in shelves))
    loaded(page, 5)
    assert [titles(each).count() for each in page.locator("also-liked").all()] == [0, 4, 4, 10, 0]
    assert len(set(titles(page).all_inner_texts())) == 18


def test_a_shelf_follows_its_attributes_and_takes_no_room_when_empty(page, visit):
    style = "<style>also-liked { display: block; padding: 2em }</style>"
    visit(style + """<also-liked shelf="cheap" heading="Cheap" values='{"top": 4}'></also-liked>""")
    expect(titles(page)).to_have_text(["Tomato seeds"])
    page.locator("also-liked").evaluate("""shelf => shelf.setAttribute("values", '{"top": 1}')""")
    loaded(page, 2)
    assert has_no_room(page)


@pytest.mark.parametrize("fault", ["down", "a proxy's page", "hung"])
def test_a_failing_service_leaves_no_hole(page, visit, site, fault):
    url = f"http://127.0.0.1:{free_port()}" if fault == "down" else site.origin
    if fault == "hung":
        page.route("**/v1/**", lambda route: None)
    setting = f"""<script type="module">import {{ pageVisitor }} from
        "{site.upstream}/client/alsoliked.js"; pageVisitor({{ timeout: 300 }})</script>"""
    visit(HOME + setting, url=url)
    loaded(page)
    assert has_no_room(page)


def test_events_outlast_an_outage(page, visit, site, api):
    visit(HOME, url=site.url, token=token_for("patient"))
    loaded(page)
    site.error_status = 502
    with page.expect_response("**/me/events"):
        page.get_by_role("link").first.click(button="middle")
    site.error_status = 0
    wait_until(lambda: events_of(api, "patient") == [("click", "tent")], 10)


def test_the_example_shop_starts_with_one_command_and_follows_a_visit(page):
    port, service_port = free_port(), free_port()
    command = [
        sys.executable,
        EXAMPLE / "run.py",
        f"--port={port}",
        f"--service-port={service_port}",
    ]

    def is_ready():
        assert shop.poll() is None
        try:
            return httpx.get(f"http://127.0.0.1:{service_port}/health/ready").is_success
        except httpx.TransportError:
            return False

    with subprocess.Popen(command, env=environment()) as shop:
        try:
            wait_until(is_ready)
            page.goto(f"http://localhost:{port}")
            expect(titles(page)).to_have_count(12)
            page.get_by_role("link", name="Two-person tent", exact=True).click()
            together = page.get_by_role("region", name="Bought together")
            expect(titles(together).first).to_have_text("Sleeping bag")
            page.get_by_role("button", name="Add to basket").click()
            page.get_by_role("link", name="Basket (1)").click()
            expect(titles(page).first).to_have_text("Sleeping bag")
            page.wait_for_function("image => image.naturalWidth", arg=page.query_selector("img"))
        finally:
            shop.terminate()
