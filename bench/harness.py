"""What the benchmarks share: running programs in turn, and printing figures beside their targets."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, Sequence

Json = dict[str, Any]


@dataclass
class Finished:
    output: bytes
    errors: bytes
    wall_s: float
    cpu_s: float
    peak_bytes: int

    def json(self) -> Json:
        parsed: Json = json.loads(self.output)
        return parsed


@dataclass
class Bench:
    """One device, and the programs to measure on it."""

    bin: Path
    scratch: Path
    runs: int
    environment: dict[str, str] = field(default_factory=dict)
    # The real programs to measure, where a section has several. An empty list selects them all.
    programs: list[str] = field(default_factory=list)
    # The folder that gets the last recording of each real program.
    keep: Path | None = None

    @property
    def recording(self) -> Path:
        return self.scratch / "bench.bst"

    def backstall(self, *arguments: str) -> list[str]:
        return [str(self.bin / "backstall"), *arguments]

    def recorder(self, *options: str) -> list[str]:
        return self.backstall("run", "-o", str(self.recording), *options, "--")

    def fixer(self, *options: str) -> list[str]:
        return self.backstall("fix", *options, "--")

    def load(self, *arguments: object) -> list[str]:
        return [str(self.bin / "bench-load"), *map(str, arguments)]

    def run(self, command: Sequence[str], **environment: str) -> Finished:
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            start = time.monotonic()
            with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors, cwd=self.scratch,
                                  env=os.environ | self.environment | environment) as child:
                _, status, usage = os.wait4(child.pid, 0)
            wall = time.monotonic() - start
            output.seek(0)
            errors.seek(0)
            if status != 0:
                message = errors.read().decode(errors="replace")[-500:].rstrip()
                raise RuntimeError(f"{' '.join(command)} failed: {message}")
            return Finished(output.read(), errors.read(), wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)

    def report(self) -> Json:
        return self.run(self.backstall("report", str(self.recording), "--format", "json")).json()

    def in_turn(self, *variants: Callable[[], Json], runs: int = 0) -> list[Json]:
        """Runs the variants in turn, and returns the median of each one's numbers."""
        results: list[list[Json]] = [[] for _ in variants]
        for number in range(runs or self.runs):
            pairs = list(zip(variants, results))
            for variant, samples in pairs if number % 2 == 0 else reversed(pairs):
                samples.append(variant())
        return [{key: statistics.median(each[key] for each in samples) for key in samples[0]} for samples in results]

    def load_in_turn(self, load: list[str], *launchers: list[str]) -> list[Json]:
        """Returns the measurements that the load prints: first from plain runs, then from runs under each launcher."""
        def variant(launcher: list[str]) -> Callable[[], Json]:
            return lambda: self.run(launcher + load).json()
        return self.in_turn(variant([]), *map(variant, launchers))

    def selects(self, program: str) -> bool:
        return not self.programs or program in self.programs

    def measure_programs(self, measurements: dict[str, Callable[[], None]]) -> None:
        """Measures the selected programs. One that is not installed does not keep the others from being measured."""
        for name, measure in measurements.items():
            if not self.selects(name):
                continue
            try:
                measure()
            except RuntimeError as error:
                print(f"  {name} could not be measured: {error}", flush=True)


def show(what: str, baseline: str, figure: str, target: str = "", met: bool | None = None) -> None:
    verdict = "" if met is None else ("met" if met else "MISSED")
    print(f"  {what:<50} {baseline:>19} {figure:>19}  {target:<14} {verdict}".rstrip(), flush=True)


def show_at_most(what: str, baseline: float | None, figure: float, limit: float | None, unit: str) -> None:
    show(what, "" if baseline is None else f"{baseline:.4g}{unit}", f"{figure:.4g}{unit}",
         "" if limit is None else f"<= {limit:g}{unit}", None if limit is None else figure <= limit)


def show_ratio(what: str, plain_s: float, measured_s: float, limit: float | None) -> None:
    ratio = measured_s / plain_s
    show(what, f"{plain_s:.3f} s", f"{measured_s:.3f} s, {ratio:.2f}x", "" if limit is None else f"<= {limit:g}x",
         None if limit is None else ratio <= limit)


def show_speed_up(what: str, plain_s: float, measured_s: float, target: float) -> None:
    speed_up = plain_s / measured_s
    show(f"{what}: speed-up", f"{plain_s:.3f} s", f"{measured_s:.3f} s, {speed_up:.2f}x", f">= {target:g}x",
         speed_up >= target)


def show_slowdown(what: str, plain_s: float, measured_s: float, limit_percent: float | None) -> None:
    percent = 100 * (measured_s / plain_s - 1)
    show(what, f"{plain_s * 1000:.5g} ms", f"{percent:+.2f}%",
         "" if limit_percent is None else f"<= {limit_percent:g}%",
         None if limit_percent is None else percent <= limit_percent)
