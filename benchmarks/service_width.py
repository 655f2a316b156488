"""Every route of the service, on SQLite stores of two sizes ten times apart. It looks for cliffs.

The floor is an empty route plus the same call in Python, on a copy of the store. A route that has
no such call stands beside the empty route alone.

Run as: python -m benchmarks.service_width [--shape grocer] [--scale 0.3] [--only search overview]
"""

import json
import logging
import shutil
import tempfile
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import alsoliked
from alsoliked.server import sign_token
from benchmarks import two_sizes
from benchmarks.two_sizes import BLOCKBUSTER, CALLS, CHEAP, COLLECTOR, RULES, VARIANTS
from tests.server.running import serving

USER, ITEM = "{user}", "{item}"
"""In a job's fields, these stand for the person and the item of each call."""
KEY, SECRET = "k" * 32, "s" * 32
NO_LIMITS = "--visitor-rate", 10**6, "--guest-rate", 10**6


def named(method):
    """The store's method, where it takes the route's fields as they are."""
    return lambda store, fields: getattr(store, method)(**fields)


def whole(method):
    return lambda store, rows: getattr(store, method)(rows)


def nothing(store, fields):
    pass


def reads(one_percent):
    """The name of each job, its route, its fields, and the same call in Python."""
    mine, of_item, pair = {"user": USER}, {"items": [ITEM]}, {"user": USER, "item": ITEM}
    usual = {"explained": {**mine, "explain": True}, "collector": {"user": COLLECTOR}}
    lists = {
        "recommend": {
            "": mine,
            "explained": {**mine, "explain": True},
            "1% category": {**mine, "category": "c7"},
            "per group": {**mine, "max_per_group": 1},
            "page 50": {**mine, "offset": 500},
            "exclude": {**mine, "exclude": [ITEM]},
            "cart": {"items": [ITEM, BLOCKBUSTER]},
            "stranger": {"user": "stranger"},
            "collector": {"user": COLLECTOR},
            "fields": {**mine, "fields": ["price", "brand"]},
            "diversity": {**mine, "diversity": 0.3},
            "1% where": {**mine, "where": "price < 1"},
            "new where": {**mine, "where": f"price < 30 and id != '{ITEM}'"},
        },
        "up-next": {"": mine, "visit": {"items": [BLOCKBUSTER, ITEM]}, **usual},
        "buy-again": {"": mine, **usual},
        "trending": {"": {}, "1% where": {"where": "price < 1"}},
        "similar-items": {
            "": of_item,
            "blockbuster": {"items": [BLOCKBUSTER]},
            "explained": {**of_item, "explain": True},
            "by basket": {**of_item, "by": "basket"},
            "by content": {**of_item, "by": "content"},
            "for a user": {**of_item, **mine},
        },
        "similar-users": {"": mine, "explained": {**mine, "explain": True}},
        "popular": {"": {}, "7 days": {"days": 7}, "1% category": {"category": "c7"}},
        "top-rated": {"": {}},
    }
    for path, variants in lists.items():
        same = named(path.replace("-", "_"))
        for variant, fields in variants.items():
            yield variant, f"GET /v1/{path}", fields, same
        only = [COLLECTOR] if path == "similar-users" else one_percent
        yield "only a few", f"POST /v1/{path}", {**variants[""], "only": only}, same
    yield "where", "POST /v1/recommend", {**mine, **CHEAP}, named("recommend")
    yield (
        "country",
        "POST /v1/recommend",
        {"user_fields": {"country": "land 3"}},
        named("recommend"),
    )
    for method in ("GET", "POST"):
        yield "100", f"{method} /v1/rank", {**mine, "items": one_percent[:100]}, named("rank")
        yield "", f"{method} /v1/audience", {"item": ITEM}, named("audience")
        newest = {**mine, "n": 10, "types": ["like", "view"]}
        yield "by type", f"{method} /v1/history", newest, named("history")
    yield "1,000", "GET /v1/audience", {"item": BLOCKBUSTER, "n": 1000}, named("audience")
    yield "", "GET /v1/users", mine, named("user_fields")
    yield "", "GET /v1/predict", pair, named("predict")
    for variant, who in {"": mine, "collector": {"user": COLLECTOR}}.items():
        yield variant, "GET /v1/history", who, named("history")
        yield variant, "GET /v1/events", {**who, "n": 10}, named("events_of")
        yield variant, "GET /v1/marks", {**who, "mark": "like"}, named("marked")
    yield "", "GET /v1/items", {"item": ITEM}, named("item")
    yield "", "GET /v1/status", {}, named("status")
    for kind, one in (("items", ITEM), ("users", USER)):
        for variant, text in {"blank": "", "one": one, "all": "SHOP", "none": "zebra"}.items():
            yield variant, f"GET /v1/search/{kind}", {"q": text}, nothing
    for path in ["v1/categories", "v1/overview", "health/ready", "metrics", "openapi.json"]:
        yield "", f"GET /{path}", {}, nothing
    yield "", "GET /", {}, nothing


