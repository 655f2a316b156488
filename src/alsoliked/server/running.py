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
from granian.constants import Interfaces, RuntimeModes
from granian.log import LogLevels

import alsoliked
from alsoliked.errors import AlsolikedError, InputError
from alsoliked.live.store import Store
from alsoliked.notices import log, notice
from alsoliked.ranking.recommender import Recommender
from alsoliked.ranking.signature import is_saved_model
from alsoliked.server.access import API_KEY, Guard, is_loopback
from alsoliked.server.app import App
from alsoliked.server.service import Service, Workers
from alsoliked.server.visitors import Visitors

Opener = Callable[[], Recommender]

SECONDS_TO_FINISH = 30
SECONDS_BETWEEN_LOOKS = 0.1
# A read hands over the GIL several times. At Python's 5 ms, a big write would slow each of them.
SECONDS_A_THREAD_RUNS = 0.0002
# At Python's 700, the objects of one batch of events would be walked several times over.
OBJECTS_BETWEEN_COLLECTIONS = 20_000
# Tables come and go. These make glibc hand their memory back, where it would keep it by thread.
_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(2**20), "MALLOC_TRIM_THRESHOLD_": str(2**23)}
_TO_STANDARD_ERROR = {
    "formatters": {
        "dated": {"format": "%(asctime)s %(message)s", "datefmt": "%Y-%m-%dT%H:%M:%S%z"}
    },
    "handlers": {
        "errors": {"class": "logging.StreamHandler"},
        "requests": {"class": "logging.StreamHandler", "formatter": "dated"},
    },
    "loggers": {
        "_granian": {"handlers": ["errors"], "propagate": False},
        "alsoliked": {"handlers": ["errors"], "propagate": False},
        "alsoliked.access": {"handlers": ["requests"], "propagate": False},
    },
}
# Files in the workers' folder.
_RATES, _RELOADED = "rates", "reloaded"


def serve(
    source: str,
    open_source: Opener,
    host: str,
    port: int,
    worker_count: int,
    visitors: Visitors,
    access_log: bool,
) -> None:
    """Serve until a signal. Workers are new processes, so `open_source` must pickle."""
    guard = Guard()
    visitors.check_beside(guard)
    address, port = _place(host, port, guard)
    with tempfile.TemporaryDirectory(prefix="alsoliked-") as name:
        workers = Workers(Path(name), 1 if sys.platform == "win32" else worker_count)
        prepare = partial(_shared, source, open_source, workers.folder)
        model_file = prepare()
        (workers.folder / _RELOADED).touch()
        os.environ.update({**_ALLOCATOR, **os.environ, "PROMETHEUS_MULTIPROC_DIR": name})
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        threading.Thread(target=_announce, args=(workers, url), daemon=True).start()
        server = Granian(
            "alsoliked",
            address,
            port,
            interface=Interfaces.ASGI,
            workers=workers.count,
            runtime_mode=RuntimeModes.st,
            websockets=False,
            respawn_failed_workers=True,
            workers_kill_timeout=SECONDS_TO_FINISH,
            log_level=LogLevels.error,
            log_dictconfig=_TO_STANDARD_ERROR,
        )
        server.on_startup(partial(_reload_on_hangup, prepare if model_file else None, workers))
        worker = partial(_worker, model_file, open_source, workers, guard, visitors, access_log)
        server.serve(target_loader=worker, wrap_loader=False)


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


def _announce(workers: Workers, url: str) -> None:
    while not workers.is_warm():
        time.sleep(0.02)
    notice(f"Ready at {url} (Ctrl-C stops it).")


def _reload_on_hangup(prepare: Callable[[], object] | None, workers: Workers) -> None:
    """Granian would replace the workers, and lose the connections that wait at the old ones."""
    asked = threading.Event()

    def reload() -> None:
        while prepare is not None and asked.wait():
            asked.clear()
            try:
                prepare()
                with (workers.folder / _RELOADED).open("a") as tally:
                    tally.write(".")
            except Exception as error:
                _not_reloaded(error)

    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda *_: asked.set())
        threading.Thread(target=reload, daemon=True).start()


def _not_reloaded(error: Exception) -> None:
    unforeseen = None if isinstance(error, AlsolikedError | OSError) else error
    log.error("The old model stays in use. %s", error, exc_info=unforeseen)


def _worker(
    model_file: Path | None,
    open_source: Opener,
    workers: Workers,
    guard: Guard,
    visitors: Visitors,
    access_log: bool,
) -> App:
    threading.Thread(target=_stop_with_parent, args=[workers], daemon=True).start()
    if hasattr(signal, "SIGHUP"):
        # It may be sent to the whole process group, and is the parent's to act on.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    sys.setswitchinterval(SECONDS_A_THREAD_RUNS)
    if model_file is None:
        service = Service(store := cast(Store, open_source()), workers)
        atexit.register(store.close)
    else:
        tally = workers.folder / _RELOADED
        reloads = tally.stat().st_size
        service = Service(alsoliked.load(model_file), workers, model_file.stat().st_mtime)
        follow = partial(_follow_reloads, service, model_file, tally, reloads)
        threading.Thread(target=follow, daemon=True).start()
    visitors.rates.share_through(workers.folder / _RATES)
    app = App(service, guard, visitors, access_log)
    # What start-up made lives for ever, and collecting through it would pause requests.
    gc.freeze()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    return app


def _follow_reloads(service: Service, model_file: Path, tally: Path, seen: int) -> None:
    while True:
        time.sleep(SECONDS_BETWEEN_LOOKS)
        try:
            if (reloads := tally.stat().st_size) != seen:
                seen = reloads
                service.swap(alsoliked.load(model_file), model_file.stat().st_mtime)
                notice("A worker has reloaded the model.")
                # Models refer to themselves, so only the collector lets go of the old one.
                gc.unfreeze()
                gc.collect()
                gc.freeze()
        except Exception as error:
            if not tally.exists():
                return
            _not_reloaded(error)


def _stop_with_parent(workers: Workers) -> None:
    """A parent that is killed must leave neither its port held nor its copy of the data."""
    if parent := multiprocessing.parent_process():
        parent.join()
        shutil.rmtree(workers.folder, ignore_errors=True)
        os.kill(os.getpid(), signal.SIGTERM)
