"""Every command, as a whole process, on a data file, a saved model and a store.

The floor is `alsoliked demo`, which starts up and does next to nothing.
Run as: python -m benchmarks.cli_width [SHAPE] [--features]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import alsoliked
from benchmarks.limits import within
from benchmarks.width import SHAPES, SHELVES, dated_shop, shop, timed

READS = [
    "recommend {source} --user {user}",
    "recommend {source} --user {user} --explain --category c7",
    "recommend {source} --item {item}",
    "recommend {source} --all -o lists.csv",
    "similar-items {source} {item}",
    "similar-items {source} --all -o lists.parquet",
    "similar-users {source} {user}",
    "predict {source} {user} {item}",
    "predict {source} --pairs pairs.csv -o lists.jsonl",
    "popular {source}",
    "inspect {source}",
]
FILE = "events.csv --catalog items.csv"
COMMANDS = [
    "demo",
    f"fit {FILE} -o shop.model",
    f"import shop.db {FILE}",
    *(
        read.replace("{source}", source)
        for source in (FILE, "shop.model", "shop.db")
        for read in READS
    ),
    "evaluate events.csv",
    "tune events.csv --budget 10",
    "publish shop.model --to lists.db --list similar-items",
    "export shop.db -o export.csv",
    "forget shop.db {user}",
    "refresh shop.db",
]
FEATURE_READS = [
    "recommend {source} --user {user}",
    "recommend {source} --user {user} --where price<20 --field price --diversity 0.3",
    "recommend {source} --user-field country=n7",
    "up-next {source} --user {user}",
    "up-next {source} --all -o lists.parquet",
    "buy-again {source} {user}",
    "buy-again {source} --all -o lists.parquet",
    "trending {source}",
    "history {source} {user} --types view",
    "rank {source} {user} {items}",
    "audience {source} {item}",
    "similar-items {source} {item} --user {user}",
    "similar-items {source} {item} --by basket",
    "similar-items {source} {item} --by content",
    "shelves {source} similar home rising --user {user} --item {item}",
]
FEATURE_COMMANDS = [
    "demo",
    f"fit {FILE} --users people.csv --config shelves.toml -o shop.model",
    f"import shop.db {FILE} --users people.csv --config shelves.toml",
    *(
        read.replace("{source}", source)
        for source in ("shop.model", "shop.db")
        for read in FEATURE_READS
    ),
    'experiment shop.db home control varied={{"diversity":0.6}}',
    "report shop.db home",
    "report shop.db home -o report.html",
    "stop-experiment shop.db home",
]
EVENTS_FOR_A_LIST = 50


def write_shelves(path):
    def toml(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key} = {toml(each)}" for key, each in value.items()) + "}"
        return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)

    path.write_text(f"shelves = {toml(SHELVES)}")


def serve_lists(store, users):
    """So that there is something to report. One in ten is clicked."""
    with alsoliked.connect(store, auto_refresh=False) as live:
        for number, user in enumerate(users):
            page = live.shelf("home", user)
            if not number % 10:
                live.record(user, page[0].id, "click", recommendation=page.id)


def seconds_of_each(shape, commands):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if commands is COMMANDS:
            frame, catalog = shop(*shape)
            user, item = frame.filter(rating=5).row(0)[:2]
            frame.drop("rating").head(len(frame) // 20).write_csv(folder / "pairs.csv")
        else:
            frame, catalog, people = dated_shop(*shape)
            user, item = frame.filter(type="purchase").row(0)[:2]
            people.write_csv(folder / "people.csv")
            write_shelves(folder / "shelves.toml")
        frame.write_csv(folder / "events.csv")
        catalog.write_csv(folder / "items.csv")
        ids = {"user": user, "item": item, "items": " ".join(catalog["item"].head(100))}

        def run(command):
            line = [sys.executable, "-m", "alsoliked", *command.format(**ids).split()]
            seconds, done = timed(partial(subprocess.run, line, cwd=folder, capture_output=True))
            assert not done.returncode, (command, done.stderr.decode())
            if command.startswith("experiment"):
                serve_lists(folder / "shop.db", frame["user"].gather_every(EVENTS_FOR_A_LIST))
            return seconds

        return list(map(run, commands))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", nargs="?", default="sparse", choices=SHAPES)
    parser.add_argument("--features", action="store_true", help="Time, fields, shelves, reports.")
    arguments = parser.parse_args()
    commands, (*counts, slope) = (
        FEATURE_COMMANDS if arguments.features else COMMANDS,
        SHAPES[arguments.shape],
    )
    small = (*(max(100, count // 10) for count in counts), slope)
    seconds_of_each(small, commands)  # Compiles.
    before, after = seconds_of_each(small, commands), seconds_of_each((*counts, slope), commands)
    print(f"{'':90}{'a tenth':>9}{'whole':>9}{'x floor':>9}{'growth':>8}")
    for command, first, second in zip(commands, before, after, strict=True):
        print(f"{command:90}{first:9.2f}{second:9.2f}{second / after[0]:9.1f}{second / first:8.1f}")
    one_list = after[commands.index(READS[0].replace("{source}", "shop.model"))]
    sys.exit(not within("One list from the saved model", one_list, 1, "s"))


if __name__ == "__main__":
    main()
