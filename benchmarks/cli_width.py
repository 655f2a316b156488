"""Every command, as a whole process, on a data file, a saved model and a store.

The floor is `alsoliked demo`, which starts up and does next to nothing.
Run as: python -m benchmarks.cli_width [SHAPE]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.limits import within
from benchmarks.width import SHAPES, shop, timed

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


def seconds_of_each(shape):
    frame, catalog = shop(*shape)
    user, item, _ = frame.filter(rating=5).row(0)
    with tempfile.TemporaryDirectory() as folder:
        frame.write_csv(Path(folder, "events.csv"))
        frame.drop("rating").head(len(frame) // 20).write_csv(Path(folder, "pairs.csv"))
        catalog.write_csv(Path(folder, "items.csv"))

        def run(command):
            line = [
                sys.executable,
                "-m",
                "alsoliked",
                *command.format(user=user, item=item).split(),
            ]
            done = subprocess.run(line, cwd=folder, capture_output=True, text=True)
            assert not done.returncode, done.stderr

        return [timed(run, command)[0] for command in COMMANDS]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", nargs="?", default="sparse", choices=SHAPES)
    *counts, slope = SHAPES[parser.parse_args().shape]
    small = (*(max(100, count // 10) for count in counts), slope)
    seconds_of_each(small)  # Compiles.
    before, after = seconds_of_each(small), seconds_of_each((*counts, slope))
    print(f"{'':90}{'a tenth':>9}{'whole':>9}{'x floor':>9}{'growth':>8}")
    for command, first, second in zip(COMMANDS, before, after, strict=True):
        print(f"{command:90}{first:9.2f}{second:9.2f}{second / after[0]:9.1f}{second / first:8.1f}")
    one_list = after[COMMANDS.index(READS[0].replace("{source}", "shop.model"))]
    sys.exit(not within("One list from the saved model", one_list, 1, "s"))


if __name__ == "__main__":
    main()
