"""Mixed reads, writes and rebuilds on two workers, at a fixed rate. Needs psutil.

Run as: python -m benchmarks.service_soak [--minutes 10]
"""

import argparse
import math
import statistics
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import numpy as np
import psutil

import alsoliked
from benchmarks.service import ITEMS, USERS, batch, fresh_store, verdict
from tests.server.running import serving

BATCH = 20
MOST_GROWTH = 1.1
READS = [
    *["recommend?user={user}"] * 5,
    "recommend?user={user}&explain=true",
    "recommend?item={item}&exclude=film-0",
    "similar-items?item={item}",
    "similar-users?user={user}",
    "predict?user={user}&item={item}",
    "history?user={user}",
    "status",
]


def read(client, random, number):
    ids = {"user": f"user-{random.integers(USERS)}", "item": f"film-{random.integers(ITEMS)}"}
    return client.get("/v1/" + READS[number % len(READS)].format(**ids))


def write(client, random, number):
    return client.post("/v1/events", content=batch(random, BATCH, f"soak-{number}"))


def rebuild(client, random, number):
    return client.post("/v1/refresh")


def steadily(send, per_second, url, seconds, seed):
    """How often each status came back. Connections are not kept, so both workers get work."""
    random, statuses, started = np.random.default_rng(seed), Counter(), time.monotonic()
    with httpx.Client(base_url=url, timeout=120, headers={"connection": "close"}) as client:
        for number in range(math.ceil(seconds * per_second)):
            if time.monotonic() - started >= seconds:
                break
            time.sleep(max(0, started + number / per_second - time.monotonic()))
            try:
                statuses[send(client, random, number).status_code] += 1
            except httpx.TransportError as error:
                statuses[type(error).__name__] += 1
    return statuses


def megabytes(workers):
    with suppress(psutil.NoSuchProcess):
        return sum(worker.memory_info().rss for worker in workers) / 2**20
    raise SystemExit("A worker died.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    seconds = parser.parse_args().minutes * 60
    plan = [(read, 25), (read, 25), (write, 5), (rebuild, 1 / 60)]
    with fresh_store() as path:
        with serving(path, "--workers", 2) as running, ThreadPoolExecutor(len(plan)) as pool:
            before = httpx.get(f"{running.url}/v1/status").json()["events"]
            children = psutil.Process(running.process.pid).children()
            workers = [child for child in children if "spawn_main" in " ".join(child.cmdline())]
            jobs = [
                pool.submit(steadily, *each, running.url, seconds, seed)
                for seed, each in enumerate(plan)
            ]
            memory = []
            while not all(job.done() for job in jobs):
                memory.append(megabytes(workers))
                time.sleep(1)
            log = running.log.splitlines()[1:]
        with alsoliked.connect(path) as store:
            store.refresh(full=True)
            stored = len(store.events()) - before
    counts = [job.result() for job in jobs]
    for (send, _), statuses in zip(plan, counts, strict=True):
        print(f"{send.__name__}: {dict(statuses)}")
    tenths = [round(statistics.median(part)) for part in np.array_split(memory, 10)]
    print(f"The workers' resident MB, by tenth of the run: {tenths}; peak {max(memory):.0f}")
    print(f"{counts[2][200] * BATCH:,} events acknowledged, {stored:,} stored; log: {log}")
    is_flat = statistics.mean(tenths[7:]) <= MOST_GROWTH * statistics.mean(tenths[2:5])
    is_sound = set(sum(counts, Counter())) == {200} and stored == counts[2][200] * BATCH and not log
    print(f"No error or loss: {verdict(is_sound)}. Flat memory: {verdict(is_flat)}.")
    sys.exit(not (is_sound and is_flat))


if __name__ == "__main__":
    main()
