"""The section `cuda`: the loads and the programs on which the CUDA backend is tuned, against their targets."""

import sys

from cuda_toolkit import build_counter, run_counted
from harness import Bench, show_at_most, show_ratio, show_slowdown, show_speed_up
from turns import Turns
from workload import WORKLOADS

PYTHON_PROGRAMS = [sys.executable, str(WORKLOADS / "cuda_programs.py")]
# JAX would take most of the device's memory, which several processes share here. With a seed of its own, each Python
# would lay out its dictionaries differently.
ENVIRONMENT = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "PYTHONHASHSEED": "0"}
PLAIN_AND_FIXED = ["plain", "fixed"]
ALL_VARIANTS = ["plain", "fixed", "recorded"]
# For each process, where a slowdown of a few percent is to be told from noise.
TURNS = 6
# A kernel's length in milliseconds, and the limits in percent on the CPU use and on the slowdown.
WAITS = [("20", 3, 0.5), ("2", 8, 2), ("0.2", None, None), ("0.02", None, 2)]


def driver_waits(bench: Bench) -> None:
    turns = Turns(bench, [str(bench.bin / "bench-cuda")], "cuda-waits")
    turns.measure({f"waits-{length}": ["plain", "fixed", "blocking"] for length, _, _ in WAITS})
    for length, max_cpu, max_slowdown in WAITS:
        plain, fixed, blocking = (turns.median(f"waits-{length}", each) for each in ("plain", "fixed", "blocking"))
        show_at_most(f"Waits of {length} ms: CPU", plain["cpu_percent"], fixed["cpu_percent"], max_cpu, "%")
        show_slowdown(f"Waits of {length} ms: time", plain["wall_s"], fixed["wall_s"], max_slowdown)
        show_at_most("  with the driver's blocking flag instead: CPU", None, blocking["cpu_percent"], None, "%")
        show_slowdown("  with the driver's blocking flag instead: time", plain["wall_s"], blocking["wall_s"], None)
    turns.show_results()


def show_tiny_launches(turns: Turns, loop: str, what: str) -> None:
    turns.show_slowdown(what, loop, "fixed", 2)
    turns.show_recorded_ratio(what, loop, 1.15)


def driver_launches(bench: Bench) -> None:
    turns = Turns(bench, [str(bench.bin / "bench-cuda")], "cuda-launches").measure({"launches": ALL_VARIANTS}, TURNS)
    show_tiny_launches(turns, "launches", "Tiny launches from C++")
    turns.show_results()


def speed_ups(bench: Bench, name: str, targets: dict[str, tuple[float, float]]) -> None:
    """Each process gets one turn, so that the time which a fix takes to learn counts."""
    turns = Turns(bench, PYTHON_PROGRAMS, name).measure({loop: PLAIN_AND_FIXED for loop in targets})
    for loop, (min_speed_up, max_cpu_ratio) in targets.items():
        plain, fixed = turns.median(loop, "plain"), turns.median(loop, "fixed")
        show_speed_up(f"{loop}, fixed", plain["wall_s"], fixed["wall_s"], min_speed_up)
        show_ratio(f"{loop}, fixed: CPU time", plain["cpu_s"], fixed["cpu_s"], max_cpu_ratio)
    turns.show_results()


def torch_overhead(bench: Bench) -> None:
    trainings = {"torch-training": "Training on batches of 64", "torch-batch128": "Training on batches of 128"}
    turns = Turns(bench, PYTHON_PROGRAMS, "torch-overhead")
    turns.measure(dict.fromkeys(["torch-tiny", *trainings], ALL_VARIANTS), turns=TURNS)
    show_tiny_launches(turns, "torch-tiny", "Tiny launches from PyTorch")
    for loop, what in trainings.items():
        turns.show_slowdown(what, loop, "fixed", 2)
        turns.show_slowdown(what, loop, "recorded", 3)
    turns.show_results()


def jax(bench: Bench) -> None:
    turns = Turns(bench, PYTHON_PROGRAMS, "jax").measure({"jax-filter": PLAIN_AND_FIXED})
    plain, fixed = turns.median("jax-filter", "plain"), turns.median("jax-filter", "fixed")
    turns.show_slowdown("jax-filter", "jax-filter", "fixed", 0)
    show_ratio("jax-filter, fixed: CPU time", plain["cpu_s"], fixed["cpu_s"], None)
    counted = run_counted(bench, build_counter(bench), "jax-filter", PYTHON_PROGRAMS + ["jax-filter"])
    counted.show_launches()
    counted.show_transfers()
    turns.results["jax-filter", 0].add(counted.result)
    turns.show_results()


def cuda(bench: Bench) -> None:
    bench.measure_programs({
        "cuda-waits": lambda: driver_waits(bench),
        "cuda-launches": lambda: driver_launches(bench),
        "torch-transfers": lambda: speed_ups(bench, "torch-transfers",
                                             {"torch-filter": (9, 0.8), "torch-resnet50": (1.7, 1)}),
        "cupy": lambda: speed_ups(bench, "cupy", {"cupy-filter": (2.5, 1)}),
        "torch-overhead": lambda: torch_overhead(bench),
        "jax": lambda: jax(bench)})
