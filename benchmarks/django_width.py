"""All that the Django app offers, on sites of two sizes ten times apart. It looks for cliffs.

The floor of a read is `in_bulk` of ten rows. That of a write or a command is one ORM insert.

Run as: python -m benchmarks.django_width [sqlite|postgres|prepared] [--shape grocer] [--only top]
"""

import inspect
import io
import logging
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace

import polars as pl
from asgiref.sync import async_to_sync
from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction
from django.test import override_settings

from benchmarks import two_sizes
from benchmarks.django_lists import start_django
from benchmarks.two_sizes import CALLS, CHEAP, COLLECTOR

MARKS = {
    "like": ("liked", "likes"),
    "dislike": ("disliked", "dislikes"),
    "hide": ("hidden", "hidden"),
    "bookmark": ("bookmarked", "bookmarks"),
}
# As long as keys can be in the user table, whose column has 32 bits.
FIRST_KEY = 10**9


def keys(role):
    return pl.col(role).replace(COLLECTOR, "999999999").str.extract(r"(\d+)$").cast(int) + FIRST_KEY


def fill(frame, catalog, people):
    """Every item is a book. A tenth are out of stock, and 1% are titled "c7"."""
    from django.contrib.auth.models import User
    from library.models import Book

    from alsoliked.django import get_store

    drawn = pl.DataFrame(two_sizes.pairs(frame), ["user", "item"], orient="row")
    frame, drawn = (each.with_columns(keys("user"), keys("item")) for each in (frame, drawn))
    catalog, people = catalog.with_columns(keys("item")), people.with_columns(keys("user"))
    books = catalog.select("item", "category").rows()
    Book.objects.bulk_create(Book(pk, title, pk % 10 != 9) for pk, title in books)
    User.objects.bulk_create((User(pk, username=pk) for pk in frame["user"].unique()), 5000)
    ids = {"user": pl.format("user:{}", "user"), "item": pl.format("library.book:{}", "item")}
    # With no groups, whose rules would take every filtered list the longer way.
    catalog = catalog.select("price", "brand", item=ids["item"])
    people = people.with_columns(user=ids["user"])
    two_sizes.stock(get_store(), frame.with_columns(**ids), catalog, people)
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")
    return [(User.objects.get(pk=user), Book.objects.get(pk=book)) for user, book in drawn.rows()]


def explained(rows):
    return [row.recommendation.reason for row in rows]


