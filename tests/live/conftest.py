import pytest

import alsoliked
from alsoliked.live.refresh import sizing


@pytest.fixture(params=["sqlite", "postgres"])
def target(request, tmp_path):
    """Where a new store may be made. Every test that uses it runs on both databases."""
    if request.param == "sqlite":
        return str(tmp_path / "shop.db")
    return request.getfixturevalue("postgres_url")


@pytest.fixture
def connect(target):
    """Each store that it opens shares nothing with the others but the database."""
    opened = []

    def open_one(*model, **options):
        opened.append(alsoliked.connect(target, *model, **options))
        return opened[-1]

    yield open_one
    for store in opened:
        store.close()


@pytest.fixture
def store(connect):
    return connect()


@pytest.fixture
def shop(connect, examples):
    """The shop whose answers are known."""
    store = connect(alsoliked.ItemKNN(measure="jaccard", shrink=0, neighbors="all"))
    store.import_events(examples / "shop.csv")
    return store


@pytest.fixture
def stale(shop, connect):
    """The same shop as a large store is between rebuilds: serving its last table."""
    return connect(auto_refresh=False)


@pytest.fixture
def never_small(monkeypatch):
    monkeypatch.setattr(sizing, "SMALL_SECONDS", -1)
