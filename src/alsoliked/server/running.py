"""Running the service on Granian: one process opens the source, and its workers answer."""

import atexit
import gc
import multiprocessing
import os
import shutil
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import cast

from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

import alsoliked
from alsoliked.errors import InputError
from alsoliked.live.store import Store
from alsoliked.notices import notice
from alsoliked.ranking.recommender import Recommender
from alsoliked.ranking.signature import is_saved_model
from alsoliked.server.access import API_KEY, Guard, is_loopback
from alsoliked.server.app import App
from alsoliked.server.service import Crew, Service

Opener = Callable[[], Recommender]

SECONDS_TO_FINISH = 30
# A read hands over the GIL several times. At Python's 5 ms, a big write would slow each of them.
SECONDS_A_THREAD_RUNS = 0.0002
# Tables come and go. These make glibc hand their memory back, where it would keep it by thread.
_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(2**20), "MALLOC_TRIM_THRESHOLD_": str(2**23)}
_TO_STANDARD_ERROR = {
    "handlers": {"errors": {"class": "logging.StreamHandler"}},
    "loggers": {
        name: {"handlers": ["errors"], "propagate": False} for name in ("_granian", "alsoliked")
    },
}


def serve(source: str, open_source: Opener, host: str, port: int, workers: int) -> None:
    """Serve until a signal. Workers are new processes, so `open_source` must pickle."""
    guard = Guard()
    address, port = _place(host, port, guard)
    with tempfile.TemporaryDirectory(prefix="alsoliked-") as name:
        crew = Crew(Path(name), 1 if sys.platform == "win32" else workers)
        model_file = _shared(source, open_source, crew.folder)
        os.environ.update({**_ALLOCATOR, **os.environ, "PROMETHEUS_MULTIPROC_DIR": name})
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        threading.Thread(target=_announce, args=(crew, url), daemon=True).start()
        worker = partial(_worker, model_file, open_source, guard, crew)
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
        ).serve(target_loader=worker, wrap_loader=False)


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


def _shared(source: str, open_source: Opener, folder: Path) -> Path | None:
    """The model whose pages the workers share; None for a store. A data file is fitted once."""
    recommender = open_source()
    if isinstance(recommender, Store):
        recommender.close()
        return None
    if is_saved_model(source):
        return Path(source)
    recommender.save(folder / "served.model")
    return folder / "served.model"


def _announce(crew: Crew, url: str) -> None:
    while not crew.is_warm():
        time.sleep(0.02)
    notice(f"Ready at {url} (Ctrl-C stops it).")


def _worker(model_file: Path | None, open_source: Opener, guard: Guard, crew: Crew) -> App:
    threading.Thread(target=_stop_with_parent, args=[crew], daemon=True).start()
    sys.setswitchinterval(SECONDS_A_THREAD_RUNS)
    if model_file is None:
        service = Service(store := cast(Store, open_source()), crew)
        atexit.register(store.close)
    else:
        service = Service(alsoliked.load(model_file), crew, model_file.stat().st_mtime)
    app = App(service, guard)
    # What start-up made lives for ever, and collecting through it would pause requests.
    gc.freeze()
    return app


def _stop_with_parent(crew: Crew) -> None:
    """A parent that is killed must leave neither its port held nor its copy of the data."""
    if parent := multiprocessing.parent_process():
        parent.join()
        shutil.rmtree(crew.folder, ignore_errors=True)
        os.kill(os.getpid(), signal.SIGTERM)