def reads():
    """Each job takes a user and a book. Its name starts with that of what it calls."""
    from django.contrib.auth.models import AnonymousUser, User
    from library.models import Book

    from alsoliked import django as app
    from alsoliked.django import taste

    hit, collector = Book.objects.get(pk=FIRST_KEY), User.objects.latest("pk")
    filters = {
        "": lambda: Book,
        ", 90% pass": lambda: Book.objects.filter(in_stock=True),
        ", 1% pass": lambda: Book.objects.filter(title="c7"),
    }
    for name, among in filters.items():
        yield f"recommended{name}", lambda user, _, f=among: taste(user).recommended(f())
        yield f"similar{name}", lambda _, book, f=among: app.similar(book, f())
        yield f"top{name}", lambda *_, f=among: app.top(f())
        yield f"popular{name}", lambda *_, f=among: app.popular(f())
        yield f"likes, collector{name}", lambda *_, f=among: taste(collector).likes(f(), 10)
        yield f"trending{name}", lambda *_, f=among: app.trending(f())
        for question in ("up_next", "buy_again", "history"):
            yield f"{question}{name}", lambda user, _, f=among, q=question: of_taste(q, user, f())
        for shelf in ("home", "ruled"):
            yield f"shelf, {shelf}{name}", lambda u, _, f=among, s=shelf: taste(u).shelf(s, f())
    three, hundred = dict.fromkeys(["similar", "recent", "ruled"], Book), Book.objects.all()[:100]
    country = {"user_fields": {"country": "land 3"}}
    active = User.objects.filter(is_active=True)
    yield from {
        "likes, collector, any model": lambda *_: taste(collector).likes(n=10),
        "recommended, reasons": lambda user, _: explained(taste(user).recommended(Book)),
        "recommended, page 2": lambda user, _: taste(user).recommended(Book, offset=10),
        "recommended, page 50": lambda user, _: taste(user).recommended(Book, offset=500),
        "recommended, cart": lambda user, book: taste(user).recommended(Book, cart=[book, hit]),
        "recommended, collector": lambda *_: taste(collector).recommended(Book),
        "recommended, where": lambda user, _: taste(user).recommended(Book, **CHEAP),
        "recommended, fields": lambda user, _: taste(user).recommended(Book, fields=["price"]),
        "recommended, diversity": lambda user, _: taste(user).recommended(Book, diversity=0.3),
        "recommended, country": lambda *_: taste(AnonymousUser()).recommended(Book, **country),
        "up_next, reasons": lambda user, _: explained(taste(user).up_next(Book)),
        "ask, popular": lambda user, _: taste(user).ask("popular", Book),
        "shelf, split": lambda user, _: taste(user).shelf("split", Book),
        "shelf, ruled, reasons": lambda user, _: explained(taste(user).shelf("ruled", Book)),
        "shelves, three": lambda user, book: taste(user).shelves(three, items=[book]),
        "rank, 100": lambda user, _: taste(user).rank(hundred),
        "audience": lambda _, book: app.audience(book),
        "audience, filtered": lambda _, book: app.audience(book, active),
        "fields": lambda user, _: taste(user).fields(),
        "get_store, report": lambda *_: app.get_store().report("split"),
        "arecommended": lambda user, _: async_to_sync(taste(user).arecommended)(Book),
        "similar, blockbuster": lambda *_: app.similar(hit),
        "similar, reasons": lambda _, book: explained(app.similar(book)),
        "similar, by basket": lambda _, book: app.similar(book, by="basket"),
        "similar_users": lambda user, _: taste(user).similar_users(),
        "similar_users, filtered": lambda user, _: taste(user).similar_users(active),
        "similar_users, reasons": lambda user, _: explained(taste(user).similar_users()),
        "popular, 7 days": lambda *_: app.popular(Book, days=7),
        "rating": lambda user, book: taste(user).rating(book),
        "counts": lambda _, book: app.counts(book),
        "counts, blockbuster": lambda *_: app.counts(hit),
        "liked_by": lambda _, book: app.liked_by(book),
        "liked_by, 10 of a blockbuster": lambda *_: app.liked_by(hit, n=10),
        "liked_by, the same filtered": lambda *_: app.liked_by(hit, active, n=10),
        "disliked_by": lambda _, book: app.disliked_by(book),
        "get_store, predict": lambda user, book: app.get_store().predict(
            f"user:{user.pk}", f"library.book:{book.pk}"
        ),
    }.items()
    for done, listed in MARKS.values():
        yield f"has_{done}", partial(of_taste, f"has_{done}")
        yield listed, lambda user, _, name=listed: getattr(taste(user), name)()
        shared = f"{listed}_in_common_with"
        yield shared, lambda user, _, name=shared: getattr(taste(user), name)(collector)


def of_taste(method, user, book, *rest):
    from alsoliked.django import taste

    return getattr(taste(user), method)(book, *rest)


