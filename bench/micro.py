"""Benchmarks on small loads of our own."""

import shutil
import struct
from pathlib import Path

from harness import Bench, show, show_at_most, show_slowdown

MEBIBYTE = 1 << 20


def waits(bench: Bench) -> None:
    cases = [
        ("20 ms kernels", bench.load("waits", 30, 20, 20), 2, 0.5),
        ("2 ms kernels", bench.load("waits", 300, 2, 2), 7, 1),
        ("0.02 ms kernels", bench.load("waits", 15000, 0.02, 0.02), None, 2),
        ("0.1 to 50 ms kernels, uniform", bench.load("waits", 40, 0.1, 50), 8, 2),
        ("0.1 to 50 ms kernels, log-uniform", bench.load("waits", 100, 0.1, 50, "log"), 8, 2),
        ("a full queue of 0.2 ms kernels", bench.load("launches", 1, 3000, 0.2), None, None),
    ]
    for name, load, max_cpu, max_slowdown in cases:
        plain, fixed = bench.load_in_turn(load, bench.fixer())
        show_at_most(f"{name}: CPU", 100 * plain["cpu_share"], 100 * fixed["cpu_share"], max_cpu, "%")
        show_slowdown(f"{name}: time", plain["each_s"], fixed["each_s"], max_slowdown)


def launches(bench: Bench) -> None:
    plain, recorded = bench.load_in_turn(bench.load("launches", 30, 1000, 0), bench.recorder())
    show("Recording 1,000 empty launches", f"{plain['each_s'] * 1000:.3g} ms",
         f"{recorded['each_s'] / plain['each_s']:.2f}x", "<= 1.25x", recorded["each_s"] <= 1.25 * plain["each_s"])


def transfers(bench: Bench) -> None:
    for direction in ("write", "read"):
        plain, fixed = bench.load_in_turn(bench.load("image", direction), bench.fixer())
        show_at_most(f"Blocking 307 MiB image {direction}", 1000 * plain["each_s"], 1000 * fixed["each_s"], 10, " ms")
    show_at_most("Its extra host memory, pinned included", None,
                 (fixed["peak_host_bytes"] - plain["peak_host_bytes"]) / MEBIBYTE, 64, " MiB")


def pool(bench: Bench) -> None:
    plain, pooled = bench.load_in_turn(bench.load("churn", 65536), bench.fixer("--with", "pool"))
    show_at_most("Create, use and release 64 KiB", 1000 * plain["each_s"], 1000 * pooled["each_s"], 0.03, " ms")


def queues(bench: Bench) -> None:
    """The fixes' cost for a call must not grow with the number of live queues."""
    for count in (2000, 32000):
        plain, fixed = bench.load_in_turn(bench.load("queues", count), bench.fixer())
        show_slowdown(f"A launch on each of {count} live queues, fixed", plain["each_s"], fixed["each_s"], None)


def calls(bench: Bench) -> None:
    thousands = 10000
    plain, recorded = bench.load_in_turn(bench.load("arguments", thousands), bench.recorder())
    ratio = recorded["each_s"] / plain["each_s"]
    show("A recorded clSetKernelArg", f"{plain['each_s'] * 1e6:.3g} ns", f"{ratio:.2f}x", "<= 3x", ratio <= 3)
    show_at_most("Its size in the file", None, bench.recording.stat().st_size / (1000 * thousands), 8, " B")
    show_at_most("The program's extra memory, 10 million calls", None,
                 (recorded["peak_host_bytes"] - plain["peak_host_bytes"]) / MEBIBYTE, 32, " MiB")
    if shutil.which("cliloader"):
        tracer = ["cliloader", "--quiet", "--chrome-call-logging", "--dump-dir", str(bench.scratch / "cliloader")]
        plain, traced = bench.load_in_turn(bench.load("arguments", 200), tracer)
        show("The same under cliloader's call trace", "", f"{traced['each_s'] / plain['each_s']:.1f}x")


def unpacked_bytes(recording: Path) -> int:
    """Adds up the sizes in the chunks' headers, as docs/format.md describes them."""
    total = 0
    with recording.open("rb") as file:
        file.seek(16)
        while header := file.read(16):
            _, _, packed_size, size = struct.unpack("<IIII", header)
            total += size
            file.seek(packed_size, 1)
    return total


def analysis(bench: Bench) -> None:
    """Times the report on large recordings. Each launch makes three calls, as it also sets two arguments."""
    for millions in (1, 10):
        bench.run(bench.recorder() + bench.load("launches", millions * 334, 1000, 0))
        report = bench.run(bench.backstall("report", str(bench.recording)))
        is_target = millions == 10
        show_at_most(f"Analysing {millions} million calls: time", None, report.wall_s, 5 if is_target else None, " s")
        show_at_most(f"Analysing {millions} million calls: memory", None, report.peak_bytes / MEBIBYTE,
                     1024 if is_target else None, " MiB")
        show_at_most("Its memory over the unpacked recording's size", None,
                     report.peak_bytes / unpacked_bytes(bench.recording), 1.5 if is_target else None, "x")
