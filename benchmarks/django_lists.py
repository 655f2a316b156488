"""A top-10 of Django model instances, beside the bare `in_bulk` query for the same ten rows.

python -m benchmarks.django_lists [sqlite|postgres|prepared] [small|large]
"""

import random
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import django
import polars as pl
from django.conf import settings
from django.core.management import call_command
from django.db import transaction

from benchmarks.datasets import DATA
from tests.servers import PASSWORD, running_postgres

TARGET = 1.4
CALLS = 300
SITE = Path(__file__).parents[1] / "examples" / "django_site"


def start_django(kind, stack):
    if kind == "sqlite":
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        database = {"ENGINE": "django.db.backends.sqlite3", "NAME": Path(folder, "site.db")}
    else:
        server = stack.enter_context(running_postgres(fsync="off"))
        database = {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres", "USER": "shop"}
        database |= {"PASSWORD": PASSWORD, "HOST": "127.0.0.1", "PORT": server.port}
        if kind == "prepared":
            database["OPTIONS"] = {"prepare_threshold": 5}
    sys.path.insert(0, str(SITE))
    settings.configure(
        DATABASES={"default": database},
        INSTALLED_APPS=[
            "django.contrib.auth",
            "django.contrib.contenttypes",
            "alsoliked.django",
            "library",
        ],
        ALSOLIKED={"MODELS": ["library.Book", "library.Movie"]},
        DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
    )
    django.setup()
    call_command("migrate", verbosity=0)


def fill(size):
    """MovieLens 1M, with every third film as a book. `small` is a corner of it."""
    from django.contrib.auth.models import User
    from library.models import Book, Movie

    from alsoliked.django import get_store

    frame = pl.read_parquet(DATA / "ml-1m" / "ratings.parquet")
    frame = frame.select(user=pl.nth(0).cast(int), item=pl.nth(1).cast(int), rating=pl.nth(2))
    if size == "small":
        frame = frame.filter(pl.col("user") <= 500, pl.col("item") <= 400)
    items = frame["item"].unique().sort().to_list()
    for model in (Book, Movie):
        own = [pk for pk in items if (pk % 3 == 0) == (model is Book)]
        model.objects.bulk_create(model(pk, f"Title {pk}", pk % 5 > 0) for pk in own)
    users = User.objects.bulk_create(User(pk, username=pk) for pk in frame["user"].unique().sort())
    kind = pl.when(pl.col("item") % 3 == 0).then(pl.lit("book")).otherwise(pl.lit("movie"))
    get_store().import_events(
        frame.with_columns(
            user=pl.format("user:{}", "user"), item=pl.format("library.{}:{}", kind, "item")
        )
    )
    assert get_store().status().small == (size == "small")
    return len(frame), users


def compare(call, arguments, model):
    """Median seconds of a call and of `in_bulk` on its rows. They take turns to go first."""
    ours, bare = [], []
    rows = [[row.pk for row in call(argument)] for argument in arguments]
    for turn, (argument, pks) in enumerate(zip(arguments, rows, strict=True)):
        turns = [(ours, call, argument), (bare, lambda pks: model.objects.in_bulk(pks), pks)]
        for times, run, given in turns[:: 1 if turn % 2 else -1] if len(pks) == 10 else ():
            started = time.perf_counter()
            run(given)
            times.append(time.perf_counter() - started)
    return statistics.median(ours), statistics.median(bare)


def measure(kind, size):
    from library.models import Movie

    from alsoliked.django import similar, taste, top

    events, users = fill(size)
    chance = random.Random(0)
    users, movies = chance.choices(users, k=CALLS), chance.choices(Movie.objects.all(), k=CALLS)

    def filtered(user):
        return taste(user).recommended(Movie.objects.filter(in_stock=True))

    def explained(user):
        movies = taste(user).recommended(Movie)
        return [movie for movie in movies if movie.recommendation.reason]

    print(f"Django {django.__version__}, {kind}, {events:,} events")
    is_met = True

    def has_just_liked(users):
        """Left uncommitted, so that no rebuild runs beside the timing."""
        transaction.set_autocommit(False)
        for user, movie in zip(users, movies, strict=True):
            taste(user).like(movie)
        return users

    for name, call, arguments, has_target in [
        ("recommended", lambda user: taste(user).recommended(Movie), users, True),
        ("similar", similar, movies, True),
        ("top", top, [Movie] * CALLS, True),
        ("recommended, filtered", filtered, users, False),
        ("recommended, reasons read", explained, users[:100], False),
        ("recommended, after a like", lambda user: taste(user).recommended(Movie), None, True),
    ]:
        ours, bare = compare(call, arguments or has_just_liked(users), Movie)
        is_missed = has_target and ours > TARGET * bare
        verdict = f" (target {TARGET}x, {'MISSED' if is_missed else 'met'})" * has_target
        times = f"{ours * 1e6:.0f} us against {bare * 1e6:.0f} us"
        print(f"  {name}: {ours / bare:.2f}x in_bulk{verdict}; {times}", flush=True)
        is_met &= not is_missed
    transaction.rollback()
    return is_met


def main(kind="sqlite", size="large"):
    with ExitStack() as stack:
        start_django(kind, stack)
        return measure(kind, size)


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
