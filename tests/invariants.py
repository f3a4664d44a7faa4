"""What must hold for the JSON report of any recording."""

BOUNDS = {"kernels", "transfers", "launches", "compiling", "set-up", "host", "idle"}
# The evidence that gives a finding's cost, under any of these names.
COSTS = ("cost_s", "copy_s", "build_s", "compile_s", "idle_s", "wait_s", "device_s")
ROUNDING = 1e-6


def time_rules(report):
    for name in ("wall", "cpu"):
        parts, total = report[f"{name}_parts"], report[f"{name}_s"]
        if total is None or None in parts.values():
            continue
        yield f"the parts of {name} time add up", abs(sum(parts.values()) - total) < ROUNDING
        yield f"Backstall is a part of {name} time", "backstall_s" in parts
        yield f"other calls are not most of {name} time", parts["other_calls_s"] < max(parts.values()) or total == 0
    in_calls = max((call["wall_s"] for call in report["calls"] if call["timed_count"] == call["count"] == 1), default=0)
    yield "a call's time is not the program's", report["wall_parts"]["program_s"] <= report["wall_s"] - in_calls + 0.01
    verdict = report["verdict"]
    yield "the verdict names a bound", verdict["bound_by"] in BOUNDS
    yield "the verdict's times fit into the run", sum(verdict["times_s"].values()) < report["wall_s"] + ROUNDING


def device_rules(report):
    busy = report["device_busy_s"]
    if busy is not None:
        parts = sum(time or 0 for time in report["device_parts"].values())
        yield "the device's parts add up", abs(parts - report["device_overlap_s"] - busy) < ROUNDING
        if report["frames"] and len(report["processes"]) == 1:
            frames = report["frames"]
            yield "frames agree with the totals", frames["count"] * frames["mean"]["device_s"] < busy + ROUNDING
    for kernel in report["kernels"]:
        times = [kernel[name] for name in ("min_s", "median_s", "max_s", "device_s")]
        holds = times == sorted(times) if kernel["timed_count"] else times == [None] * 4
        yield f"the times of {kernel['name']} are in order, or unknown", holds


def saving_rules(report):
    for finding in report["findings"]:
        cost = next((finding["evidence"][name] for name in COSTS if name in finding["evidence"]), None)
        saved = max(finding["saves"]["wall_s"] or 0, finding["saves"]["cpu_s"] or 0)
        yield f"{finding['id']} saves no more than it costs", cost is None or saved < cost + ROUNDING
    saved = sum(finding["saves"]["wall_s"] or 0 for finding in report["findings"])
    yield "the savings fit into the run", saved < report["wall_s"] + ROUNDING


def broken_invariants(report):
    return [rule for rules in (time_rules, device_rules, saving_rules) for rule, holds in rules(report) if not holds]
