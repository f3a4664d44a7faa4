"""Runs Backstall as a user would, on PoCL, on the test driver, or on one that drivers.py chooses."""

import contextlib
import json
import os
import re
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from typing import NamedTuple

from invariants import broken_invariants
from recording_file import chunks_of

BIN = Path(os.environ.get("BACKSTALL_BIN", Path(__file__).resolve().parent.parent / "build/bin"))
BACKSTALL = str(BIN / "backstall")
TESTS = BIN / "tests"
ALL_FIXES = "waits,transfers,releases,pool"
DEFAULT_CALIBRATION = {
    "wait_cpu_percent": 1, "waits_spin": 0, "release_waits": 0, "round_trip_ns": 40_000, "launch_ns": 5000,
    "pageable_write_bytes_per_s": 10**10, "pageable_read_bytes_per_s": 10**10,
    "pinned_write_bytes_per_s": 10**10, "pinned_read_bytes_per_s": 10**10,
    "small_allocation_ns": 10_000, "large_allocation_ns": 50_000_000, "small_reuse_ns": 40_000}

# Prefixes of the variables that configure Backstall or the test programs, or that point into the user's home.
STRAY_VARIABLES = ("BACKSTALL_", "OPENCL_LAYER", "TEST_DRIVER", "TEST_GL", "TEST_CUDA", "EXAMPLE_ROUNDS",
                   "NO_COLOR", "NVTX_", "OMPI_", "OPAL_", "ORTE_", "PRTE_", "PMI_", "PMIX_", "MV2_", "SLURM_",
                   "DEBUGINFOD_", "EXAMPLE_STEPS",
                   "XDG_CACHE_", "XDG_CONFIG_", "XDG_DATA_", "XDG_STATE_", "POCL_CACHE_", "POCL_KERNEL_CACHE",
                   "MESA_SHADER_CACHE_", "MESA_GLSL_CACHE_", "MESA_DISK_CACHE_", "CUDA_CACHE_", "__GL_SHADER_DISK_")
# Prefixes of the variables that choose or tune a driver, a device or a display, or that affect a shell or a browser.
MACHINE_VARIABLES = ("OCL_ICD", "OPENCL_", "EXAMPLE_", "POCL_", "MESA_", "LIBGL_", "GALLIUM_", "LP_", "EGL_", "__EGL_",
                     "__GL", "__NV_", "DRI_", "DISPLAY", "WAYLAND_", "XDG_", "DBUS_", "SDL_", "BASH_ENV", "ZDOTDIR",
                     "CHROME_", "CHROMIUM_", "NODE_OPTIONS", "GTEST_")


def built_with(option):
    """Whether a CMake option, such as BACKSTALL_LIBRARY, is on in the build under test. All are on by default."""
    cache = BIN.parent / "CMakeCache.txt"
    return not (cache.exists() and re.search(rf"(?im)^{option}:\w+=(0|off|no|n|false)?$", cache.read_text()))


def needs(option):
    """Decorates a test or a class that is skipped in a build without that CMake option."""
    return unittest.skipUnless(built_with(option), f"the build has {option} off")


def environment_with_home(home):
    """This process's environment without stray variables, and with the home and every cache in that folder."""
    cache = Path(home, ".cache")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(STRAY_VARIABLES)}
    # Mesa and NVIDIA's drivers may look the home up by the user's id, so each cache's path is set explicitly.
    return kept | {"HOME": str(home), "XDG_CACHE_HOME": str(cache), "POCL_CACHE_DIR": str(cache / "pocl"),
                   "MESA_SHADER_CACHE_DIR": str(cache), "CUDA_CACHE_PATH": str(cache / "cuda"),
                   "__GL_SHADER_DISK_CACHE_PATH": str(cache), "BACKSTALL_BIN": str(BIN)}


