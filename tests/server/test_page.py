"""The page in a real Chromium."""

import re

import httpx
import pytest
from playwright.sync_api import expect

import alsoliked
from tests.server.browser import button, names, panel, settle, toast, unlock
from tests.server.clients import results
from tests.server.running import serving

MARKUP = '<img src=x onerror="document.title=1"><b>&amp;#?'
BIG = 9007199254740993
FILMS = 1_100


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


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    """Ratings, a long history, many like titles, and a film that nobody has seen."""
    path = tmp_path_factory.mktemp("films") / "films.model"
    named = {0: "Matrix, The (1999)", 1: "Léon (1994)", 2: "Long " * 40 + "Goodbye"}
    catalog = [{"item": n, "title": named.get(n, f"Sequel {n}")} for n in range(FILMS)]
    catalog += [{"item": "new", "title": "Goodbye Matrix"}]
    rated = [("buff", n, 5 - n % 2 / 2) for n in range(FILMS)] + [
        ("critic", 0, 4.5),
        ("critic", 1, 2),
    ]
    rated += [("fan", n, 5) for n in range(46)]
    rows = [{"user": user, "item": item, "rating": rating} for user, item, rating in rated]
    alsoliked.fit(rows, "blend", catalog=catalog).save(path)
    with serving(path) as running:
        yield running.url


def titles(site, query):
    return [row["title"] for row in results(httpx.get(f"{site}/v1/{query}"))]


def test_the_overview_plots_events_and_popularity(page, site):
    overview = httpx.get(f"{site}/v1/overview").json()
    page.goto(site)
    expect(panel(page, "Events over time").locator("rect")).to_have_count(len(overview["timeline"]))
    expect(names(page, "Most liked")).to_have_text(titles(site, "popular?n=6"))
    panel(page, "Popularity curve").get_by_role("img").first.press("ArrowRight")
    second = overview["popularity"][1]["liked_by"]
    expect(panel(page, "Popularity curve")).to_contain_text(f"Rank 2: liked by {second} people")
    axes = ["Week, in UTC", "Events", "Rank of the item, on a log scale", "People who like it"]
    expect(page.locator(".axis")).to_have_text(axes)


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
    rising, met = best["because"][:2]
    assert "trending" in rising
    expect(first).to_contain_text(re.compile(f"Because of its popularity of late.*{met['title']}"))

    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=history[0])).to_be_focused()
    item = page.url.partition("#")[2]
    expect(names(page, "Also liked")).to_have_text(titles(site, f"similar-items?{item}"))


def test_a_list_grows_and_narrows_to_a_category_that_the_address_keeps(page, site):
    page.goto(f"{site}/#user=reader-3")
    panel(page, "Recommended").get_by_role("button", name="Show more").click()
    expect(names(page, "Recommended")).to_have_count(30)
    page.get_by_label("Category").select_option("Gothic")
    gothic = titles(site, "recommend?user=reader-3&category=Gothic")
    expect(names(page, "Recommended")).to_have_text(gothic)
    names(page, "Recommended").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(gothic[0])
    for step in (page.go_back, page.reload):
        step()
        expect(names(page, "Recommended")).to_have_text(gothic)
        expect(page.get_by_label("Category")).to_have_value("Gothic")


def test_a_guests_list_changes_with_each_pick(page, site):
    page.goto(f"{site}/#guest")
    expect(names(page, "Recommended")).to_have_text(titles(site, "trending"))
    expect(panel(page, "Recommended").locator(".note").first).to_have_text("Popular of late")
    page.get_by_role("combobox", name="Add an item").fill("dracula")
    page.get_by_role("option", name="Dracula").click()
    after_one = results(httpx.get(f"{site}/v1/recommend?item=book-21"))
    expect(names(page, "Recommended")).to_have_text([row["title"] for row in after_one])

    recommended = panel(page, "Recommended")
    button(recommended, f"Pick {after_one[0]['title']}").press("Enter")
    after_two = titles(site, f"recommend?item=book-21&item={after_one[0]['item']}")
    expect(names(page, "Recommended")).to_have_text(after_two)
    expect(button(recommended, f"Pick {after_two[0]}")).to_be_focused()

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
        settle(page)

    button(toast(page), "Undo").click()
    expect(names(page, "Recommended").first).to_have_text(title)
    liked = next(iter(pressed))
    unlike = panel(page, "History").get_by_role("button", name=f"Like {liked}", exact=True)
    expect(unlike).to_have_attribute("aria-pressed", "true")
    settle(page)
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
    page.get_by_role("link", name="API").click()
    page.get_by_text("GET /v1/recommend").click()
    check()


def test_a_key_is_asked_for_and_the_read_key_sees_no_history(page, locked_site):
    page.goto(f"{locked_site}/#user=bo")
    unlock(page, "wrong")
    expect(page.get_by_role("alert")).to_have_text("That API key is not right.")
    unlock(page, "read")
    expect(names(page, "Recommended")).to_have_text(["3"])
    expect(panel(page, "History")).to_have_count(0)
    expect(page.get_by_role("button", name="Like")).to_have_count(0)
    expect(page.locator("main")).not_to_contain_text(re.compile("Because|Shares"))
    button(page, "Change key").click()
    unlock(page, "full")
    expect(names(page, "History")).to_have_count(2)


def test_an_unknown_item_says_so(page, site):
    page.goto(f"{site}/#item=Zinc")
    expect(page.get_by_role("heading", level=1)).to_have_text('Unknown item "Zinc".')


