"""Running a copy of the example site."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]


def copy_of_site(folder):
    ignored = shutil.ignore_patterns("db.sqlite3*")
    return shutil.copytree(ROOT / "examples" / "django_site", folder / "site", ignore=ignored)


def python(site, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=site, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@contextmanager
def gunicorn(site, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        line = [sys.executable, "-m", "gunicorn", *arguments]
        line += [f"--bind=fd://{listener.fileno()}", "--timeout=120", "--graceful-timeout=2"]
        home = {**os.environ, "HOME": str(site), "XDG_RUNTIME_DIR": str(site)}
        with subprocess.Popen(line, cwd=site, env=home, pass_fds=[listener.fileno()]) as server:
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                server.terminate()
