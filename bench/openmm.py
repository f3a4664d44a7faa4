"""Benchmarks on OpenMM, which makes many short calls and waits, and transfers next to nothing."""

from harness import Bench, show, show_at_most, show_ratio, show_slowdown
from workload import Workload

# The large fluid's energy differs in its last digit between plain runs too.
MAX_ENERGY_SPREAD = 1e-6


def measure(program: Workload, max_slowdown_percent: float, max_cpu_percent: float | None) -> None:
    plain, fixed, recorded = program.bench.in_turn(program.plain, program.fixed, program.recorded)
    show_slowdown(f"{program.name}, fixed", plain["wall_s"], fixed["wall_s"], max_slowdown_percent)
    show_at_most(f"{program.name}, fixed: CPU", 100 * plain["cpu_share"], 100 * fixed["cpu_share"], max_cpu_percent,
                 "%")
    show_ratio(f"{program.name}, recorded", plain["wall_s"], recorded["wall_s"], 1.15)
    energies = [float(result) for result in program.results]
    spread = (max(energies) - min(energies)) / abs(min(energies))
    show(f"{program.name}: relative spread of the energies", "", f"{spread:.2g}", f"<= {MAX_ENERGY_SPREAD:g}",
         spread <= MAX_ENERGY_SPREAD)


def openmm(bench: Bench) -> None:
    bench.measure_programs({
        "openmm-small": lambda: measure(Workload(bench, "openmm", "small"), 1.5, None),
        "openmm-large": lambda: measure(Workload(bench, "openmm", "large"), 1, 65)})