def shelves():
    mine, page = {"user": USER}, {"names": ["similar", "recent", "ruled"], "items": [ITEM]}
    for name in ("home", "split", "ruled", "recent"):
        yield name, "GET /v1/shelf", {"name": name, **mine}, named("shelf")
    yield "for no one", "POST /v1/shelf", {"name": "ruled"}, named("shelf")
    for method in ("GET", "POST"):
        yield "three", f"{method} /v1/shelves", {**page, **mine}, named("shelves")
    yield "", "GET /v1/shelf-settings", {}, named("shelf_settings")
    yield "", "POST /v1/shelf-preview", {"settings": RULES, **mine}, preview
    yield "", "GET /v1/report", {"shelf": "split"}, named("report")
    yield "", "POST /v1/guests", {}, nothing
    yield "three", "POST /v1/me/shelves", {**page, **mine}, named("shelves")
    yield "", "GET /v1/me/marks", {**mine, "mark": "like"}, named("marked")


def preview(store, fields):
    store.shelf(alsoliked.Shelf.of(fields["settings"]), fields["user"], explain=True)


def set_shelf(store, fields):
    store.set_shelf(fields["name"], **fields["settings"])


def settings():
    """Each call has a shelf of its own."""
    own = "s{number}"
    yield "", "PUT /v1/shelf-settings", {"name": own, "settings": RULES}, set_shelf
    yield "", "POST /v1/experiment", {"shelf": own, "variants": VARIANTS}, named("experiment")
    yield "", "POST /v1/stop-experiment", {"shelf": own}, named("stop_experiment")
    yield "", "DELETE /v1/shelf-settings", {"name": own}, named("delete_shelf")
    yield "", "PUT /v1/report-settings", {"keep_days": 100}, named("configure_reports")


def writes():
    view, like = {"user": USER, "item": ITEM, "type": "view"}, {"user": USER, "mark": "like"}
    yield "", "POST /v1/events", [{**view, "id": USER}], whole("record_many")
    yield "100", "POST /v1/events", [view] * 100, whole("record_many")
    yield "by id", "DELETE /v1/events", {"id": USER}, named("undo")
    yield "of a pair", "DELETE /v1/events", view, named("remove")
    yield "blockbuster", "PUT /v1/marks", {**like, "item": BLOCKBUSTER}, named("mark")
    yield "after a write", "GET /v1/recommend", {"user": USER}, named("recommend")
    yield "blockbuster", "DELETE /v1/marks", {**like, "item": BLOCKBUSTER}, named("unmark")
    yield "", "POST /v1/me/events", [view], whole("record_many")
    yield "", "PUT /v1/me/marks", {**like, "item": BLOCKBUSTER}, named("mark")
    yield "", "DELETE /v1/me/marks", {**like, "item": BLOCKBUSTER}, named("unmark")
    for question in ("up-next", "buy-again"):
        same = named(question.replace("-", "_"))
        yield "after a write", f"GET /v1/{question}", {"user": USER}, same
    yield "", "POST /v1/users", {"user": USER, "fields": {"country": "land 1"}}, named("set_user")
    yield "", "POST /v1/items", [{"item": ITEM, "title": USER}], whole("set_items")
    yield "", "DELETE /v1/items", {"item": ITEM}, named("delete_item")
    yield "", "POST /v1/merge", {"guest": USER, "account": f"{USER}-2"}, named("merge")
    yield "", "DELETE /v1/users", {"user": f"{USER}-2"}, lambda s, f: s.forget(f["user"])
    yield "", "POST /v1/refresh", {"full": True}, named("refresh")


