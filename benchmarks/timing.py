"""Timing side by side, and reporting against a target."""

import statistics
import subprocess
import sys
import time

# OpenMP's threads spin for some milliseconds after a job, on a core that the next turn needs.
SETTLING_SECONDS = 0.02


def race(contenders, rounds=3):
    """Median seconds and last result of each function. Turns alternate, so noise hits all."""
    seconds = {name: [] for name in contenders}
    results = {}
    for _ in range(rounds):
        for name, run in contenders.items():
            results.pop(name, None)
            time.sleep(SETTLING_SECONDS)
            started = time.perf_counter()
            results[name] = run()
            seconds[name].append(time.perf_counter() - started)
    return {name: statistics.median(times) for name, times in seconds.items()}, results


def median_call(function, arguments):
    """Median seconds of one call."""
    times = []
    for argument in arguments:
        started = time.perf_counter()
        function(argument)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


# A child's peak starts from its parent's, so a small process stands between.
_MEASURING = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def peak_megabytes(command):
    """Run a whole process and return its peak resident memory."""
    line = [sys.executable, "-S", "-c", _MEASURING, *map(str, command)]
    return int(subprocess.run(line, stdout=subprocess.PIPE, check=True).stdout) / 1024


def report(job, seconds, target):
    """Print "ours" against the fastest other entry, and return whether the target is met."""
    peer = min((name for name in seconds if name != "ours"), key=seconds.get)
    ratio = seconds[peer] / seconds["ours"]
    times = ", ".join(f"{name} {value:.3g} s" for name, value in seconds.items())
    verdict = "met" if ratio >= target else "MISSED"
    print(f"{job}: {ratio:.2f}x {peer} (target {target}x, {verdict}); {times}", flush=True)
    return ratio >= target
