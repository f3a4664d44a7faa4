"""Measures how often `diff --fail-on-worse` is right: two runs of one program must pass, and a doubled figure fail."""

import itertools
import subprocess

from harness import Bench, show

RUNS = 11


def record(bench: Bench, load: list[str], name: str) -> str:
    bench.run(bench.recorder() + load)
    return str(bench.recording.rename(bench.scratch / f"{name}.bst"))


def fails(bench: Bench, old: str, new: str) -> bool:
    return subprocess.run(bench.backstall("diff", old, new, "--fail-on-worse"), capture_output=True).returncode == 3


def gate(bench: Bench) -> None:
    programs = {"kernel time, 2 ms": (bench.load("waits", 100, 2, 2), bench.load("waits", 100, 4, 4)),
                "kernel time, 0.1 ms": (bench.load("launches", 10, 200, 0.1), bench.load("launches", 10, 200, 0.2)),
                "launches": (bench.load("launches", 10, 1000, 0), bench.load("launches", 10, 2000, 0)),
                "peak": (bench.load("churn", 1 << 20), bench.load("churn", 2 << 20))}
    for name, (load, doubled) in programs.items():
        same = [record(bench, load, f"same-{number}") for number in range(RUNS)]
        worse = [record(bench, doubled, f"worse-{number}") for number in range(3)]
        passed = [not fails(bench, old, new) for old, new in itertools.permutations(same, 2)]
        caught = [fails(bench, old, new) for old, new in itertools.product(same, worse)]
        show(f"{name}: equal runs that pass", "", f"{sum(passed)} of {len(passed)}", ">= 95%",
             sum(passed) >= 0.95 * len(passed))
        show(f"{name}: doubled runs that fail", "", f"{sum(caught)} of {len(caught)}", "all", all(caught))
