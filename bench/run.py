"""Measures Backstall against its targets, and prints each figure beside the plain run. A miss is not an error."""

import argparse
import os
import tempfile
from pathlib import Path
from typing import Callable

import gate
import imports
import library
import long_runs
import micro
import opencv
import opengl
import openmm
import overhead
import page
import predictions
import programs
import sharing
from harness import Bench, show

ROOT = Path(__file__).resolve().parent.parent
EPILOG = """For a darktable that is not on PATH, set DARKTABLE_ROOT to the folder that holds usr/bin/darktable-cli.
For an OpenMM that is not Debian's, set OPENMM_ROOT to the folder that holds its include and lib."""
PROGRAMS = ["opencv-video", "opencv-photo", "openmm-small", "openmm-large", "ffmpeg", "hashcat", "pyopencl", "clblast",
            "clpeak", "darktable"]
Section = Callable[[Bench], None]
SECTIONS: dict[str, list[Section]] = {
    "gpu": [micro.waits, micro.launches, micro.transfers, micro.pool, predictions.predictions, programs.darktable,
            opencv.opencv, openmm.openmm, overhead.overhead,
            opengl.opengl, sharing.native_sharing, sharing.provided_sharing, library.diffusion, library.isosurface,
            gate.gate, long_runs.long_runs],
    "cpu": [micro.calls, micro.queues, micro.analysis, predictions.predictions, overhead.workloads, page.page,
            opengl.read_pixels, imports.imports, gate.gate, long_runs.long_runs],
}


def parse_arguments() -> argparse.Namespace:
    names = sorted({section.__name__ for sections in SECTIONS.values() for section in sections})
    parser = argparse.ArgumentParser(description=__doc__, epilog=EPILOG)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=[],
                        help="the programs to measure in the sections opencv, openmm, overhead and workloads")
    parser.add_argument("--devices", nargs="+", choices=list(SECTIONS), default=list(SECTIONS))
    parser.add_argument("--runs", type=int, default=5, help="runs of each variant, of which the median counts")
    parser.add_argument("--bin", type=Path, default=ROOT / "build/bin", help="the folder with the built programs")
    parser.add_argument("--keep", type=Path, metavar="FOLDER",
                        help="where to keep each program's last recording from opencv, openmm and overhead")
    return parser.parse_args()


def measure_device(bench: Bench, kind: str, only: list[str]) -> None:
    try:
        device = bench.run(bench.load("describe")).json()
    except RuntimeError:
        print(f"\nThere is no {kind.upper()} device; its benchmarks are skipped.")
        return
    bench.environment["EXAMPLE_STEPS_PER_MS"] = str(device["steps_per_ms"])
    print(f"\n{device['name']}")
    show("", "plain", "with Backstall", "target")
    for section in SECTIONS[kind]:
        if section.__name__ not in only:
            continue
        print(f"{section.__name__}:")
        try:
            section(bench)
        except (RuntimeError, OSError) as error:
            print(f"  could not be measured: {error}")


def main() -> None:
    arguments = parse_arguments()
    # The benchmarks run in a scratch folder, where a relative path would not work.
    for variable in ("DARKTABLE_ROOT", "OPENMM_ROOT"):
        if root := os.environ.get(variable):
            os.environ[variable] = os.path.abspath(root)
    if arguments.keep:
        arguments.keep.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        def bench_with(**environment: str) -> Bench:
            return Bench(arguments.bin.resolve(), Path(scratch), arguments.runs, environment, arguments.programs,
                         arguments.keep)

        bench = bench_with()
        doctor = bench.run(bench.backstall("doctor"))
        print(f"{doctor.output.decode()}\ndoctor took {doctor.wall_s:.1f} s; the target is 20 s.")
        for kind in arguments.devices:
            measure_device(bench_with(EXAMPLE_DEVICE=kind), kind, arguments.only)


if __name__ == "__main__":
    main()
