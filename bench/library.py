"""Benchmarks of the two programs on the library, beside their naive modes, darktable and scikit-image."""

import hashlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

from harness import Bench, Json, show, show_at_most
from programs import Darktable

MIB = 2 ** 20
WIDTH, HEIGHT, SCALES, ITERATIONS = 8288, 5520, 10, 10
SIDE = 512
CURED = {"tile-overlap", "memory-held", "deferred-free"}


def require_library(bench: Bench) -> None:
    if not (bench.bin / "bench-memory").exists():
        raise RuntimeError("bench-memory is not built; it needs the CMake option BACKSTALL_LIBRARY")


def run_data_script(bench: Bench, needs: str, *arguments: object) -> bytes:
    for python in sys.executable, "/usr/bin/python3":
        if subprocess.run([python, "-c", f"import {needs}"], capture_output=True).returncode == 0:
            return bench.run([python, str(Path(__file__).with_name("library_data.py")), *map(str, arguments)]).output
    raise RuntimeError(f"no python3 has the module {needs}; install it with: apt-get install python3-{needs}")


def probe_memory(bench: Bench, what: str) -> Json:
    return bench.run([str(bench.bin / "bench-memory"), what, bench.environment["EXAMPLE_DEVICE"]]).json()


def program(bench: Bench, name: str, *arguments: object) -> list[str]:
    return [str(bench.bin / name), "--stats", "--device", bench.environment["EXAMPLE_DEVICE"], *map(str, arguments)]


def numbers(stats: Json) -> Json:
    return {key: value for key, value in stats.items() if isinstance(value, (int, float))} | {
        kernel["name"] + "_s": kernel["device_s"] for kernel in stats.get("kernels", [])}


def record(bench: Bench, command: list[str]) -> Json:
    """Backstall's report, with the program's own statistics in it."""
    stats = bench.run(bench.recorder() + command).json()
    return bench.report() | {"stats": stats}


def digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha1").digest()


def show_speed_up(what: str, baseline_s: float, figure_s: float, target: float | None) -> None:
    ratio = baseline_s / figure_s
    show(what, f"{baseline_s:.4g} s", f"{figure_s:.4g} s, {ratio:.2f}x", f">= {target:g}x" if target else "",
         ratio >= target if target else None)


def show_findings(naive: Json, report: Json) -> None:
    before, after = (CURED & {finding["id"] for finding in each["findings"]} for each in (naive, report))
    show("Findings that the library cures", ", ".join(sorted(before)), ", ".join(sorted(after)) or "none", "none",
         bool(before) and not after)


def show_kernel(name: str, min_bytes: float, device_s: float, bandwidth: float) -> None:
    """Compares a kernel's time with the time to copy, on the device, the bytes that the kernel must move."""
    show(f"Kernel {name}, against the memory's bandwidth", f"{1000 * min_bytes / bandwidth:.3g} ms",
         f"{1000 * device_s:.3g} ms, {min_bytes / bandwidth / device_s:.0%}")


def darktable_filter_s(bench: Bench) -> float:
    darktable = Darktable(bench, "full")

    def export() -> Json:
        (darktable.work / "out.pfm").unlink(missing_ok=True)
        found = re.search(rb"took ([0-9.]+) secs[^\n]*processed `diffuse or sharpen' on GPU",
                          bench.run(darktable.command).output)
        if not found:
            raise RuntimeError("darktable did not run the filter on the GPU")
        return {"filter_s": float(found[1])}
    return float(bench.in_turn(export)[0]["filter_s"])


