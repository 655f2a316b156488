import subprocess
import sys

import pytest

SCRIPT = """
import os, signal, sys
import polars
import alsoliked

def in_child(work):
    if not (child := os.fork()):
        signal.alarm(60)
        try:
            print(len(work()), flush=True)
        except alsoliked.AlsolikedError as error:
            print("refused" if "--preload" in str(error) else error, flush=True)
        os._exit(0)
    os.waitpid(child, 0)

def fit():
    return alsoliked.fit(sys.argv[1], "popular")

in_child(lambda: fit().recommend_all())
fitted = fit()
for work in (fit, fitted.recommend_all, fitted.popular):
    in_child(work)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere, importing Polars counts as use.")
def test_a_forked_child_works_or_is_refused_at_once(tmp_path):
    (path := tmp_path / "events.csv").write_text("user,item\nada,Tea\nbo,Jam\n")
    ran = subprocess.run([sys.executable, "-c", SCRIPT, path], capture_output=True, text=True)
    assert ran.stdout.split() == ["2", "refused", "refused", "2"], ran.stderr


LATE_IMPORT = """
import os, signal, sys
import polars

def in_child():
    if not (child := os.fork()):
        signal.alarm(60)
        import alsoliked
        try:
            alsoliked.forks.check_polars()
            print(len(polars.read_csv(sys.argv[1])), flush=True)
        except alsoliked.AlsolikedError:
            print("refused", flush=True)
        os._exit(0)
    os.waitpid(child, 0)

in_child()
polars.read_csv(sys.argv[1])
in_child()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux shows that a process is a fork.")
def test_so_is_a_child_that_is_the_first_to_import_alsoliked(tmp_path):
    (path := tmp_path / "events.csv").write_text("user,item\nada,Tea\nbo,Jam\n")
    ran = subprocess.run([sys.executable, "-c", LATE_IMPORT, path], capture_output=True, text=True)
    assert ran.stdout.split() == ["2", "refused"], ran.stderr
