"""Memory under mixed work: `python -m benchmarks.store_soak sqlite|postgres [SECONDS]`.

One store stays small and is rebuilt at every read. The other is rebuilt in the background.
"""

import random
import sys
import time
from pathlib import Path

import alsoliked
from benchmarks.store import database_named

SAMPLES = 10
# Users, items and the events to keep.
SHAPES = {"small": (300, 150, 3000), "large": (5000, 2000, 350_000)}


def megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


def soak(stores, seconds):
    """Each turn adds an event and takes an old one away, so the stores keep their size."""
    chance, samples, started, turn = random.Random(0), [], time.monotonic(), 0
    while len(samples) < SAMPLES:
        for name, store in stores.items():
            users, items, _ = SHAPES[name]
            user, item = chance.randrange(users), chance.randrange(items)
            store.record(user, item, "view", id=turn)
            store.undo(turn - 100)
            assert str(item) not in [result.id for result in store.recommend(user)]
            store.similar_items(item), store.similar_users(user)
            if turn % 50 == 0:
                store.set_available(item, turn % 100 == 0)
        turn += 1
        if time.monotonic() - started > seconds * (len(samples) + 1) / SAMPLES:
            samples.append(megabytes())
    return samples, turn


def main():
    seconds = float(sys.argv[2]) if sys.argv[2:] else 120
    with database_named(sys.argv[1]) as database:
        target, chance, stores = database.target("soak", new=True), random.Random(1), {}
        for name, (users, items, events) in SHAPES.items():
            stores[name] = alsoliked.connect(target, namespace=name)
            pairs = [(chance.randrange(users), chance.randrange(items)) for _ in range(events)]
            stores[name].import_events(pairs)
        samples, turns = soak(stores, seconds)
        rebuilds = stores["large"]._freshness.view().table.generation - 1
        errors = [store.status().last_error for store in stores.values()]
        for store in stores.values():
            store.close()
        database.remove("soak")
    print(f"{turns:,} turns, {rebuilds} background rebuilds, errors {errors}")
    print("resident MB:", *map(round, samples))
    half = SAMPLES // 2
    sys.exit(any(errors) or not rebuilds or max(samples[half:]) > max(samples[:half]) * 1.15)


if __name__ == "__main__":
    main()
