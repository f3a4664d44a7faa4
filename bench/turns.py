"""Times the loops of a program whose start takes longer than they do: its processes start together, and take turns.

The program takes --on-request and the loops' names, as workloads/cuda_programs.py describes.
"""

import contextlib
import math
import os
import shutil
import statistics
import subprocess
import tempfile
import threading
from collections import defaultdict
from pathlib import Path
from typing import IO, Iterator

from harness import Bench, Finished, Json, show, show_ratio, show_slowdown
from workload import Timing, loop_timing

# Each process holds memory on the device for as long as it lives.
MAX_PROCESSES_OF_A_VARIANT = 3
MAX_SILENCE_S = 120


class Process:
    def __init__(self, child: "subprocess.Popen[bytes]", errors: IO[bytes]) -> None:
        assert child.stdin and child.stdout
        self.child, self.input, self.output, self.errors = child, child.stdin, child.stdout, errors

    @contextlib.contextmanager
    def time_limit(self) -> Iterator[None]:
        timer = threading.Timer(MAX_SILENCE_S, self.child.kill)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def failure(self) -> RuntimeError:
        status = self.child.wait()
        self.errors.seek(0)
        message = self.errors.read().decode(errors="replace")[-500:].rstrip()
        return RuntimeError(f"it ended with status {status}: {message}")

    def line_starting(self, word: str) -> bytes:
        with self.time_limit():
            for line in self.output:
                if line.startswith(word.encode()):
                    return line
        raise self.failure()

    def run(self, loop: str) -> Timing:
        self.input.write(f"{loop}\n".encode())
        self.input.flush()
        return loop_timing(Finished(self.line_starting(loop), b"", 0, 0, 0))

    def await_success(self) -> None:
        with self.time_limit():
            if self.child.wait() != 0:
                raise self.failure()


@contextlib.contextmanager
def started(bench: Bench, command: list[str]) -> Iterator[Process]:
    with tempfile.TemporaryFile() as errors, subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, cwd=bench.scratch,
            env=os.environ | bench.environment) as child:
        try:
            yield Process(child, errors)
        finally:
            child.kill()


class Turns:
    """The timings of a program's loops in each variant: plain, fixed, recorded, or blocking for bench-cuda."""

    def __init__(self, bench: Bench, program: list[str], name: str) -> None:
        self.bench, self.program, self.name = bench, program, name
        self.timings: dict[tuple[str, str], list[Timing]] = defaultdict(list)
        # By the loop and the turn, since a loop may go on from where its last turn ended.
        self.results: dict[tuple[str, int], set[str]] = defaultdict(set)

    def recording(self, number: int) -> Path:
        return self.bench.scratch / f"{self.name}-{number}.bst"

    def command(self, variant: str, number: int) -> list[str]:
        recorder = self.bench.backstall("run", "-o", str(self.recording(number)), "--")
        return {"plain": self.program, "blocking": self.program + ["--blocking"],
                "fixed": self.bench.fixer() + self.program, "recorded": recorder + self.program}[variant]

    def measure(self, loops: dict[str, list[str]], turns: int = 1) -> "Turns":
        """Runs each loop in its variants. A variant has `runs` processes, each with that many turns."""
        for first in range(0, self.bench.runs, MAX_PROCESSES_OF_A_VARIANT):
            self.measure_together(loops, turns, min(MAX_PROCESSES_OF_A_VARIANT, self.bench.runs - first))
        if self.bench.keep and self.recording(0).exists():
            shutil.copy(self.recording(0), self.bench.keep / f"{self.name}.bst")
        return self

    def measure_together(self, loops: dict[str, list[str]], turns: int, count: int) -> None:
        variants = dict.fromkeys(variant for each in loops.values() for variant in each)
        with contextlib.ExitStack() as stack:
            processes = {(variant, number): stack.enter_context(
                started(self.bench, self.command(variant, number) + ["--on-request", *loops]))
                for variant in variants for number in range(count)}
            for process in processes.values():
                process.line_starting("ready")
            for loop, order in loops.items():
                for step in range(turns * count):
                    turn, number = divmod(step, count)
                    for variant in order if step % 2 == 0 else reversed(order):
                        timing = processes[variant, number].run(loop)
                        self.timings[loop, variant].append(timing)
                        self.results[loop, turn].add(timing.result)
            for process in processes.values():
                process.input.close()
            for process in processes.values():
                process.await_success()

    def median(self, loop: str, variant: str) -> Json:
        timings = self.timings[loop, variant]
        wall, cpu = (statistics.median(each.wall_s for each in timings),
                     statistics.median(each.cpu_s or 0 for each in timings))
        return {"wall_s": wall, "cpu_s": cpu, "cpu_percent": 100 * cpu / wall}

    def mean_s(self, loop: str, variant: str) -> float:
        """A core is much slower while its twin is busy. A median would jump between the two speeds."""
        return statistics.geometric_mean(each.wall_s for each in self.timings[loop, variant])

    def show_error(self, loop: str, variant: str) -> None:
        """Each turn is paired with the plain one that ran next to it."""
        pairs = zip(self.timings[loop, variant], self.timings[loop, "plain"])
        logarithms = [math.log(measured.wall_s / plain.wall_s) for measured, plain in pairs]
        if len(logarithms) > 1:
            error = statistics.stdev(logarithms) / math.sqrt(len(logarithms))
            show("  its standard error", "", f"{100 * error:.1f}%")

    def show_slowdown(self, what: str, loop: str, variant: str, limit_percent: float) -> None:
        show_slowdown(f"{what}, {variant}", self.mean_s(loop, "plain"), self.mean_s(loop, variant), limit_percent)
        self.show_error(loop, variant)

    def show_recorded_ratio(self, what: str, loop: str, limit: float | None) -> None:
        show_ratio(f"{what}, recorded", self.mean_s(loop, "plain"), self.mean_s(loop, "recorded"), limit)
        self.show_error(loop, "recorded")

    def show_results(self) -> None:
        count = max(map(len, self.results.values()))
        show(f"{self.name}: different results in these runs", "", str(count), "1", count == 1)