def environment_for_tests(home):
    """Like environment_with_home, with the drivers' default settings. Kernels are cached in the build folder."""
    kept = {name: value for name, value in environment_with_home(home).items()
            if name == "XDG_CACHE_HOME" or name.startswith("__GL_SHADER_DISK_")
            or not name.startswith(MACHINE_VARIABLES)}
    return kept | {"POCL_CACHE_DIR": str(TESTS / "kernel-cache"), "POCL_MAX_PTHREAD_COUNT": "2",
                   "MESA_SHADER_CACHE_DIR": str(TESTS / "shader-cache"), "LP_NUM_THREADS": "2"}


@contextlib.contextmanager
def own_home():
    """For scripts: child processes get an empty home folder, but keep the user's choice of device and display."""
    before = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="backstall-home-") as home:
        Path(home, ".cache").mkdir()
        # The X server may require the authority file from the real home folder.
        during = {"XAUTHORITY": os.path.expanduser("~/.Xauthority")} | environment_with_home(home)
        os.environ.clear()
        os.environ.update(during)
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


def wait_until(holds):
    """Polls the condition. The time limit only turns a hang into a failure."""
    end = time.monotonic() + 90
    while not holds():
        if time.monotonic() > end:
            raise TimeoutError("what the test waits for did not happen")
        time.sleep(0.001)


def scenario(*words):
    return [str(TESTS / "scenarios"), *map(str, words)]


def shell(script, *words):
    return ["sh", "-c", script, "sh", *map(str, words)]


def example(name):
    return [str(BIN / "examples" / name)]


def ids(report):
    """Leaves out the compiling that a short program has or not, by whether the driver's cache is filled."""
    return [finding["id"] for finding in report["findings"]
            if finding["id"] != "compile-time" or finding["evidence"]["cause"] == "constants"]


def named(entries, name):
    return next(entry for entry in entries if entry["name"] == name)


def said(output):
    """What a scenario printed, by label; the last line of a label wins."""
    return {label: int(value) for label, _, value in (line.rpartition(" ") for line in output.splitlines())}


def vendors_with(library, folder):
    """Returns the value of OCL_ICD_VENDORS with which the loader finds only that driver."""
    vendors = folder / "vendors"
    vendors.mkdir(exist_ok=True)
    (vendors / "only.icd").write_text(f"{library}\n")
    return f"{vendors}/"


class Driver(NamedTuple):
    library: str
    variables: dict


