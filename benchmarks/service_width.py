"""Every route of the service, on SQLite stores of two sizes ten times apart. It looks for cliffs.

The floor is an empty route plus the same call in Python, on a copy of the store. A route that has
no such call stands beside the empty route alone.

Run as: python -m benchmarks.service_width [--scale 0.3] [--only search overview]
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
from benchmarks import two_sizes
from benchmarks.two_sizes import BLOCKBUSTER, CALLS, COLLECTOR
from tests.server.running import serving

USER, ITEM = "{user}", "{item}"
"""In a job's fields, these stand for the person and the item of each call."""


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
        },
        "similar-items": {
            "": of_item,
            "blockbuster": {"items": [BLOCKBUSTER]},
            "explained": {**of_item, "explain": True},
            "by basket": {**of_item, "by": "basket"},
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


def writes():
    view, like = {"user": USER, "item": ITEM, "type": "view"}, {"user": USER, "mark": "like"}
    yield "", "POST /v1/events", [{**view, "id": USER}], whole("record_many")
    yield "100", "POST /v1/events", [view] * 100, whole("record_many")
    yield "by id", "DELETE /v1/events", {"id": USER}, named("undo")
    yield "of a pair", "DELETE /v1/events", view, named("remove")
    yield "blockbuster", "PUT /v1/marks", {**like, "item": BLOCKBUSTER}, named("mark")
    yield "after a write", "GET /v1/recommend", {"user": USER}, named("recommend")
    yield "blockbuster", "DELETE /v1/marks", {**like, "item": BLOCKBUSTER}, named("unmark")
    yield "", "POST /v1/items", [{"item": ITEM, "title": USER}], whole("set_items")
    yield "", "DELETE /v1/items", {"item": ITEM}, named("delete_item")
    yield "", "POST /v1/merge", {"guest": USER, "account": f"{USER}-2"}, named("merge")
    yield "", "DELETE /v1/users", {"user": f"{USER}-2"}, lambda s, f: s.forget(f["user"])
    yield "", "POST /v1/refresh", {"full": True}, named("refresh")


def request(route, fields):
    """The method, URL and body, made before the clock starts."""
    method, path = route.split()
    if method in ("POST", "PUT"):
        return method, path, json.dumps(fields).encode()
    return method, f"{path}?{urlencode(fields, doseq=True)}", None


def send(connection, method, url, body=None):
    connection.request(method, url, body)
    response = connection.getresponse()
    content = response.read()
    if response.status != 200:
        raise SystemExit(f"{method} {url} gave {response.status}: {content.decode()}")
    return content


def time_job(connection, store, job, pairs):
    _, route, template, same = job
    text = json.dumps(template)
    filled = [json.loads(text.replace(USER, user).replace(ITEM, item)) for user, item in pairs]
    return two_sizes.beside(
        lambda made, _: send(connection, *made),
        lambda _, fields: (send(connection, "GET", "/health/live"), same(store, fields)),
        [
            (request(route, fields), fields)
            for fields in filled[: 1 if "refresh" in route else CALLS]
        ],
    )


def check_coverage(connection, jobs):
    paths = json.loads(send(connection, "GET", "/openapi.json"))["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    if missed := routes - {job[1] for job in jobs}:
        raise SystemExit(f"No job times {', '.join(sorted(missed))}. Add one.")


def survey(size, folder, only):
    frame, catalog = two_sizes.mixed_shop(*size)
    with alsoliked.connect(served := Path(folder, "served.db")) as store:
        store.import_events(frame, catalog=catalog)
    jobs = [*reads(catalog.filter(category="c7")["item"].to_list()), *writes()]
    names = [", ".join(filter(None, (route, variant))) for variant, route, *_ in jobs]
    copy, pairs = shutil.copy(served, Path(folder, "copy.db")), two_sizes.pairs(frame)
    with (
        serving(served) as running,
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
    for size in two_sizes.sizes(arguments.scale):
        print("Up to {:,} users and {:,} items; {:,} events".format(*size), flush=True)
        with tempfile.TemporaryDirectory() as folder:
            timings.append(survey(size, folder, arguments.only))
    two_sizes.show(*timings)


if __name__ == "__main__":
    main()
