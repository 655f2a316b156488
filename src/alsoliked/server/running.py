"""Running the service on Granian: one process opens the source, and its workers answer."""

import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels
from litestar import Litestar

import alsoliked
from alsoliked.errors import InputError
from alsoliked.notices import notice
from alsoliked.ranking.recommender import Recommender
from alsoliked.server.access import API_KEY, Guard, is_loopback
from alsoliked.server.app import assemble
from alsoliked.server.service import Crew

Opener = Callable[[], Recommender]

SECONDS_TO_FINISH = 30
_TO_STANDARD_ERROR = {
    "handlers": {"errors": {"class": "logging.StreamHandler"}},
    "loggers": {
        name: {"handlers": ["errors"], "propagate": False} for name in ("_granian", "alsoliked")
    },
}


def serve(open_source: Opener, host: str, port: int, workers: int) -> None:
    """Serve until a signal. Workers are new processes, so `open_source` must pickle."""
    guard = Guard()
    address, port = _place(host, port, guard)
    with tempfile.TemporaryDirectory(prefix="alsoliked-") as name:
        crew = Crew(Path(name), 1 if sys.platform == "win32" else workers)
        reopen = _shared(open_source, crew.folder)
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = name
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        threading.Thread(target=_announce, args=(crew, url), daemon=True).start()
        Granian(
            "alsoliked",
            address,
            port,
            interface=Interfaces.ASGI,
            workers=crew.size,
            websockets=False,
            respawn_failed_workers=True,
            workers_kill_timeout=SECONDS_TO_FINISH,
            log_level=LogLevels.error,
            log_dictconfig=_TO_STANDARD_ERROR,
        ).serve(target_loader=partial(_worker, reopen, guard, crew), wrap_loader=False)


def _place(host: str, port: int, guard: Guard) -> tuple[str, int]:
    """The address and port to listen on, checked before any time is spent on the source."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise InputError(f'"{host}" is not an address. Try --host 127.0.0.1.') from None
    family, _, _, _, (address, *_) = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    if not (guard.has_keys or is_loopback(str(address))):
        raise InputError(
            f"Others can reach {host}, so it needs a key. Set {API_KEY} to a long random text, "
            "or leave out --host."
        )
    # Granian's workers share their port, and would share it with another service unawares.
    try:
        with socket.create_server((address, port), family=family) as probe:
            return str(address), probe.getsockname()[1]
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise InputError(f"Cannot listen on {host}, port {port}: {reason}.") from None


def _shared(open_source: Opener, folder: Path) -> Opener:
    """How a worker opens the source. A data file is fitted once, and its pages are shared."""
    path = folder / "served.model"
    open_source().save(path)
    return partial(alsoliked.load, path)


def _announce(crew: Crew, url: str) -> None:
    while not crew.is_warm():
        time.sleep(0.02)
    notice(f"Ready at {url} (Ctrl-C stops it).")


def _worker(reopen: Opener, guard: Guard, crew: Crew) -> Litestar:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    return assemble(reopen(), guard, crew)


def _stop_with_parent() -> None:
    """A worker must not go on holding the port after its parent is killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
