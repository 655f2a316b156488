"""One real service for the client's tests. Its proxy's own page stands for the shop's site."""

import os
import shutil
from pathlib import Path

import httpx
import pytest

import alsoliked
from tests.server.client.shop import KEY, SECRET
from tests.server.clients import bearer
from tests.server.proxy import proxying
from tests.server.running import serving

EXAMPLE = Path(__file__).parents[3] / "examples" / "static_shop"
ODD = {
    "title": "<img src=x onerror=alert(1)> & co",
    "fields": {"url": " java\tscript:alert(1)", "image": "data:text/html,x", "price": "<b>ask</b>"},
}


@pytest.fixture(scope="session")
def node():
    for program in ("node", "npm", "tsc"):
        if not shutil.which(program):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not on PATH")


@pytest.fixture(scope="package")
def running_site(tmp_path_factory):
    path = tmp_path_factory.mktemp("client") / "shop.db"
    shown = {"fields": "*", "public_fields": ["price", "image", "url"]}
    with alsoliked.connect(path, "item-knn") as shop:
        shop.import_events(EXAMPLE / "orders.csv", catalog=EXAMPLE / "products.csv")
        shop.set_item("odd/1?", **ODD)
        shop.set_shelf("home", title="For you", n=3, pin=["tent", "tea", "pot"], **shown)
        shop.set_shelf("counted", n=1, pin="honey", **shown)
        shop.set_shelf("more", n=4, **shown)
        shop.set_shelf("odd", n=1, pin="odd/1?", **shown)
        shop.set_shelf("cheap", where="price < :top", **shown)
    options = ["--guest-rate", 1000, "--visitor-rate", 300]
    keys = {"ALSOLIKED_API_KEY": KEY, "ALSOLIKED_TOKEN_SECRET": SECRET}
    with (
        proxying() as proxy,
        serving(path, "--allow-origin", proxy.origin, *options, **keys) as running,
    ):
        proxy.upstream = running.url
        yield proxy


@pytest.fixture
def site(running_site):
    yield running_site
    running_site.error_status = 0
    running_site.flowing.set()


@pytest.fixture
def api(site):
    with httpx.Client(base_url=f"{site.upstream}/v1", headers=bearer(KEY), timeout=60) as client:
        yield client
