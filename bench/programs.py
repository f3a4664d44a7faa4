"""Benchmarks on a tiled export in darktable, which workloads/darktable.sh sets up."""

import hashlib
import re
import shutil
import subprocess

from harness import Bench, Json, show, show_at_most, show_ratio, show_slowdown, show_speed_up
from workload import WORKLOADS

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
    show_speed_up("Pixel pipeline, fixed", plain["pipeline_s"], fixed["pipeline_s"], 1.9)
    show_ratio("The process's CPU time, fixed", plain["cpu_s"], fixed["cpu_s"], 0.9)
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
