"""Follow the Dockerfile's steps with no container engine, and time the service's start.

    sudo python .ci/check_container.py

The image's folders are made under a temporary one, with the system's own python3 as the base.
The service then runs as the image's user, who can write to neither the install nor a home: first
with the image's command, and then with the compose file's, over PostgreSQL.
"""

import json
import os
import platform
import re
import secrets
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))
from tests.servers import PASSWORD, free_port, running_postgres  # noqa: E402

STAGE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
KEY = secrets.token_hex(24)
MOST_SECONDS = 3


class Image:
    def __init__(self, root):
        self.root, self.settings = root, {}
        self.environment = {"PATH": "/usr/bin:/bin", "HOME": "/nonexistent"}
        text = (ROOT / "Dockerfile").read_text()
        text = re.sub(r"(?<=[ =\"])/(?=opt|source|data)", f"{root}/", text)
        for stage in re.split(r"^FROM ", text, flags=re.MULTILINE)[1:]:
            if re.match(rf"\S+( AS {STAGE})?\n", stage):
                for instruction, rest in re.findall(r"^([A-Z]+) (.*)", stage, re.MULTILINE):
                    self._follow(instruction, rest)

    def _follow(self, instruction, rest):
        if instruction == "ENV":
            name, value = shlex.split(rest)[0].split("=")
            self.environment[name] = value.replace("$PATH", self.environment["PATH"])
        elif instruction == "RUN":
            # The way to the package index is the host's, as it is for a real build.
            ours = {k: v for k, v in os.environ.items() if re.match("PIP_|SSL_|.*_proxy", k, re.I)}
            subprocess.run(rest, shell=True, env=ours | self.environment, check=True, umask=0o022)
        elif instruction == "COPY":
            kept = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)

            def ignored(folder, names):
                return set(names) - set(kept) if Path(folder) == ROOT else {"__pycache__"}

            shutil.copytree(ROOT, rest.split()[1], ignore=ignored)
        else:
            self.settings[instruction] = rest

    def start(self, line, environment=(), **options):
        user, group = map(int, self.settings["USER"].split(":"))
        return subprocess.Popen(
            line,
            env=self.environment | dict(environment),
            cwd=self.settings["WORKDIR"],
            user=user,
            group=group,
            extra_groups=[],
            **options,
        )

    def is_healthy(self, port):
        line = json.loads(self.settings["HEALTHCHECK"].partition("CMD")[2])
        return self.start([*line[:-1], str(port)], stderr=subprocess.DEVNULL).wait() == 0


def answer(port, path):
    with suppress(OSError):
        connection = HTTPConnection("127.0.0.1", port, timeout=60)
        connection.request("GET", path, headers={"Authorization": f"Bearer {KEY}"})
        if (response := connection.getresponse()).status == 200:
            return response.read().decode()
    return None


@contextmanager
def serving(image, command, environment, title):
    """Yields the first answer."""
    port = free_port()
    on_loopback = {"0.0.0.0": "127.0.0.1", "8000": str(port)}
    line = [*json.loads(image.settings["ENTRYPOINT"]), *(on_loopback.get(w, w) for w in command)]
    assert not image.is_healthy(port)
    started = time.monotonic()
    server = image.start(line, environment, stderr=subprocess.PIPE, text=True)
    try:
        while not (
            answer(port, "/health/ready") and (first := answer(port, "/v1/recommend?user=17"))
        ):
            assert server.poll() is None and time.monotonic() < started + 120, "No answer came."
            time.sleep(0.02)
        seconds = time.monotonic() - started
        print(f"{title}: first answer after {seconds:.1f} s")
        assert image.is_healthy(port)
        yield first
    finally:
        server.terminate()
        print(log := server.communicate(timeout=40)[1], end="")
    assert "Compiling" not in log and server.returncode == 0
    assert seconds < MOST_SECONDS


def check(image, command, environment, title):
    environment = {"ALSOLIKED_API_KEY": KEY, **environment}
    with serving(image, command, environment, f"{title}, new"):
        pass
    orders = shutil.copy(ROOT / "tests/examples/orders.csv", image.root)
    assert image.start(["alsoliked", "import", command[1], orders], environment).wait() == 0
    with serving(image, command, environment, f"{title}, with events") as first:
        assert "Biscuits" in first


def check_both(image):
    check(image, json.loads(image.settings["CMD"]), {}, "SQLite")
    command = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]["alsoliked"][
        "command"
    ]
    with running_postgres() as postgres:
        postgres.execute("CREATE DATABASE shop")
        command[1] = command[1].replace("@database/", f"@127.0.0.1:{postgres.port}/")
        check(image, command, {"PGPASSWORD": PASSWORD}, "PostgreSQL")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        check_both(Image(folder))
