"""Starting `alsoliked serve` as a user would, on a free loopback port."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

SECONDS_TO_START = 120


@dataclass
class Running:
    process: subprocess.Popen
    log_file: Path
    url: str = ""

    @property
    def log(self):
        return self.log_file.read_text()


def command(*arguments):
    return [sys.executable, "-m", "alsoliked", "serve", *map(str, arguments)]


def environment(**added):
    secrets = ("_KEY", "_SECRET")
    return {name: value for name, value in os.environ.items() if not name.endswith(secrets)} | added


@contextmanager
def serving(*arguments, **variables):
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(
            command(*arguments, "--port", 0), stdout=log, stderr=log, env=environment(**variables)
        )
        running = Running(process, Path(log.name))
        try:
            deadline = time.monotonic() + SECONDS_TO_START
            while not (ready := re.search(r"Ready at (\S+)", running.log)):
                assert process.poll() is None and time.monotonic() < deadline, running.log
                time.sleep(0.02)
            running.url = ready[1]
            yield running
        finally:
            process.terminate()
            process.wait(60)