def request(route, fields):
    """The method, URL, body and key or token, made before the clock starts."""
    (method, path), key = route.split(), KEY
    if path.startswith("/v1/me/"):
        rows = [dict(row) for row in (fields if isinstance(fields, list) else [fields])]
        (key,) = [sign_token(row.pop("user"), secret=SECRET) for row in rows]
        fields = rows if isinstance(fields, list) else rows[0]
    if method in ("POST", "PUT"):
        return method, path, json.dumps(fields).encode(), key
    return method, f"{path}?{urlencode(fields, doseq=True)}", None, key


def send(connection, method, url, body=None, key=KEY):
    connection.request(method, url, body, {"authorization": f"Bearer {key}"})
    response = connection.getresponse()
    content = response.read()
    if response.status != 200:
        raise SystemExit(f"{method} {url} gave {response.status}: {content.decode()}")
    return content


def time_job(connection, store, job, pairs):
    _, route, template, same = job
    text = json.dumps(template)
    filled = [
        json.loads(text.replace(USER, user).replace(ITEM, item).replace("{number}", str(number)))
        for number, (user, item) in enumerate(pairs)
    ]
    return two_sizes.beside(
        lambda made, _: send(connection, *made),
        lambda _, fields: (send(connection, "GET", "/health/live"), same(store, fields)),
        [
            (request(route, fields), fields)
            for fields in filled[: 1 if "refresh" in route else 5 if "{n" in text else CALLS]
        ],
    )


def check_coverage(connection, jobs):
    paths = json.loads(send(connection, "GET", "/openapi.json"))["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    if missed := routes - {job[1] for job in jobs}:
        raise SystemExit(f"No job times {', '.join(sorted(missed))}. Add one.")


def survey(shop, folder, only):
    frame, catalog, _ = shop
    with alsoliked.connect(served := Path(folder, "served.db")) as store:
        two_sizes.stock(store, *shop)
    one_percent = catalog.filter(category="c7")["item"].to_list()
    jobs = [*reads(one_percent), *shelves(), *settings(), *writes()]
    names = [", ".join(filter(None, (route, variant))) for variant, route, *_ in jobs]
    copy, pairs = shutil.copy(served, Path(folder, "copy.db")), two_sizes.pairs(frame)
    with (
        serving(
            served, *NO_LIMITS, ALSOLIKED_API_KEY=KEY, ALSOLIKED_TOKEN_SECRET=SECRET
        ) as running,
        alsoliked.connect(copy, auto_refresh=False) as store,
        closing(HTTPConnection(urlsplit(running.url).netloc)) as connection,
    ):
        check_coverage(connection, jobs)
        return {
            name: time_job(connection, store, job, pairs)
            for name, job in zip(names, jobs, strict=True)
            if two_sizes.is_chosen(name, only)
        }


def main():
    arguments, timings = two_sizes.options(__doc__).parse_args(), []
    logging.disable()
    for shop in two_sizes.shops(arguments):
        with tempfile.TemporaryDirectory() as folder:
            timings.append(survey(shop, folder, arguments.only))
    two_sizes.show(*timings)


if __name__ == "__main__":
    main()
