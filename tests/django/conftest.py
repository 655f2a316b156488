"""Django's settings are global, so every project here runs in a process of its own."""

import json
import os
import subprocess
import sys
import textwrap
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


def command(database, arguments, settings):
    """The keyword arguments of `subprocess.Popen` for a management command in `project`."""
    settings = {"DATABASES": {"default": database}, **settings}
    return {
        "args": [sys.executable, "-m", "django", *arguments, "--settings=settings"],
        "cwd": PROJECT,
        "env": {**os.environ, **{name: json.dumps(value) for name, value in settings.items()}},
        "stdout": subprocess.PIPE,
        "text": True,
    }


@pytest.fixture
def start_site(database):
    """Starts a process of the site, and gives a function that runs code in it."""
    processes = []

    def start(**settings):
        line = command(database, ["shell", "--no-imports", "-c", "import scripts.remote"], settings)
        processes.append(process := subprocess.Popen(stdin=subprocess.PIPE, **line))

        def run(code):
            """The value of its last line; None if the process died."""
            print(json.dumps(textwrap.dedent(code)), file=process.stdin, flush=True)
            failure, value = json.loads(process.stdout.readline() or "[null, null]")
            assert failure is None, failure
            return value

        run.process = process
        return run

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def manage(database):
    """Runs a management command in `project`, and returns all that it printed."""

    def run(*arguments, status=0, **settings):
        line = command(database, arguments, settings)
        done = subprocess.run(**line, stderr=subprocess.STDOUT, timeout=300)
        assert done.returncode == status, done.stdout
        return done.stdout

    return run
