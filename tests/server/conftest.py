import pytest

import alsoliked
from alsoliked.server import create_app
from alsoliked.server.access import API_KEY, READ_KEY, WRITE_KEY
from alsoliked.server.tokens import TOKEN_SECRET
from tests.server import bookshop
from tests.server.browser import browser, page  # noqa: F401
from tests.server.clients import client_of, ready
from tests.servers import postgres, postgres_url  # noqa: F401


@pytest.fixture(scope="package", autouse=True)
def no_keys_from_outside():
    with pytest.MonkeyPatch.context() as patch:
        for variable in (API_KEY, READ_KEY, WRITE_KEY, TOKEN_SECRET):
            patch.delenv(variable, raising=False)
        yield


@pytest.fixture(scope="package")
def book_files(tmp_path_factory):
    return bookshop.write(tmp_path_factory.mktemp("books"), readers=200)


@pytest.fixture(scope="package")
def books(book_files):
    events, catalog = book_files
    return alsoliked.fit(events, catalog=catalog)


@pytest.fixture(scope="package")
def book_client(books):
    return ready(client_of(create_app(books)))


@pytest.fixture(scope="package")
def shop(examples):
    model = alsoliked.ItemKNN(measure="jaccard", shrink=0)
    return alsoliked.fit(examples / "shop.csv", model=model)


@pytest.fixture(scope="package")
def shop_client(shop):
    return ready(client_of(create_app(shop)))
