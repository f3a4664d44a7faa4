"""Benchmarks on an OpenCV script whose time goes into transfers."""

from harness import Bench, show_ratio, show_speed_up
from workload import Workload


def measure(program: Workload, min_speed_up: float, max_cpu_ratio: float | None) -> None:
    plain, fixed, recorded, both = program.bench.in_turn(
        program.plain, program.fixed, program.recorded, program.recorded_with_fixes)
    show_speed_up(f"{program.name}, fixed", plain["wall_s"], fixed["wall_s"], min_speed_up)
    show_ratio(f"{program.name}, fixed: CPU time", plain["cpu_s"], fixed["cpu_s"], max_cpu_ratio)
    show_ratio(f"{program.name}, recorded", plain["wall_s"], recorded["wall_s"], 1.1)
    show_ratio(f"{program.name}, `run --fix` against `fix`", fixed["wall_s"], both["wall_s"], 1.1)
    program.show_results()


def opencv(bench: Bench) -> None:
    bench.measure_programs({
        "opencv-video": lambda: measure(Workload(bench, "opencv", "video"), 2.5, None),
        "opencv-photo": lambda: measure(Workload(bench, "opencv", "photo"), 8, 0.6)})
