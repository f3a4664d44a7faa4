"""Predicted against measured savings, for every pair of programs in examples/."""

import statistics

from harness import Bench, Json, show

# What following a finding's advice is meant to save; wall time unless it is named here.
SAVED_QUANTITY = {"spin-wait": "cpu_s", "memory-held": "bytes", "deferred-free": "bytes", "leak": "bytes"}


def saving_in(report: Json, finding_id: str, quantity: str) -> float | None:
    savings = [each["saves"][quantity] or 0 for each in report["findings"] if each["id"] == finding_id]
    return sum(savings) if savings else None


def error_of_pair(bench: Bench, name: str) -> float | None:
    finding_id = name.removesuffix("-lockstep").removeprefix("gl-")
    quantity = SAVED_QUANTITY.get(finding_id, "wall_s")
    wasteful, improved = (str(bench.bin / "examples" / f"{name}-{variant}") for variant in ("wasteful", "improved"))

    def recorded(program: str) -> Json:
        bench.run(bench.recorder() + [program])
        return bench.report()

    improved_report = recorded(improved)
    if saving_in(improved_report, finding_id, quantity) is not None:
        show(name, "", "the improved program too", "", False)
    first = recorded(wasteful)
    if saving_in(first, finding_id, quantity) is None:
        show(name, "", "not found here")
        return None
    if quantity == "bytes":
        predicted = (saving_in(first, finding_id, quantity) or 0) / 2**20
        measured, unit = (first["peak_device_bytes"] - improved_report["peak_device_bytes"]) / 2**20, "MiB"
    else:
        prediction, before, after = bench.in_turn(
            lambda: {quantity: saving_in(recorded(wasteful), finding_id, quantity) or 0},
            lambda: bench.run([wasteful]).json(), lambda: bench.run([improved]).json())
        predicted, measured = 1000 * prediction[quantity], 1000 * (before[quantity] - after[quantity])
        unit = "ms CPU" if quantity == "cpu_s" else "ms"
    error: float = 100 * (predicted / measured - 1)
    show(f"{name}: measured, predicted", f"{measured:.4g} {unit}", f"{predicted:.4g} ({error:+.0f}%)", "within 20%",
         abs(error) <= 20)
    return abs(error)


def predictions(bench: Bench) -> None:
    names = sorted(path.name.removesuffix("-wasteful") for path in (bench.bin / "examples").glob("*-wasteful"))
    errors = [error for name in names if (error := error_of_pair(bench, name)) is not None]
    median = statistics.median(errors)
    show("Median error", "", f"{median:.1f}%", "<= 10%", median <= 10)
