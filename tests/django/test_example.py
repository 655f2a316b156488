"""The example site and the manual's own code, run as a user would."""

import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.django.example import ROOT, copy_of_site, gunicorn, python

# The parent answers first, so that workers inherit a store in use and a loaded engine.
PRELOADED = """
import os
from django.db import connections
from config.wsgi import application as site
from alsoliked.django import top
from library.models import Book

top(Book)
connections.close_all()

def application(environ, start):
    worker = "Worker", str(os.getpid())
    return site(environ, lambda status, headers: start(status, [*headers, worker]))
"""


@pytest.fixture
def site(tmp_path):
    return copy_of_site(tmp_path)


def test_manage_py_test(site):
    assert re.search(r"Ran 4 tests.*\n\nOK", python(site, "manage.py", "test"))
    assert not (site / "db.sqlite3").exists()


def test_workers_forked_from_a_preloaded_site_share_every_write(site, database):
    if "postgres" in database["ENGINE"]:
        with (site / "config" / "settings.py").open("a") as settings:
            settings.write(f"DATABASES = { {'default': {**database, 'CONN_MAX_AGE': 60}} }\n")
    (site / "preloaded.py").write_text(PRELOADED)
    python(site, "manage.py", "migrate")
    python(site, "manage.py", "seed")
    workers = set()

    def likes_of_dune(client):
        page = client.get("/books/1/").raise_for_status()
        workers.add(page.headers["Worker"])
        return int(re.search(r"(\d+) likes", page.text)[1])

    def visit(number):
        with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:

            def post(path, **form):
                form["csrfmiddlewaretoken"] = client.cookies["csrftoken"]
                assert client.post(path, data=form).status_code == 302

            likes_of_dune(client)
            post("/books/1/", action="like")
            if number == 0:
                post("/login/", username="newcomer", password="example")
            assert "Because of Dune" in client.get("/").text
            return client.get("/for-you.json").json()["books"][0]

    with (
        gunicorn(site, "--preload", "--workers=3", "preloaded") as address,
        httpx.Client(base_url=address, timeout=120, trust_env=False) as client,
    ):
        before = likes_of_dune(client)
        with ThreadPoolExecutor(6) as pool:
            firsts = list(pool.map(visit, range(18)))
            after = set(pool.map(likes_of_dune, [client] * 12))
    assert after == {before + 18}
    assert {first["why"] for first in firsts} == {"Because of Dune"}
    assert len(workers) > 1


def test_the_manuals_flask_app(tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "django.md").read_text(), re.S)
    (app,) = (block for block in blocks if "Flask" in block)
    visit = """
client = app.test_client()
for pair in ("1/likes/dune", "2/likes/dune", "2/likes/emma"):
    assert client.put(f"/users/{pair}").status_code == 204
print([row["id"] for row in client.get("/users/1/recommended").json])
"""
    assert python(tmp_path, "-c", app + visit) == "['emma']\n"
