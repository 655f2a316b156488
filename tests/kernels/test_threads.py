import functools
import os
import threading
import time

import pytest

from alsoliked.kernels import threads
from alsoliked.kernels.threads import STEPS_PER_BLOCK, in_blocks


@pytest.mark.parametrize("count", [1, 2, 7])
def test_blocks_cover_every_row_once_and_in_order(count):
    used = set()

    def work(start, stop):
        used.add(threading.get_ident())
        return range(start, stop)

    blocks = in_blocks(work, 1000, 30 * STEPS_PER_BLOCK, count, "Counting")
    assert len(blocks) > 20
    assert [row for block in blocks for row in block] == list(range(1000))
    assert len(used) <= count


def test_an_interrupt_stops_the_remaining_blocks():
    started = []

    def work(start, stop):
        started.append(start)
        if start == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        in_blocks(work, 100, 100 * STEPS_PER_BLOCK, 1, "Counting")
    assert started == [0, 1, 2, 3]


def test_a_time_limit_stops_the_remaining_blocks_and_ends_with_its_block():
    started = []

    def work(start, stop):
        started.append(start)
        time.sleep(0.02)

    with pytest.raises(threads.OutOfTime), threads.time_limit(0.01):
        in_blocks(work, 100, 100 * STEPS_PER_BLOCK, 1, "Counting")
    assert len(started) <= 1
    assert in_blocks(lambda start, stop: stop, 5, 1, 1, "Counting") == [5]


def version_1(quota):
    return {"cpu/cpu.cfs_quota_us": quota, "cpu/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "20000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/pod/app", {"pod/cpu.max": "300000 100000", "pod/app/cpu.max": "max 100000"}, 3),
        ("3:cpuset:/\n2:cpu,cpuacct:/docker/4f2a\n0::/", version_1("400000"), 4),
        ("2:cpu,cpuacct:/", version_1("-1"), 64),
        (None, {}, 64),
    ],
)
def test_threads_stay_within_a_cpu_quota(groups, files, cores, tmp_path, monkeypatch):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)
    monkeypatch.setattr(threads, "cpu_quota", functools.partial(threads.cpu_quota, tmp_path))
    assert threads.usable_cores() == cores