def writes():
    from django.contrib.auth.models import AnonymousUser, User
    from django.contrib.auth.signals import user_logged_in
    from library.models import Book

    from alsoliked.django import set_item, taste

    def click(user, _):
        page = taste(user).shelf("split", Book)
        taste(user).record(page[0], "click", recommendation=page.id)

    def reprice_and_read(user, book):
        set_item(book, fields={"price": 1.5})
        taste(user).recommended(Book, **CHEAP)

    def log_in(user, book):
        request = SimpleNamespace(META={}, COOKIES={}, user=AnonymousUser(), session={})
        taste(request).like(book)
        user_logged_in.send(User, request=request, user=user)

    def delete_and_read(user, book):
        Book.objects.filter(pk=book.pk).delete()
        taste(user).recommended(Book)

    for mark in MARKS:
        yield mark, partial(of_taste, mark)
        yield f"un{mark}", partial(of_taste, f"un{mark}")
    yield from {
        "rate": lambda user, book: taste(user).rate(book, 4),
        "unrate": partial(of_taste, "unrate"),
        "record": lambda user, book: taste(user).record(book, "view"),
        "unrecord": lambda user, book: taste(user).unrecord(book, "view"),
        "record, a shelf and its click": click,
        "set_fields": lambda user, _: taste(user).set_fields({"country": "land 1"}),
        "set_item": lambda _, book: set_item(book, fields={"price": 2.5}),
        "set_item, then where": reprice_and_read,
        "like, as a guest who then logs in": log_in,
        "delete a book, then recommended": delete_and_read,
        "forget": lambda user, _: taste(user).forget(),
        "delete a user": lambda user, _: User.objects.filter(pk=user.pk).delete(),
    }.items()


def commands():
    run = partial(call_command, stdout=io.StringIO())
    return {
        "alsoliked_refresh": lambda: run("alsoliked_refresh"),
        "alsoliked_refresh --full --sweep": lambda: run("alsoliked_refresh", "--full", "--sweep"),
        "alsoliked_report": lambda: run("alsoliked_report", "split"),
        "alsoliked_evaluate": lambda: run("alsoliked_evaluate", "--model", "item-knn"),
        "alsoliked_import, a row a user": lambda: run(
            "alsoliked_import", "auth.User_groups", "--type", "view"
        ),
    }.items()


def check_coverage(names):
    from alsoliked import django as app

    public = {name for name in dir(app.Taste) if not name.startswith("_")}
    public |= {name for name in app.__all__ if inspect.isfunction(getattr(app, name))}
    twins = {f"a{name}" for name in public}
    if missed := public - twins - {"taste", *(name.partition(",")[0] for name in names)}:
        raise SystemExit(f"No job times {', '.join(sorted(missed))}. Add one.")


def join_a_group():
    """The site has no orders, so the rows to import are those that tie users to groups."""
    from django.contrib.auth.models import Group, User

    group, row = Group.objects.create(name="readers"), User.groups.through
    users = User.objects.values_list("pk", flat=True)
    row.objects.bulk_create((row(user_id=pk, group=group) for pk in users), 5000)


def survey(shop, only):
    from library.models import Book, Movie

    from alsoliked.django import taste

    pairs, timings = fill(*shop), {}
    ten = [book.pk for _, book in pairs[:10]]
    check_coverage([name for name, _ in (*reads(), *writes())])

    def time_all(jobs, floor, arguments):
        for name, job in jobs:
            if two_sizes.is_chosen(name, only):
                timings[name] = two_sizes.beside(job, floor, arguments)

    def in_bulk(*_):
        Book.objects.in_bulk(ten)

    def insert(*_):
        Movie.objects.create(title="Floor")

    time_all(reads(), in_bulk, pairs)
    with transaction.atomic():
        for user, book in pairs:
            taste(user).like(book)
        job = "recommended, after a like", lambda user, _: taste(user).recommended(Book)
        time_all([job], in_bulk, pairs)
        transaction.set_rollback(True)
    time_all(writes(), insert, pairs[CALLS:])
    join_a_group()
    time_all(commands(), insert, [()])
    return timings


def main():
    parser = two_sizes.options(__doc__)
    parser.add_argument("database", nargs="?", choices=["sqlite", "postgres", "prepared"])
    arguments, timings = parser.parse_args(), []
    logging.disable()
    with ExitStack() as stack:
        start_django(arguments.database or "sqlite", stack)
        # No rebuild runs beside the timing.
        own = {"MODELS": [*settings.ALSOLIKED["MODELS"], "auth.Group"], "AUTO_REFRESH": False}
        stack.enter_context(override_settings(ALSOLIKED=own))
        for shop in two_sizes.shops(arguments):
            call_command("flush", interactive=False, verbosity=0)
            timings.append(survey(shop, arguments.only))
    two_sizes.show(*timings)


if __name__ == "__main__":
    main()
