"""The parts of the CUDA benchmarks that need NVIDIA's toolkit: a program built by nvcc, and counting with CUPTI."""

import shutil
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from harness import Bench, Json, show
from workload import WORKLOADS, loop_timing


def toolkit() -> Path:
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if not nvcc:
        raise RuntimeError("nvcc was not found; install NVIDIA's CUDA toolkit")
    return Path(nvcc).resolve().parent.parent


def build_thread_streams(bench: Bench, runtime: str) -> list[str]:
    """The runtime is static or shared."""
    program = bench.scratch / f"thread-streams-{runtime}"
    if not program.exists():
        root = toolkit()
        bench.run([str(root / "bin/nvcc"), "-O2", "-std=c++17", "-arch=native", "--default-stream", "per-thread",
                   "--cudart", runtime, f"-Xlinker=-rpath,{root}/lib64:{root}/lib",
                   str(WORKLOADS / "thread_streams.cu"), "-o", str(program)])
    return [str(program)]


def build_counter(bench: Bench) -> Path:
    counter = bench.scratch / "libcupti-counter.so"
    if counter.exists():
        return counter
    root = toolkit()
    # CUPTI is in one of two places in a toolkit, and also comes with PyTorch.
    for place in (root, root / "extras/CUPTI", *Path(sysconfig.get_path("purelib")).glob("nvidia/*")):
        libraries = sorted(place.glob("lib*/libcupti.so*"))
        if libraries and (place / "include/cupti.h").exists():
            bench.run(["c++", "-std=c++17", "-O1", "-shared", "-fPIC", f"-I{place}/include", f"-I{root}/include",
                       str(WORKLOADS / "cupti_counter.cpp"), str(libraries[0]), f"-Wl,-rpath,{libraries[0].parent}",
                       "-o", str(counter)])
            return counter
    raise RuntimeError(f"CUPTI was not found in {root}")


@dataclass
class CountedRun:
    """One run that Backstall and CUPTI both watch, so that a framework's choice of kernels is the same for both."""

    name: str
    result: str
    report: Json
    cupti_lines: list[str]

    def cupti_total(self, kind: str) -> int:
        return sum(int(line.split()[1]) for line in self.cupti_lines if line.startswith(kind))

    def show_count(self, what: str, kind: str, field: str) -> None:
        theirs, ours = self.cupti_total(kind), self.report[field]
        show(f"{self.name}: {what}, by CUPTI and recorded", str(theirs), str(ours), "equal", ours == theirs > 0)

    def show_launches(self) -> None:
        self.show_count("launches", "kernel", "launch_count")

    def show_transfers(self) -> None:
        self.show_count("bytes moved", "transferred", "transfer_bytes")


def run_counted(bench: Bench, counter: Path, name: str, command: list[str]) -> CountedRun:
    folder = (bench.keep or bench.scratch).resolve()
    recording, counts = folder / f"{name}-counted.bst", folder / f"{name}-cupti.txt"
    counts.write_text("")
    # Only the program gets the counter, and not the measuring that `run` may do afterwards.
    finished = bench.run(bench.backstall("run", "-o", str(recording), "--", "env", f"CUDA_INJECTION64_PATH={counter}",
                                         f"CUPTI_COUNTS={counts}", *command))
    report = bench.run(bench.backstall("report", str(recording), "--format", "json")).json()
    return CountedRun(name, loop_timing(finished).result, report, counts.read_text().splitlines())
