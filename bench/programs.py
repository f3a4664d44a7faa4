"""Benchmarks on real programs, which the scripts in the workloads folder set up and start."""

import hashlib
import re
import shutil
import subprocess
from pathlib import Path
from typing import Callable

from harness import Bench, Json, show, show_at_most, show_slowdown

WORKLOADS = Path(__file__).resolve().parent / "workloads"
WAITS_AND_RELEASES = ("clWaitForEvents", "clFinish", "clReleaseMemObject")


class Darktable:
    """One export, set up once, so that only darktable itself is timed."""

    def __init__(self, bench: Bench, size: str) -> None:
        self.bench = bench
        self.work = bench.scratch / "darktable"
        script = [str(WORKLOADS / "darktable.sh"), size, "printf", r"%s\0"]
        self.command = bench.run(script, WORK=str(self.work)).output.decode().split("\0")[:-1]
        self.outputs: set[str] = set()
        self.export([])

    def export(self, launcher: list[str], **environment: str) -> Json:
        result = self.work / "out.pfm"
        result.unlink(missing_ok=True)
        finished = self.bench.run(launcher + self.command, POCL_MEMORY_LIMIT="2", **environment)
        self.outputs.add(hashlib.sha1(result.read_bytes()).hexdigest())
        pipeline = re.search(rb"pixel pipeline processing took ([0-9.]+) secs", finished.output)
        if not pipeline:
            raise RuntimeError("darktable's log gives no time for the pipeline")
        return {"pipeline_s": float(pipeline[1]), "wall_s": finished.wall_s, "cpu_s": finished.cpu_s}

    def record(self, *options: str, **environment: str) -> Json:
        times = self.export(self.bench.recorder(*options), **environment)
        report = self.bench.report()
        return times | {
            "program_s": report["wall_s"],
            "waits_cpu_s": sum(call["cpu_s"] for call in report["calls"] if call["name"] in WAITS_AND_RELEASES),
            "pinned_bytes": sum(fix["peak_pinned_bytes"] for fix in report["fixes"])}

    def device_peak_mebibytes(self, launcher: list[str]) -> int:
        """Asks the driver for the peak, because the driver also counts the memory that a fix holds."""
        watch = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "--loop-ms=20"]
        with subprocess.Popen(watch, stdout=subprocess.PIPE, text=True) as watcher:
            try:
                self.export(launcher)
            finally:
                watcher.terminate()
            return max(map(int, watcher.communicate()[0].split()))


def darktable(bench: Bench) -> None:
    program = Darktable(bench, "full")
    plain, fixed, recorded, sleeping = bench.in_turn(
        lambda: program.export([]), lambda: program.export(bench.fixer()), program.record,
        lambda: program.record("--fix=waits"))
    speed_up = plain["pipeline_s"] / fixed["pipeline_s"]
    show("Pixel pipeline, fixed", f"{plain['pipeline_s']:.3f} s", f"{fixed['pipeline_s']:.3f} s, {speed_up:.2f}x",
         ">= 1.7x", speed_up >= 1.7)
    share = fixed["cpu_s"] / plain["cpu_s"]
    show("The process's CPU time, fixed", f"{plain['cpu_s']:.2f} s", f"{share:.2f}x", "<= 0.9x", share <= 0.9)
    show_at_most("CPU time in waits and releases, with waits", recorded["waits_cpu_s"], sleeping["waits_cpu_s"],
                 0.06, " s")
    show_slowdown("Recording: the pixel pipeline", plain["pipeline_s"], recorded["pipeline_s"], 2)
    show_slowdown("Recording: the whole program", plain["wall_s"], recorded["program_s"], 2)
    show_slowdown("Recording: with the report afterwards", plain["wall_s"], recorded["wall_s"], None)
    uncached = program.record("--fix", XDG_CACHE_HOME=str(bench.scratch / "no-calibration"))
    show("Pixel pipeline, fixed, before any doctor", "", f"{plain['pipeline_s'] / uncached['pipeline_s']:.2f}x")
    show_at_most("Extra pinned memory", None, uncached["pinned_bytes"] / 2**20, 64, " MiB")
    if shutil.which("nvidia-smi"):
        plain_peak, fixed_peak = program.device_peak_mebibytes([]), program.device_peak_mebibytes(bench.fixer())
        show_at_most("The device's peak, fixed", plain_peak, fixed_peak, plain_peak, " MiB")
    show("Different outputs among all these runs", "", str(len(program.outputs)), "1", len(program.outputs) == 1)


def workloads(bench: Bench) -> None:
    """Where the fixes have nothing to gain, they must cost nothing."""
    def timed(launcher: list[str], name: str) -> Callable[[], Json]:
        return lambda: {"wall_s": bench.run([str(WORKLOADS / "others.sh"), name, *launcher]).wall_s}

    def compare(name: str, plain: Callable[[], Json], fixed: Callable[[], Json]) -> None:
        first, with_fixes, again = (each["wall_s"] for each in bench.in_turn(plain, fixed, plain))
        show_slowdown(f"{name}, fixed", (first + again) / 2, with_fixes, 2)
        show_slowdown("  the noise: plain against plain", first, again, None)

    def compare_other(name: str) -> None:
        timed([], name)()
        compare(name, timed([], name), timed(bench.fixer(), name))

    def compare_darktable(name: str) -> None:
        program = Darktable(bench, "small")
        compare(name, lambda: program.export([]), lambda: program.export(bench.fixer()))

    # One program that is not installed must not keep the others from being measured.
    for name, measure in (("ffmpeg", compare_other), ("hashcat", compare_other), ("clpeak", compare_other),
                          ("pyopencl", compare_other), ("darktable small", compare_darktable)):
        try:
            measure(name)
        except RuntimeError as error:
            print(f"  {name} could not be measured: {error}")
