from datetime import date

import pytest

import alsoliked
from tests.evaluation.samples import fashions, orders, tastes, write_csv
from tests.server.browser import browser, page  # noqa: F401

pytestmark = pytest.mark.parametrize("width", [380, 1280])


@pytest.fixture
def report(page, width, tmp_path):  # noqa: F811
    def opened(data, **options):
        path, requests = tmp_path / "report.html", []
        found = alsoliked.evaluate(data, report=path, **options)
        page.on("request", lambda request: requests.append(request.url))
        page.set_viewport_size({"width": width, "height": 700})
        page.goto(path.as_uri())
        assert requests == [path.as_uri()]
        assert page.evaluate("document.documentElement.scrollWidth") == width
        return found, page

    return opened


def test_an_owner_can_tell_what_won_by_how_much_and_on_whom(report, width, tmp_path):
    rows = [{**row, "rating": 2 + n % 4} for n, row in enumerate(tastes(each=12, timed=True))]
    found, shown = report(write_csv(tmp_path / "a <b>.csv", rows))
    assert shown.inner_text("h1").startswith("The model beats a list of")
    header = shown.inner_text("header")
    assert f"{found['ndcg'].value / found['ndcg'].baseline.value:.2f} times" in header
    assert not any(word in header.lower() for word in ("ndcg", "ease", "interval"))
    assert shown.inner_text("#data") == (
        f"Evaluated on {date.today()}, with a <b>.csv: 120 people and 60 items, "
        "from 2023-11-14 to 2024-02-22."
    )
    assert f"Judged {found.people} of 120 people" in shown.inner_text("#who")
    assert f"{120 - found.people} had nothing to find" in shown.inner_text("#who")
    own, baseline = (bar.bounding_box() for bar in shown.locator(".bars i").all())
    hit_rate = found["hit_rate"]
    ratio = hit_rate.baseline.value / hit_rate.value
    assert baseline["width"] / own["width"] == pytest.approx(ratio, abs=0.01)
    assert baseline["y"] < 650
    # Every figure is in sight, with no scrolling to the side.
    boxes = [cell.bounding_box() for cell in shown.locator("td").all()]
    assert max(box["x"] + box["width"] for box in boxes) <= width
    ratings = shown.inner_text("table:has-text('RMSE')")
    assert f"{found['rmse'].value:.4f}" in ratings
    assert "Item's mean" in ratings and "The model" not in ratings
    assert [plot.bounding_box()["height"] > 150 for plot in shown.locator("svg").all()] == [
        True
    ] * 3


def test_the_headline_names_the_question_and_its_baseline(report):
    _, shown = report(fashions(), model="ease")
    assert shown.inner_text("h1") == "The model loses to a list of what is trending"
    _, shown = report(orders(), task="bought-together", n=3)
    assert shown.inner_text("h1").startswith('"Bought together" beats')
    assert "baskets" in shown.inner_text("#wins")


def test_one_person_and_one_item_still_make_a_page(report, examples):
    def measure(overlap):
        return overlap

    measure.__qualname__ = "<i>mine</i>"
    _, shown = report(examples / "shop.csv", test=[("ada", "Dune")], n=1, measure=measure)
    assert shown.inner_text("h1") == "Too few people to tell"
    assert "<i>mine</i>" in shown.inner_text("li code")