def diffusion(bench: Bench) -> None:
    require_library(bench)
    source, result, nowhere = (bench.scratch / name for name in ("photo.pfm", "diffused.pfm", "nowhere.pfm"))
    run_data_script(bench, "numpy", "image", source, WIDTH, HEIGHT)
    nowhere.symlink_to(os.devnull)

    def command(mebibytes: int, output: Path, *options: str) -> list[str]:
        return program(bench, "backstall-diffuse", source, "-o", output, "--scales", SCALES, "--iterations", ITERATIONS,
                       "--budget", f"{mebibytes}M", *options)

    roomy = record(bench, command(4982, result))
    expected = digest(result)
    naive_report = record(bench, command(4982, nowhere, "--naive"))
    naive, plain = bench.in_turn(lambda: numbers(bench.run(command(4982, nowhere, "--naive")).json()),
                                 lambda: numbers(bench.run(command(4982, nowhere)).json()))
    show_speed_up("In 4982 MiB, beside --naive", naive["wall_s"], plain["wall_s"], 1.6)
    show_at_most("Its CPU time", naive["cpu_s"], plain["cpu_s"], None, " s")
    show_at_most("Its work", naive["work_ratio"], plain["work_ratio"], 1.05, "x")
    show_at_most("Its peak, by Backstall", naive_report["peak_device_bytes"] / MIB, roomy["peak_device_bytes"] / MIB,
                 4982, " MiB")
    show_findings(naive_report, roomy)
    bandwidth = probe_memory(bench, "bandwidth")["bytes_per_s"]
    show("A copy on the device", f"{bandwidth / 1e9:.0f} GB/s", "")
    for kernel in roomy["kernels"]:
        # Each launch moves three images, counting those that it reads and those that it writes.
        show_kernel(kernel["name"], 3 * 16 * WIDTH * HEIGHT * SCALES * ITERATIONS, kernel["device_s"], bandwidth)

    tight = record(bench, command(1405, result))
    small, = bench.in_turn(lambda: numbers(bench.run(command(1405, nowhere)).json()))
    show_at_most("In 1405 MiB", None, small["wall_s"], 3, " s")
    show_at_most("Its CPU time", None, small["cpu_s"], None, " s")
    show_at_most("Its uploads and downloads", None, small["moved_bytes"] / MIB, None, " MiB")
    show_at_most("Its work", None, small["work_ratio"], 1.05, "x")
    show_at_most("Its peak, by Backstall", None, tight["peak_device_bytes"] / MIB, 1405, " MiB")
    same = digest(result) == expected
    show("Its bits", "", "the same" if same else "others", "the same", same)
    source.unlink()
    result.unlink()
    show_speed_up("In 4982 MiB, beside darktable", darktable_filter_s(bench), plain["wall_s"], 3)


def isosurface(bench: Bench) -> None:
    require_library(bench)
    source, result = bench.scratch / "volume.raw", bench.scratch / "mesh.ply"
    run_data_script(bench, "numpy", "volume", source, SIDE)
    voxels = SIDE ** 3
    command = program(bench, "backstall-isosurface", source, "--size", f"{SIDE},{SIDE},{SIDE}", "--type", "float",
                      "--level", 0, "-o", result)
    naive_report = record(bench, command + ["--naive"])
    report = record(bench, command)
    expected = digest(result)
    streamed = record(bench, command + ["--budget", "128M"])
    same = digest(result) == expected
    naive, plain = numbers(naive_report["stats"]), bench.in_turn(lambda: numbers(bench.run(command).json()))[0]
    show(f"On {report['stats']['device']}", "--naive", f"{plain['triangles']:,.0f} triangles")
    show_at_most("Device time", 1000 * naive["device_s"], 1000 * plain["device_s"], 3, " ms")
    show_at_most("Scratch for each voxel", naive["scratch_bytes"] / voxels, plain["scratch_bytes"] / voxels, 1, " B")
    show_at_most("The peak, by Backstall", naive_report["peak_device_bytes"] / MIB, report["peak_device_bytes"] / MIB,
                 None, " MiB")
    show_at_most("The peak in slabs, by Backstall", None, streamed["peak_device_bytes"] / MIB, 128, " MiB")
    show("The mesh from slabs", "", "the same" if same else "another", "the same", same)
    show_findings(naive_report, report)
    bandwidth = probe_memory(bench, "bandwidth")["bytes_per_s"]
    # Each vertex reads about one sample that no other vertex reads. The scan has two words for 256 x 31 voxels.
    for name, min_bytes in {"classify": voxels * (4 + 1 / 8), "count": plain["scratch_bytes"],
                            "scan": 16 * voxels / (256 * 31), "vertices": (24 + 4) * plain["vertices"],
                            "triangles": 12 * plain["triangles"]}.items():
        show_kernel(name, min_bytes, plain[name + "_s"], bandwidth)
    if returned := probe_memory(bench, "returned"):
        show("Scratch by the driver's count: 256, then 512 MiB", "", f"{returned['peak_bytes'] / MIB:.0f} MiB")
        show("The same after trim()", "", f"{returned['left_bytes'] / MIB:.0f} MiB, {returned['trim_s']:.3f} s")

    ours = json.loads(run_data_script(bench, "numpy", "ply", result))
    theirs = json.loads(run_data_script(bench, "skimage", "scikit_image", source, SIDE))
    source.unlink()
    show("Time, beside scikit-image", f"{theirs['wall_s']:.3g} s", f"{1000 * plain['device_s']:.3g} ms")
    for measure, limit in ("area", .2), ("volume", None):
        show_at_most(f"The {measure}'s distance from scikit-image's", None,
                     100 * abs(ours[measure] / theirs[measure] - 1), limit, "%")
