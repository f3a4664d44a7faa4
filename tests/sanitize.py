"""Runs the fault tests and the fixes' property tests under sanitizers, and fails on a report from any process."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PRESETS = ["asan", "tsan"]
TARGETS = ["backstall", "scenarios", "test-driver", "fault-programs", "cuda-scenarios", "cuda-random-program"]
SUITES = ["test_faults", "test_nothing_lost", "test_random_programs", "test_cuda_faults", "test_cuda_random_programs"]


def passes(preset, suites):
    subprocess.run(["cmake", "--preset", preset], cwd=ROOT, check=True)
    subprocess.run(["cmake", "--build", f"build-{preset}", "--target", *TARGETS], cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as logs:
        log = f"log_path='{logs}/report'"
        options = {
            # Nothing is freed at exit, by design; the soak looks for leaks. PoCL's LLVM swaps the signal stack.
            "ASAN_OPTIONS": f"{log}:detect_leaks=0:use_sigaltstack=0",
            "UBSAN_OPTIONS": f"{log}:print_stacktrace=1",
            "TSAN_OPTIONS": f"{log}:die_after_fork=0:suppressions='{ROOT}/tests/faults/tsan-suppressions.txt'",
            "BACKSTALL_BIN": str(ROOT / f"build-{preset}/bin")}
        # GCC's sanitizers fail with newer kernels' address randomisation.
        done = subprocess.run(["setarch", "--addr-no-randomize", sys.executable, "-m", "unittest", *suites],
                              cwd=ROOT / "tests", env=os.environ | options)
        reports = [path.read_text(errors="replace") for path in sorted(Path(logs).iterdir())]
    print(*reports, f"{preset}: {len(reports)} processes left a report", sep="\n", flush=True)
    return done.returncode == 0 and not reports


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES)
    parser.add_argument("--only", choices=PRESETS, help="asan has UBSan too")
    arguments = parser.parse_args()
    return 0 if all([passes(preset, arguments.suites) for preset in PRESETS if arguments.only in (None, preset)]) else 1


if __name__ == "__main__":
    sys.exit(main())
