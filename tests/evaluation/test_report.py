import os
import shutil

import pytest

import alsoliked
from tests.evaluation.samples import tastes


@pytest.fixture(scope="module")
def page():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program).new_page()


def test_the_report_stands_alone_in_a_browser(page, tmp_path):
    path, requests = tmp_path / "report.html", []
    rows = [{**row, "rating": 2 + n % 4} for n, row in enumerate(tastes(each=12))]
    found = alsoliked.evaluate(rows, report=path)
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 380, "height": 700})
    page.goto(path.as_uri())
    assert requests == [path.as_uri()]
    assert page.inner_text("h1") == "Better than popular"
    assert found.verdict in page.inner_text("header")
    assert f"{found['rmse'].value:.4f}" in page.inner_text("tr:has-text('RMSE')")
    assert [plot.bounding_box()["height"] > 150 for plot in page.locator("svg").all()] == [True] * 4
    assert page.evaluate("document.documentElement.scrollWidth") == 380


def test_one_person_and_one_item_still_make_a_page(page, examples, tmp_path):
    def measure(overlap):
        return overlap

    path = tmp_path / "report.html"
    measure.__qualname__ = "<i>mine</i>"
    test = [("ada", "Dune")]
    alsoliked.evaluate(examples / "shop.csv", test=test, n=1, measure=measure, report=path)
    page.goto(path.as_uri())
    assert page.inner_text("h1") == "Too few people to tell"
    assert "<i>mine</i>" in page.inner_text("code")
