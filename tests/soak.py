"""Records an OpenCL and an OpenGL program with all fixes, and a busy loop with --keep-last, for ten minutes.

It checks that their memory stays flat, and that the loop's recording keeps to its size.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support import ALL_FIXES, BACKSTALL, example, own_home, scenario

# How much more the run may use in its last quarter than in its second. Caches fill during the first quarter.
ALLOWED_GROWTH = {"resident KiB": 2048, "mappings": 16, "descriptors": 0, "threads": 1}
KEEP_LAST_BYTES = 64 << 20


def resource_use(pid):
    process = Path("/proc", str(pid))
    return {"resident KiB": int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") // 1024,
            "mappings": len((process / "maps").read_text().splitlines()),
            "descriptors": len(os.listdir(process / "fd")), "threads": len(os.listdir(process / "task"))}


def is_flat(name, samples):
    quarter = len(samples) // 4
    flat = True
    for what, allowed in ALLOWED_GROWTH.items():
        early, late = (statistics.median_low(sample[what] for sample in part)
                       for part in (samples[quarter:2 * quarter], samples[-quarter:]))
        print(f"{name}, {what}: {early} then {late}{'' if late - early <= allowed else '  GROWS'}")
        flat = flat and late - early <= allowed
    return flat


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600)
    seconds = parser.parse_args().seconds
    programs = {"OpenCL": scenario("soak", seconds + 5),
                "OpenGL": example("pixel-buffer") + [str(60 * (seconds + 5)), "32", "32"]}
    with tempfile.TemporaryDirectory() as folder:
        launchers = {name: subprocess.Popen([BACKSTALL, "run", "-o", f"{folder}/{name}.bst",
                                             f"--fix={ALL_FIXES},sharing", "--", *program])
                     for name, program in programs.items()}
        launchers["busy"] = subprocess.Popen([BACKSTALL, "run", "-o", f"{folder}/busy.bst", "--keep-last",
                                              str(KEEP_LAST_BYTES), "--", *scenario("service")],
                                             stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
        samples = {}
        disk = []
        try:
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                time.sleep(1)
                disk.append(max(path.stat().st_size for path in Path(folder).glob("busy.bst.parts-*/process-all")))
                for name, launcher in launchers.items():
                    if launcher.poll() is not None:
                        sys.exit(f"the {name} program ended early")
                    # The signal witness is started before the program.
                    child = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()[-1]
                    samples.setdefault(f"{name} program", []).append(resource_use(child))
                    samples.setdefault(f"{name} launcher", []).append(resource_use(launcher.pid))
        finally:
            for launcher in launchers.values():
                launcher.terminate()
                launcher.wait()
    print(f"busy recording, KiB on disk: {disk[len(disk) // 4] >> 10} then {disk[-1] >> 10}")
    is_bounded = disk[-1] <= KEEP_LAST_BYTES
    return 0 if all([is_flat(name, series) for name, series in samples.items()]) and is_bounded else 1


if __name__ == "__main__":
    with own_home():
        sys.exit(main())
