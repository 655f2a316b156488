"""The HTTP service on a SQLite store of MovieLens 1M, against one written by hand. Needs wrk.

Run as: python -m benchmarks.service [reads] [writes] [mixed]
"""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import msgspec
import numpy as np
import polars as pl

import alsoliked
from alsoliked.server.requests import MAX_BATCH
from benchmarks.datasets import cached, matrix
from tests.server.clients import wait_until
from tests.server.running import serving
from tests.servers import free_port

USERS, ITEMS = 6040, 3706
CONNECTIONS = 16
BATCH = 1000
RANDOM_USERS = f"""
request = function() return wrk.format("GET", wrk.path .. (wrk.path:find("?", 1, true) and "&" or "?") .. "user=user-" .. math.random(0, {USERS - 1})) end
done = function(summary, latency)
  local e = summary.errors
  print("figures", summary.requests / summary.duration * 1e6, latency:percentile(99) / 1000,
    e.status + e.connect + e.read + e.write + e.timeout)
end
"""  # noqa: E501


@contextmanager
def fresh_store():
    """The path of a copy of the store, with the default model."""

    def write(path):
        ratings = matrix("ml-1m").tocoo()
        frame = pl.DataFrame({"user": ratings.row, "item": ratings.col, "rating": ratings.data})
        with alsoliked.connect(path) as store:
            names = {"user": pl.format("user-{}", "user"), "item": pl.format("film-{}", "item")}
            store.import_events(frame.with_columns(**names))

    with tempfile.TemporaryDirectory() as folder:
        yield shutil.copy(cached(f"service-{alsoliked.__version__}.db", write), folder)


@contextmanager
def peer():
    port = free_port()
    line = [sys.executable, "-W", "ignore", "-m", "uvicorn", "benchmarks.peer_service:app"]
    line += ["--host", "127.0.0.1", "--port", str(port), "--log-level", "error"]

    def answers():
        with suppress(httpx.ConnectError):
            return httpx.get(f"http://127.0.0.1:{port}/def/recommend?user=user-0").is_success

    with subprocess.Popen(line) as process:
        try:
            wait_until(answers, 60)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def load(url, seconds, connections=CONNECTIONS):
    """Requests a second, and the 99th percentile in milliseconds."""
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder, "users.lua")).write_text(RANDOM_USERS)
        line = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", script, url]
        output = subprocess.run(line, capture_output=True, text=True, check=True).stdout
    rate, p99, errors = map(float, re.search("figures(.*)", output)[1].split())
    if errors:
        raise SystemExit(f"{errors:.0f} requests failed:\n{output}")
    return rate, p99


def batch(random, size, name):
    """The body of a write: views of random films by random users, each with an id."""
    pairs = zip(random.integers(USERS, size=size), random.integers(ITEMS, size=size), strict=True)
    return msgspec.json.encode(
        [
            {"user": f"user-{user}", "item": f"film-{item}", "type": "view", "id": f"{name}-{n}"}
            for n, (user, item) in enumerate(pairs)
        ]
    )


def verdict(is_met):
    return "met" if is_met else "MISSED"


def reads(url, seconds, rounds=3):
    with peer() as other:
        urls = {
            "ours": f"{url}/v1/recommend",
            "peer, async def": f"{other}/async/recommend",
            "peer, def": f"{other}/def/recommend",
        }
        runs = [{name: load(each, seconds) for name, each in urls.items()} for _ in range(rounds)]
    figures = {
        name: [statistics.median(run[name][place] for run in runs) for place in (0, 1)]
        for name in urls
    }
    for name, (rate, p99) in figures.items():
        print(f"{name}: {rate:,.0f} requests/s, p99 {p99:.1f} ms")
    rate, p99 = figures.pop("ours")
    ratio = rate / max(each[0] for each in figures.values())
    is_met = ratio >= 4 and p99 < min(each[1] for each in figures.values())
    print(f"reads: {ratio:.2f}x the faster peer (target 4x at a lower p99, {verdict(is_met)})")
    return is_met


def writes(url, seconds):
    """One client, which waits for each reply. The store rebuilds in the background meanwhile."""
    random, rates = np.random.default_rng(0), []
    for size in (MAX_BATCH, BATCH):
        bodies = [batch(random, size, f"{size}-{n}") for n in range(seconds * 60_000 // size)]
        with httpx.Client(base_url=url, timeout=60) as client:
            started, recorded = time.perf_counter(), 0
            while bodies and time.perf_counter() - started < seconds:
                recorded += client.post("/v1/events", content=bodies.pop()).json()["recorded"]
            rates.append(rate := recorded / (time.perf_counter() - started))
        outcome = f"target 30,000, {verdict(rate >= 30_000)}"
        print(f"writes in batches of {size:,}: {rate:,.0f} events/s ({outcome})")
    return min(rates) >= 30_000


def mixed(url, seconds):
    """One client's reads while another writes, or rebuilds, without pause. There is no target."""
    random = np.random.default_rng(1)
    for name in ("writes", "rebuilds"):
        finished, replies = threading.Event(), []

        def disturb(name=name, finished=finished, replies=replies):
            with httpx.Client(base_url=url, timeout=60) as client:
                while not finished.is_set():
                    if name == "writes":
                        body = batch(random, BATCH, f"mixed-{len(replies)}")
                        replies.append(client.post("/v1/events", content=body))
                    else:
                        replies.append(client.post("/v1/refresh", json={"full": True}))

        (thread := threading.Thread(target=disturb)).start()
        try:
            rate, p99 = load(f"{url}/v1/recommend", seconds, connections=1)
        finally:
            finished.set()
            thread.join()
        done = sum(reply.raise_for_status().is_success for reply in replies)
        print(f"reads beside {done} {name}: {rate:,.0f} requests/s, p99 {p99:.1f} ms")
    return True


def main():
    jobs = {job.__name__: job for job in (reads, writes, mixed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=", ".join(jobs))
    parser.add_argument("--seconds", type=int, default=5)
    arguments = parser.parse_args()
    met = []
    for name in arguments.jobs or jobs:
        with fresh_store() as store, serving(store) as running:
            met.append(jobs[name](running.url, arguments.seconds))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
