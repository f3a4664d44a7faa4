"""Benchmarks on a program that runs on: what `watch` and `run --keep-last` cost."""

import os
import subprocess
import time

from harness import Bench, show_at_most, show_ratio

WATCHED_S = 15


def watchers_share(bench: Bench, options: list[str], head_start_s: int) -> float:
    """Returns the percentage of a core that `watch` uses, its start included, beside a loop of empty launches."""
    command = bench.recorder(*options) + bench.load("launches", 10**7, 1000, 0)
    with subprocess.Popen(command, env=os.environ | bench.environment, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as launcher:
        time.sleep(head_start_s)
        with subprocess.Popen(bench.backstall("watch", str(bench.recording)), stdout=subprocess.DEVNULL) as watcher:
            time.sleep(WATCHED_S)
            watcher.terminate()
            usage = os.wait4(watcher.pid, 0)[2]
        launcher.terminate()
    return 100 * float(usage.ru_utime + usage.ru_stime) / WATCHED_S


def long_runs(bench: Bench) -> None:
    cases: list[tuple[str, list[str], int]] = [("from the start", [], 1), ("after 30 s", [], 30),
                                               ("with --keep-last 64M", ["--keep-last", "64M"], 10)]
    for name, options, head_start_s in cases:
        show_at_most(f"watch, {name}: CPU", None, watchers_share(bench, options, head_start_s), 5, "%")
    plain, recorded, bounded = bench.load_in_turn(bench.load("launches", 500, 1000, 0), bench.recorder(),
                                                  bench.recorder("--keep-last", "16M"))
    show_ratio("1,000 empty launches, recorded", plain["each_s"], recorded["each_s"], None)
    show_ratio("The same with --keep-last", plain["each_s"], bounded["each_s"], None)
