"""Measures Backstall against its targets, and prints each figure beside the plain run. A miss is not an error."""

import argparse
import os
import tempfile
import time
from pathlib import Path
from typing import Callable

import cuda_targets
import cuda_untuned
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
            "clpeak", "darktable", "cuda-waits", "cuda-launches", "torch-transfers", "cupy", "torch-overhead", "jax",
            *cuda_untuned.PROGRAMS, "torch-profiler"]
Section = Callable[[Bench], None]
SECTIONS: dict[str, list[Section]] = {
    "cuda": [cuda_targets.cuda, cuda_untuned.cuda_untuned],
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
                        help="the programs to measure in the sections that have several")
    parser.add_argument("--devices", nargs="+", choices=list(SECTIONS), default=list(SECTIONS))
    parser.add_argument("--runs", type=int, default=5, help="runs of each variant, of which the median counts")
    parser.add_argument("--bin", type=Path, default=ROOT / "build/bin", help="the folder with the built programs")
    parser.add_argument("--keep", type=Path, metavar="FOLDER",
                        help="where to keep each program's last recording from opencv, openmm, overhead and CUDA's")
    parser.add_argument("--no-doctor", action="store_true", help="keep the calibration that the devices have")
    return parser.parse_args()


def select_device(bench: Bench, kind: str) -> str:
    """Returns the device's name. Raises RuntimeError if there is no such device."""
    if kind == "cuda":
        bench.environment |= cuda_targets.ENVIRONMENT
        return bench.run([str(bench.bin / "bench-cuda"), "--describe"]).output.decode().strip()
    bench.environment["EXAMPLE_DEVICE"] = kind
    device = bench.run(bench.load("describe")).json()
    bench.environment["EXAMPLE_STEPS_PER_MS"] = str(device["steps_per_ms"])
    return str(device["name"])


def measure_device(bench: Bench, kind: str, only: list[str]) -> None:
    sections = [section for section in SECTIONS[kind] if section.__name__ in only]
    if not sections:
        return
    try:
        print(f"\n{select_device(bench, kind)}")
    except RuntimeError as error:
        print(f"\nThere is no {kind.upper()} device, so its benchmarks are skipped: {error}")
        return
    show("", "plain", "with Backstall", "target")
    for section in sections:
        print(f"{section.__name__}:")
        start = time.monotonic()
        try:
            section(bench)
        except (RuntimeError, OSError) as error:
            print(f"  could not be measured: {error}")
        print(f"  This section took {time.monotonic() - start:.0f} s.")


def main() -> None:
    arguments = parse_arguments()
    # The benchmarks run in a scratch folder, where a relative path would not work.
    for variable in ("DARKTABLE_ROOT", "OPENMM_ROOT"):
        if root := os.environ.get(variable):
            os.environ[variable] = os.path.abspath(root)
    if arguments.keep:
        arguments.keep.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        def new_bench() -> Bench:
            return Bench(arguments.bin.resolve(), Path(scratch), arguments.runs, {}, arguments.programs, arguments.keep)

        if not arguments.no_doctor:
            bench = new_bench()
            doctor = bench.run(bench.backstall("doctor"))
            print(f"{doctor.output.decode()}\ndoctor took {doctor.wall_s:.1f} s; the target is 20 s.")
        for kind in arguments.devices:
            measure_device(new_bench(), kind, arguments.only)


if __name__ == "__main__":
    main()
