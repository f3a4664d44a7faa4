"""Runs a real program through its script in the workloads folder, and reads the times and the result that it prints."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from harness import Bench, Finished, Json, show

WORKLOADS = Path(__file__).resolve().parent / "workloads"


@dataclass
class Timing:
    wall_s: float
    # It is None for a program that does not tell its CPU time, and then the whole process's counts.
    cpu_s: float | None
    result: str


def find(pattern: str, text: bytes) -> re.Match[str]:
    match = re.search(pattern, text.decode(errors="replace"), re.MULTILINE)
    if not match:
        raise RuntimeError(f"the program's output has nothing like {pattern}")
    return match


def loop_timing(finished: Finished) -> Timing:
    """Reads the line that our own drivers of OpenCV, OpenMM, PyOpenCL and CLBlast print."""
    wall, cpu, result = find(r"([\d.]+) s, CPU ([\d.]+) s.* (\S+)$", finished.output).groups()
    return Timing(float(wall), float(cpu), result)


def ffmpeg_timing(finished: Finished) -> Timing:
    user, system, wall = map(float, find(r"utime=([\d.]+)s stime=([\d.]+)s rtime=([\d.]+)s", finished.errors).groups())
    return Timing(wall, user + system, find(r"adler32=\w+", finished.output)[0])


def hashcat_timing(finished: Finished) -> Timing:
    """Derives the time from hashcat's speed, since hashcat ends only when its monitor wakes, once a second."""
    status = json.loads(find(r"^\{.*\}$", finished.output)[0])
    speed = sum(device["speed"] for device in status["devices"])
    return Timing(status["progress"][1] / speed, None, find(r"^\w{32}:\w+$", finished.output)[0])


class Workload:
    """One program at one size. Its times are the program's own, so they leave out the report after a recording."""

    def __init__(self, bench: Bench, program: str, size: str,
                 read_timing: Callable[[Finished], Timing] = loop_timing) -> None:
        self.bench = bench
        self.name = f"{program}-{size}"
        self.script = [str(WORKLOADS / f"{program}.sh"), size]
        self.work = bench.scratch / program
        self.read_timing = read_timing
        self.results: set[str] = set()

    def plain(self) -> Json:
        return self.measure([])

    def fixed(self) -> Json:
        return self.measure(self.bench.fixer())

    def recorded(self) -> Json:
        return self.record(self.name)

    def recorded_with_fixes(self) -> Json:
        return self.record(f"{self.name}-fixed", "--fix")

    def record(self, name: str, *options: str) -> Json:
        times = self.measure(self.bench.recorder(*options), process_cpu_s=lambda: float(self.bench.report()["cpu_s"]))
        if self.bench.keep:
            shutil.copy(self.bench.recording, self.bench.keep / f"{name}.bst")
        return times

    def measure(self, launcher: list[str], process_cpu_s: Callable[[], float] | None = None) -> Json:
        finished = self.bench.run(self.script + launcher, WORK=str(self.work))
        timing = self.read_timing(finished)
        self.results.add(timing.result)
        if timing.cpu_s is None:
            timing.cpu_s = process_cpu_s() if process_cpu_s else finished.cpu_s
        return {"wall_s": timing.wall_s, "cpu_s": timing.cpu_s, "cpu_share": timing.cpu_s / timing.wall_s}

    def show_results(self) -> None:
        show(f"{self.name}: different results in these runs", "", str(len(self.results)), "1", len(self.results) == 1)
