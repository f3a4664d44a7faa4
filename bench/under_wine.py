"""Measures what the Windows build adds to a call, under Wine on PoCL. A missed target is not an error."""

import argparse
import contextlib
import functools
import tempfile
from pathlib import Path
from typing import Iterator

from harness import Bench, Json, show

ROOT = Path(__file__).resolve().parent.parent


class WineBench(Bench):
    def backstall(self, *arguments: str) -> list[str]:
        return [str(self.bin / "backstall.exe"), *arguments]

    def load(self, *arguments: object) -> list[str]:
        return [str(self.bin / "bench-load.exe"), *map(str, arguments)]

    @contextlib.contextmanager
    def wine_running(self) -> Iterator[None]:
        """Keeps Wine's services up, as their start would compete with each run."""
        Path(self.environment["WINEPREFIX"]).mkdir(exist_ok=True)
        self.run(["wineserver", "--persistent"])
        try:
            self.run(["wine", "wineboot"])
            yield
        finally:
            self.run(["wineserver", "--kill"])


def figures_of(bench: Bench, command: list[str]) -> Json:
    return bench.run(command).json()


def show_costs(bench: Bench, name: str, load: list[str], per_round: int, limit: float | None) -> None:
    launchers = {"recorded": ["wine", *bench.recorder()], "fixed": ["wine", *bench.fixer()]}
    variants = [["wine"], *launchers.values()]
    plain, *others = bench.in_turn(*(functools.partial(figures_of, bench, start + load) for start in variants))
    for way, figures in zip(launchers, others):
        ratio = figures["each_s"] / plain["each_s"]
        target = limit if way == "recorded" else None
        show(f"{name}, {way}", f"{plain['each_s'] / per_round * 1e9:.0f} ns",
             f"{figures['each_s'] / per_round * 1e9:.0f} ns, {ratio:.2f}x", f"<= {target:g}x" if target else "",
             ratio <= target if target else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=15, help="runs of each variant, of which the median counts")
    parser.add_argument("--bin", type=Path, default=ROOT / "build-windows/bin", help="the folder with the programs")
    arguments = parser.parse_args()
    folder = arguments.bin.resolve()
    environment = {"WINEPREFIX": str(folder.parent / "bench-prefix"), "WINEDEBUG": "-all", "EXAMPLE_DEVICE": "cpu",
                   "WINEDLLOVERRIDES": "mscoree=;mshtml=;winemenubuilder.exe="}
    with tempfile.TemporaryDirectory() as scratch:
        bench = WineBench(folder, Path(scratch), arguments.runs, environment)
        with bench.wine_running():
            device = figures_of(bench, ["wine", *bench.load("describe")])
            environment["EXAMPLE_STEPS_PER_MS"] = str(device["steps_per_ms"])
            print(device["name"])
            show("", "plain", "with Backstall", "target")
            show_costs(bench, "clSetKernelArg", bench.load("arguments", 3000), 1000, 3)
            show_costs(bench, "An empty launch", bench.load("launches", 30, 1000, 0), 1000, None)


if __name__ == "__main__":
    main()
