"""Kill processes as they work: `python -m tests.live.crashes sqlite|postgres KILLS [SEED]`."""

import importlib
import itertools
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter

import alsoliked
from tests.live.support import eventually, sql
from tests.servers import running_postgres

SIZES = {"single": 1, "batch": 60, "import": 3000, "rebuild": 1}


def work(store, job, name, acknowledge):
    """Each round is one all-or-nothing write, whose events all have the round as their value."""
    for number in itertools.count():
        chance = random.Random(f"{name}{number}")
        events = [
            {
                "user": f"{name}-{chance.randrange(20)}",
                "item": chance.randrange(150),
                "value": number,
            }
            for _ in range(SIZES[job])
        ]
        if job == "import":
            store.import_events(events, refresh=False, amount_column="value")
        else:
            store.record_many(events)
        acknowledge()
        if job == "rebuild":
            store.refresh(full=number % 3 == 2)


def kill_once(target, job, name, delay):
    """Returns how many rounds were acknowledged."""
    heard, told = os.pipe()
    if not (child := os.fork()):
        try:
            store = alsoliked.connect(target, auto_refresh=False)
            work(store, job, name, lambda: os.write(told, b"."))
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    os.close(told)
    with os.fdopen(heard, "rb", buffering=0) as pipe:
        first = pipe.read(1)
        time.sleep(delay)
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL, "it ended by itself"
        return len(first + pipe.read())


def check(target, job, name, acknowledged):
    if target.startswith("postgresql"):
        # The server may still be finishing the dead client's last commit.
        others = "pid <> pg_backend_pid() AND datname = current_database() AND usename IS NOT NULL"
        eventually(lambda: not sql(target, f"SELECT 1 FROM pg_stat_activity WHERE {others}"))
    with alsoliked.connect(target, create=False, auto_refresh=False) as store:
        users = [f"{name}-{n}" for n in range(20)]
        rounds = Counter(event.value for user in users for event in store.events_of(user))
        assert set(range(acknowledged)) <= set(rounds) <= set(range(acknowledged + 1))
        assert set(rounds.values()) == {SIZES[job]}, "half a batch"
        store.recommend(users[0])
        store.refresh()
        rows = sql(target, "SELECT count(*), sum(value) FROM alsoliked_events")[0]
        assert (store.status().events, store.events().value.sum(dtype=float)) == rows
        if job == "import":
            store.forget(users)
    if not target.startswith("postgresql"):
        assert sql(target, "PRAGMA integrity_check") == [("ok",)]


def kill_many(target, kills, seed):
    chance = random.Random(seed)
    # The children inherit compiled kernels. Polars is imported but never run before a fork.
    importlib.import_module("alsoliked.live.imports.loading")

    with alsoliked.connect(target, auto_refresh=False) as store:
        store.record_many({"user": n % 9, "item": n % 7, "value": 1} for n in range(40))
        store.refresh()
    for number, job in zip(range(kills), itertools.cycle(SIZES)):
        name = f"{seed}-{number}"
        check(target, job, name, kill_once(target, job, name, chance.uniform(0, 0.12)))


if __name__ == "__main__":
    where, kills, seed = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 0
    if where == "sqlite":
        with tempfile.TemporaryDirectory() as folder:
            kill_many(f"{folder}/shop.db", kills, seed)
    elif where == "postgres":
        with running_postgres() as server:
            kill_many(server.new_database(), kills, seed)
    else:
        kill_many(where, kills, seed)
    print(f"{kills} kills lost nothing.")
