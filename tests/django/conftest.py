"""Django's settings are global, so every project here runs in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

PROJECT = Path(__file__).with_name("project")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    """An entry for DATABASES."""
    if request.param == "sqlite":
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": str(tmp_path / "site.db")}
    url = urlsplit(request.getfixturevalue("postgres_url"))
    login = {"USER": url.username, "PASSWORD": url.password, "HOST": url.hostname, "PORT": url.port}
    return {"ENGINE": "django.db.backends.postgresql", "NAME": url.path[1:], **login}


@pytest.fixture
def manage(database):
    """Runs a management command in `project`, and returns all that it printed."""

    def run(*arguments, status=0, **settings):
        settings = {"DATABASES": {"default": database}, **settings}
        done = subprocess.run(
            [sys.executable, "-m", "django", *arguments, "--settings=settings"],
            cwd=PROJECT,
            env={**os.environ, **{name: json.dumps(value) for name, value in settings.items()}},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        assert done.returncode == status, done.stdout
        return done.stdout

    return run
