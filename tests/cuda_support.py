"""Runs CUDA programs on the test libcuda, whose switches and counters cuda/driver/test_cuda.hpp lists."""

import json

from support import BACKSTALL, TESTS, Case, said

CUDA_FIXES = "waits,transfers"
DRIVER_FOLDER = TESTS / "test-cuda"


def cuda_scenario(*words):
    return [str(TESTS / "cuda-scenarios"), *map(str, words)]


def fixer(fixes=CUDA_FIXES):
    """The start of a command that runs a program with these fixes forced on, and does not record it."""
    return [BACKSTALL, "fix", "--only", fixes, "--"]


class CudaCase(Case):
    def setUp(self):
        super().setUp()
        self.environment |= {"LD_LIBRARY_PATH": str(DRIVER_FOLDER), "TEST_CUDA_LOG": str(self.folder / "cuda.jsonl")}

    def use_cuda(self, **switches):
        """Sets the test driver's switches, as in use_cuda(devices=2, fail_cuMemHostAlloc=2)."""
        self.environment["TEST_CUDA"] = ",".join(f"{name}={value}" for name, value in switches.items())

    def set_calibration(self, **changes):
        """As for OpenCL, for the first device of the test libcuda."""
        self.cache_calibration("test-cuda", cuda_scenario("memory_too_much"), changes)

    def counter(self, name):
        """The test driver's counter in the last program that exited, other than Backstall's own."""
        logs = map(json.loads, (self.folder / "cuda.jsonl").read_text().splitlines())
        return [log for log in logs if not log["program"].startswith("backstall")][-1].get(name, 0)

    def same_in_every_way(self, command):
        """Runs it plain, fixed, recorded, and both. Returns what it said, and keeps the last report in self.fixed."""
        plain = self.run_command(command).stdout
        self.assertNotEqual(plain, "")
        self.assertEqual(self.run_command(fixer() + command).stdout, plain)
        for options in ([], [f"--fix={CUDA_FIXES}"]):
            self.fixed = self.record(command, *options)
            self.assertEqual(self.last.stdout, plain)
            self.assertEqual(self.fixed["warnings"], [])
        return said(plain)
