"""The section `cuda_untuned`: programs on which nothing is tuned, and which Backstall must see whole and not harm."""

import functools
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from cuda_targets import ALL_VARIANTS, PYTHON_PROGRAMS, TURNS
from cuda_toolkit import CountedRun, build_counter, build_thread_streams, run_counted
from harness import Bench, show, show_ratio
from turns import Turns
from workload import loop_timing

PROGRAMS = ["torch-loader", "torch-compile", "torch-generate", "numba-heat", "nvcc-static", "nvcc-shared"]


def program_and_loop(bench: Bench, name: str) -> tuple[list[str], str]:
    if name.startswith("nvcc-"):
        return build_thread_streams(bench, name.removeprefix("nvcc-")), "streams"
    return PYTHON_PROGRAMS, name


def count(bench: Bench, name: str, counter: Future[Path]) -> CountedRun:
    program, loop = program_and_loop(bench, name)
    return run_counted(bench, counter.result(), name, program + [loop])


def measure(bench: Bench, name: str, counted: Future[CountedRun]) -> None:
    program, loop = program_and_loop(bench, name)
    turns = Turns(bench, program, name).measure({loop: ALL_VARIANTS}, TURNS)
    turns.show_slowdown(name, loop, "fixed", 2)
    show_ratio(f"{name}, fixed: CPU time", turns.median(loop, "plain")["cpu_s"], turns.median(loop, "fixed")["cpu_s"],
               None)
    turns.show_recorded_ratio(name, loop, None)
    turns.show_results()
    counted.result().show_launches()


def profile(bench: Bench, launcher: list[str]) -> str:
    return loop_timing(bench.run(launcher + PYTHON_PROGRAMS + ["torch-profiler"])).result


def show_profiles(profiles: list[Future[str]]) -> None:
    same = len({each.result() for each in profiles}) == 1
    show("PyTorch's profiler sees, fixed and recorded", "", "the same" if same else "other commands", "the same", same)


def cuda_untuned(bench: Bench) -> None:
    launchers: list[list[str]] = [[], bench.fixer(), bench.recorder()]
    # These runs are not timed, so they run side by side. They also fill the caches of compiled kernels.
    with ThreadPoolExecutor(len(PROGRAMS) + 4) as pool:
        counter = pool.submit(build_counter, bench)
        counted = {name: pool.submit(count, bench, name, counter) for name in PROGRAMS if bench.selects(name)}
        profiles = [pool.submit(profile, bench, launcher) for launcher in launchers if bench.selects("torch-profiler")]
    bench.measure_programs({"torch-profiler": lambda: show_profiles(profiles)} |
                           {name: functools.partial(measure, bench, name, run) for name, run in counted.items()})