class Case(unittest.TestCase):
    device_keys = {}
    # A Driver that takes the place of the system's PoCL. Tests that cannot run on it are skipped.
    chosen_driver = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="backstall test ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.recording = self.folder / "run.bst"
        # The home is outside self.folder, because tests check which files are left in that.
        home = tempfile.TemporaryDirectory(prefix="backstall-home-")
        self.addCleanup(home.cleanup)
        self.environment = environment_for_tests(home.name) | {"XDG_CACHE_HOME": str(self.folder / "cache"),
                                                               "TEST_DRIVER_LOG": str(self.folder / "driver.json")}
        driver = self.chosen_driver or Driver("libpocl.so.2", {})
        self.environment |= driver.variables
        self.use_library(driver.library)

    def use_library(self, library):
        self.environment["OCL_ICD_VENDORS"] = vendors_with(library, self.folder)

    def use_driver(self, behaviours):
        if self.chosen_driver:
            self.skipTest("it needs the test driver")
        self.use_library(TESTS / "libtest-driver.so")
        self.environment["TEST_DRIVER"] = behaviours
        if "gpu" in behaviours.split(","):
            self.environment["EXAMPLE_STEPS_PER_MS"] = "1000000"

    def set_calibration(self, **changes):
        """Puts a calibration for the driver in use into Backstall's cache, so that Backstall measures nothing itself.

        By default it describes a device that neither spins nor blocks, and gains nothing by pinned memory.
        """
        driver = (self.folder / "vendors/only.icd").read_text(), self.environment.get("TEST_DRIVER")
        self.cache_calibration(driver, scenario("launches", 1, 0), changes)

    def cache_calibration(self, driver, command, changes):
        """`command` uses the device. It runs once for each value of `driver`, to find the device's key."""
        if driver not in self.device_keys:
            self.run_command(self.recorder() + command)
            name = self.report()["devices"][0]["name"].encode()
            content = b"".join(content for _, _, content in chunks_of(self.recording.read_bytes()))
            self.recording.unlink()
            # A key is the start of the device's name, made fit for a file name, and a hash.
            start = re.sub(rb"[^A-Za-z0-9]", b"-", name[:40])
            self.device_keys[driver] = re.search(start + rb"-\d{12,20}", content)[0].decode()
        path = Path(self.environment["XDG_CACHE_HOME"], "backstall", self.device_keys[driver] + ".txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{name}={value}\n" for name, value in (DEFAULT_CALIBRATION | changes).items()))

    def start_display(self):
        server = subprocess.Popen(["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "800x600x24"],
                                  env=self.environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        self.addCleanup(server.communicate)
        self.addCleanup(server.terminate)
        self.environment["DISPLAY"] = ":" + server.stdout.readline().strip()

    def driver_log(self):
        return json.loads((self.folder / "driver.json").read_text())

    def start(self, command, **options):
        process = subprocess.Popen(command, env=self.environment, cwd=self.folder, text=True, errors="replace",
                                   **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options)
        self.addCleanup(process.kill)
        return process

    def run_command(self, command, status=0, **options):
        try:
            done = subprocess.run(command, env=self.environment, cwd=self.folder, text=True, errors="replace",
                                  capture_output=True, timeout=90, **options)
        except subprocess.TimeoutExpired:
            if self.chosen_driver and BACKSTALL not in command:
                self.skipTest("without Backstall, its program hangs")
            raise
        if status is not None:
            if self.chosen_driver and done.returncode != status:
                self.skip_if_plain_fails(command, done, options)
            self.assertEqual(done.returncode, status, done.stderr)
        return done

    def skip_if_plain_fails(self, command, done, options):
        """Skips the test if the command's program ends with the same wrong status without Backstall."""
        if BACKSTALL in command:
            if "--" not in command:
                return
            plain = self.run_command(command[command.index("--") + 1:], None, **options)
            # `run` may pass a signal on as a shell does.
            as_in_a_shell = 128 - plain.returncode if plain.returncode < 0 else plain.returncode
            if done.returncode not in (plain.returncode, as_in_a_shell):
                return
            done = plain
        last_line = "".join(done.stderr.splitlines()[-1:])
        self.skipTest(f"without Backstall, its program ends with status {done.returncode}: {last_line}")

    def recorder(self, *options):
        return [BACKSTALL, "run", "-o", str(self.recording), *options, "--"]

    def report(self):
        return json.loads(self.run_command([BACKSTALL, "report", str(self.recording), "--format", "json"]).stdout)

    def record(self, command, *options, status=0):
        """Returns the JSON report, and keeps what the run printed in self.last."""
        self.last = self.run_command(self.recorder(*options) + command, status)
        report = self.report()
        self.assertEqual(broken_invariants(report), [])
        return report

    def finding(self, report, finding_id):
        self.assertIn(finding_id, ids(report))
        return next(finding for finding in report["findings"] if finding["id"] == finding_id)

    def assert_pair_differs(self, name, finding_id):
        """Checks that only the wasteful program of a pair of examples has the finding, at a line of its own."""
        self.assertNotIn(finding_id, ids(self.record(example(f"{name}-improved"))))
        finding = self.finding(self.record(example(f"{name}-wasteful")), finding_id)
        sites = [frame for site in finding["call_sites"] for frame in [site["site"], *site["callers"]]]
        self.assertRegex(" ".join(sites), rf"\({name}\.cpp:\d+\)")
        return finding

    def same_with(self, fixes, command):
        """Checks that the fixes, forced on, change nothing that the program prints. Returns the report of that run."""
        plain = self.run_command(command).stdout
        self.assertNotEqual(plain, "")
        report = self.record(command, f"--fix={fixes}")
        self.assertEqual(self.last.stdout, plain)
        return report

    def assert_one_line(self, done, words):
        self.assertEqual(len(done.stderr.splitlines()), 1, done.stderr)
        self.assertIn(words, done.stderr)
