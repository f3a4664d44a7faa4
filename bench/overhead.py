"""Checks that Backstall does not slow down real programs, whether or not the fixes have anything to gain."""

from typing import Callable

from harness import Bench, Json, show_ratio, show_slowdown
from programs import Darktable
from workload import WORKLOADS, Workload, ffmpeg_timing, hashcat_timing

Variant = Callable[[], Json]


def show_fix_overhead(name: str, first_plain: Json, fixed: Json, second_plain: Json) -> Json:
    """Returns the mean of the two plain series."""
    plain = {key: (first_plain[key] + second_plain[key]) / 2 for key in first_plain}
    show_slowdown(f"{name}, fixed", plain["wall_s"], fixed["wall_s"], 2)
    show_slowdown("  the noise: plain against plain", first_plain["wall_s"], second_plain["wall_s"], None)
    return plain


def overhead(bench: Bench) -> None:
    """Measures `fix` and `run` on a GPU, by each program's own clock."""
    def measure(program: Workload) -> None:
        # The first run fills the cache of compiled kernels.
        program.plain()
        first, fixed, recorded, second = bench.in_turn(program.plain, program.fixed, program.recorded, program.plain)
        plain = show_fix_overhead(program.name, first, fixed, second)
        show_ratio(f"{program.name}, fixed: CPU time", plain["cpu_s"], fixed["cpu_s"], None)
        show_ratio(f"{program.name}, recorded", plain["wall_s"], recorded["wall_s"], 1.15)
        show_ratio(f"{program.name}, recorded: CPU time", plain["cpu_s"], recorded["cpu_s"], None)
        program.show_results()

    bench.measure_programs({
        "ffmpeg": lambda: measure(Workload(bench, "ffmpeg", "full", ffmpeg_timing)),
        "hashcat": lambda: measure(Workload(bench, "hashcat", "full", hashcat_timing)),
        "pyopencl": lambda: measure(Workload(bench, "pyopencl", "full")),
        "clblast": lambda: measure(Workload(bench, "clblast", "full"))})


def workloads(bench: Bench) -> None:
    """Measures `fix` on a CPU device, where it has nothing to gain, by the whole process's time."""
    def measure(name: str, plain: Variant, fixed: Variant) -> None:
        show_fix_overhead(name, *bench.in_turn(plain, fixed, plain))

    def measure_script(name: str) -> None:
        def timed(launcher: list[str]) -> Variant:
            return lambda: {"wall_s": bench.run([str(WORKLOADS / f"{name}.sh"), "small", *launcher]).wall_s}

        timed([])()
        measure(name, timed([]), timed(bench.fixer()))

    def measure_darktable() -> None:
        program = Darktable(bench, "small")
        measure("darktable", lambda: program.export([]), lambda: program.export(bench.fixer()))

    bench.measure_programs({
        "ffmpeg": lambda: measure_script("ffmpeg"), "hashcat": lambda: measure_script("hashcat"),
        "clpeak": lambda: measure_script("clpeak"), "pyopencl": lambda: measure_script("pyopencl"),
        "darktable": measure_darktable})