def test_a_double_click_changes_one_item(page, site):
    def click_twice(target):
        """Slowly enough for another row to have taken the first one's place."""
        target.click()
        settle(page)
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        settle(page)

    page.goto(f"{site}/#guest&pick=book-1")
    click_twice(panel(page, "Recommended").get_by_role("button", name="Pick").first)
    assert names(page, "Your picks").count() == 2
    page.goto(f"{site}/#user=hasty")
    click_twice(panel(page, "Recommended").locator(".like").first)
    assert len(titles(site, "marks?user=hasty")) == 1


def test_an_unknown_pick_in_the_address_is_named(page, site):
    page.goto(f"{site}/#guest&pick=book-21&pick=Zinc")
    expect(names(page, "Your picks")).to_have_text(["Dracula", "Zinc"])
    expect(panel(page, "Your picks").locator("li").last).to_contain_text("No item has this id")
    expect(names(page, "Recommended")).to_have_text(titles(site, "recommend?item=book-21"))


def test_marks_are_listed_and_undone_each_alone_even_from_a_stale_page(page, site):
    def marks():
        return [row["mark"] for row in results(httpx.get(f"{site}/v1/marks?user=stale"))]

    def elsewhere(mark):
        httpx.put(f"{site}/v1/marks", json={"user": "stale", "item": first["item"], "mark": mark})

    def press(within, name, said):
        button(within, name).click()
        expect(toast(page)).to_contain_text(said)
        settle(page)

    (first,) = results(httpx.get(f"{site}/v1/popular?n=1"))
    page.goto(f"{site}/#user=stale")
    expect(names(page, "Recommended").first).to_have_text(first["title"])
    elsewhere("like")
    elsewhere("bookmark")
    press(page, f"Dislike {first['title']}", "Disliked")
    press(toast(page), "Undo", "Undone")
    assert marks() == ["like", "bookmark"]

    press(page, f"Dislike {first['title']}", "Disliked")
    elsewhere("like")
    elsewhere("hide")
    press(toast(page), "Undo", "Changed elsewhere")
    assert marks() == ["like", "hide", "bookmark"]

    page.reload()
    expect(panel(page, "Marks").locator(".note")).to_have_text(["Liked", "Hidden", "Bookmarked"])
    press(page, f"Undo hide of {first['title']}", "No longer hidden")
    assert marks() == ["like", "bookmark"]


def test_the_reference_shows_every_route_with_an_example(page, locked_site):
    paths = httpx.get(f"{locked_site}/openapi.json").json()["paths"]
    page.goto(f"{locked_site}/#api")
    expect(page.locator("details pre")).to_have_count(sum(map(len, paths.values())))
    page.get_by_text("GET /v1/recommend").click()
    opened = page.locator("details[open]")
    expect(opened).to_contain_text(f"curl '{locked_site}/v1/recommend?user=ada'")
    expect(opened).to_contain_text("results[].score")


def test_search_finds_titles_as_typed_and_says_when_nothing_matches(page, films):
    page.goto(films)
    box, title = page.get_by_role("combobox"), page.get_by_role("heading", level=1)
    for typed, found in {"The Matrix": "Matrix, The (1999)", "leon": "Léon (1994)"}.items():
        box.fill(typed)
        box.press("Enter")
        expect(title).to_have_text(found)
    box = page.get_by_role("search").get_by_role("combobox")
    box.fill("nobody")
    box.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("Nothing matches “nobody”.")
    expect(title).to_have_text(found)
    page.get_by_role("option", name="Open as a stranger").click()
    expect(page.locator(".summary")).to_contain_text("Nobody has this id")


def test_the_rest_of_every_list_can_be_reached(page, films):
    page.goto(f"{films}/#user=buff")
    history = panel(page, "History")
    expect(names(page, "History")).to_have_count(12)
    while names(page, "History").count() < FILMS:
        history.locator(".more").dispatch_event("click")
        settle(page)
    expect(history.locator(".more")).to_have_count(0)
    assert len(set(names(page, "History").all_text_contents())) == FILMS

    page.goto(f"{films}/#user=fan")
    buff = panel(page, "Nearest people").locator("li").first
    button(buff, "45 more").click()
    expect(buff.locator(".note a")).to_have_count(46)

    page.get_by_role("combobox").fill("long")
    assert (
        page.get_by_role("option")
        .first.locator("bdi")
        .evaluate(
            "node => node.scrollWidth <= node.clientWidth && node.textContent.endsWith('Goodbye')"
        )
    )
    page.get_by_role("combobox").fill("sequel")
    page.get_by_role("option", name="Show more matches").click()
    expect(page.get_by_role("option", name="Item")).to_have_count(26)


def test_a_history_shows_stars_and_tab_reaches_the_reasons(page, films):
    page.goto(f"{films}/#user=critic")
    expect(panel(page, "History").locator(".figure")).to_have_text(["★ 4.5", "★ 2"])
    names(page, "Recommended").first.press("Tab")
    expect(panel(page, "Recommended").locator(".note a").first).to_be_focused()


def test_matches_by_words_alone_are_called_so(page, films):
    page.goto(f"{films}/#item=new")
    expect(names(page, "Described alike")).to_have_count(2)
    expect(panel(page, "Also liked")).to_have_count(0)
    names(page, "Described alike").get_by_text("Matrix, The").click()
    expect(names(page, "Also liked")).to_have_count(10)
