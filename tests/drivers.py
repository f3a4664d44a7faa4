"""Runs the random programs and the tests of the fixes and of the process on OpenCL drivers other than the usual one.

A test is skipped if it needs the test driver, or if its program fails on the driver without Backstall too.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
import unittest
from collections import Counter
from pathlib import Path

from random_programs import BATCH, differences
from support import BIN, Case, Driver, environment_for_tests, scenario, vendors_with

MODULES = ("test_fixes", "test_process")
NAMES = ("pocl", "intel", "clover")
FIRST_SEED = 1000


def driver_named(name, folder):
    if name == "clover":
        # Clover offers llvmpipe as a device only with LP_CL, and crashes when two threads call it at once.
        # The thread that writes its shader cache would take descriptor numbers at unforeseen times.
        return Driver("libMesaOpenCL.so.1",
                      {"LP_CL": "1", "EXAMPLE_THREADS_IN_TURN": "1", "MESA_SHADER_CACHE_DISABLE": "true"})
    library = {"pocl": "lib/libpocl.so.2", "intel": "lib/intel-ocl-cpu/libintelocl.so"}[name]
    return Driver(str(folder / name / library), {"LD_LIBRARY_PATH": str(folder / name / "c++")})


class Tally(Counter):
    """Counts outcomes, and prints each one that is not a pass."""

    def note(self, outcome, what, why, count=1):
        self[outcome] += count
        print(f"  {outcome}: {what}: {why}", flush=True)

    def __str__(self):
        return ", ".join(f"{self[outcome]} {outcome}" for outcome in ("passed", "skipped", "failed"))


class TallyResult(unittest.TestResult):
    """A test that has subtests counts once for each of them."""

    def __init__(self):
        super().__init__()
        self.tally = Tally()
        self.has_subtests = False

    def startTest(self, test):
        super().startTest(test)
        self.has_subtests = False

    def addSuccess(self, test):
        if not self.has_subtests:
            self.tally["passed"] += 1

    def addSkip(self, test, reason):
        self.tally.note("skipped", test.id(), reason)

    def addError(self, test, error):
        super().addError(test, error)
        self.tally.note("failed", test.id(), "\n" + self.errors[-1][1])

    addFailure = addError

    def addSubTest(self, test, subtest, error):
        self.has_subtests = True
        if error:
            self.addError(subtest, error)
        else:
            self.tally["passed"] += 1


def run_tests(driver):
    Case.chosen_driver = driver
    result = TallyResult()
    unittest.defaultTestLoader.loadTestsFromNames(MODULES).run(result)
    return result.tally


def run_seeds(first, count, environment, tally):
    try:
        found = differences(first, count, environment)
    except subprocess.TimeoutExpired as hang:
        found = ["plain: it hangs" if hang.cmd[0] == scenario()[0] else f"it hangs: {' '.join(hang.cmd)}"]
    if not found:
        tally["passed"] += count
    elif not found[0].startswith("plain:"):
        # A crash or a hang names no seed, and leaves the whole batch in doubt.
        seeds = set(re.findall(r"seed (\d+)", " ".join(found)))
        if not seeds or "status" in " ".join(found):
            seeds = range(first, first + count)
        tally["passed"] += count - len(seeds)
        tally.note("failed", f"seeds {first} to {first + count - 1}", "\n    ".join(["", *found]), len(seeds))
    elif count == 1:
        tally.note("skipped", f"seed {first}", found[0])
    else:
        for seed in range(first, first + count):
            run_seeds(seed, 1, environment, tally)


def check(name, driver, count):
    """Returns the driver's summary line, and whether the driver passed."""
    print(f"{name}:", flush=True)
    start = time.monotonic()
    programs = Tally()
    with tempfile.TemporaryDirectory(prefix="backstall-home-") as home:
        environment = environment_for_tests(home) | driver.variables
        environment["OCL_ICD_VENDORS"] = vendors_with(driver.library, Path(home))
        probe = subprocess.run(scenario("launches", 1, 0), env=environment, text=True, capture_output=True, timeout=90)
        if probe.returncode != 0:
            return f"{name}: {driver.library} gives no working device: {probe.stderr.strip()}", False
        for first in range(FIRST_SEED, FIRST_SEED + count, BATCH):
            run_seeds(first, min(BATCH, FIRST_SEED + count - first), environment, programs)
    tests = run_tests(driver)
    # A driver on which everything is skipped has shown nothing.
    passed = programs["failed"] + tests["failed"] == 0 and tests["passed"] > 0 and (programs["passed"] or not count)
    return f"{name}: random programs {programs}; tests {tests}; {time.monotonic() - start:.0f} s", passed


def driver_names(text):
    names = text.split(",")
    if unknown := [name for name in names if name not in NAMES]:
        raise argparse.ArgumentTypeError(f"there is no driver \"{unknown[0]}\"; there are {', '.join(NAMES)}")
    return names


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", type=driver_names, default=NAMES, metavar="NAME,...",
                        help=f"some of {', '.join(NAMES)}")
    parser.add_argument("--count", type=int, default=25, help="random programs for each driver (default: 25)")
    parser.add_argument("--folder", type=Path, default=BIN.parent / "drivers",
                        help="where scripts/install-drivers has put the drivers (default: build/drivers)")
    arguments = parser.parse_args()
    if arguments.count < 0:
        parser.error("--count must not be negative")
    outcomes = [check(name, driver_named(name, arguments.folder.resolve()), arguments.count)
                for name in arguments.only]
    print("", *(line for line, _ in outcomes), sep="\n")
    return 0 if all(passed for _, passed in outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
