"""`doctor` and `compare` on CUDA, and the calibration that `run` takes."""

import json
import unittest

from cuda_support import CudaCase, cuda_scenario
from support import BACKSTALL


class WithoutOpenCl(CudaCase):
    def setUp(self):
        super().setUp()
        (self.folder / "vendors/only.icd").unlink()
        self.use_cuda()

    def use_cuda(self, **switches):
        # The transfers that measure a small device are short.
        super().use_cuda(memory_mb=256, **switches)

    def examine(self, status=0):
        return json.loads(self.run_command([BACKSTALL, "doctor", "--format", "json"], status).stdout)

    def doctor_says(self, status=0):
        return " ".join(self.run_command([BACKSTALL, "doctor"], status).stdout.split())

    def calibrations(self):
        return list((self.folder / "cache/backstall").glob("*.txt"))


class Doctor(WithoutOpenCl):
    def test_a_driver_that_spins_and_copies_slowly(self):
        self.use_cuda(version=12040, pageable_mb_per_s=200)
        result = self.examine()
        self.assertEqual((result["loader"], result["cuda"]["version"], result["cuda"]["problem"]), (None, "12.4", None))
        device, = result["devices"]
        self.assertEqual((device["platform"], device["problem"]), ("CUDA", None))
        self.assertEqual(device["release_waits_for"], "whole-context")
        self.assertEqual(device["fixes_that_pay"], ["waits", "transfers"])
        for direction in ("write", "read"):
            self.assertLessEqual(device[f"pageable_{direction}_bytes_per_s"], 210e6)
            self.assertGreater(device[f"staged_{direction}_bytes_per_s"], 0)
        self.assertEqual(len(self.calibrations()), 1)

    def test_a_driver_that_needs_no_fix(self):
        self.use_cuda(spin=0, pageable_mb_per_s=0, pinned_mb_per_s=400)
        text = self.doctor_says()
        for words in ("no OpenCL driver", "for CUDA 13.0", "Waits do not spin", "staged", "none will pay here"):
            self.assertIn(words, text)

    def test_a_driver_that_does_not_start_is_explained(self):
        for status, cause in ((803, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH: this library and the kernel's module"),
                              (34, "toolkit's stub"), (100, "finds no GPU"), (12345, "status 12345")):
            self.use_cuda(fail_cuInit=status)
            self.assertIn(cause, self.doctor_says(1))
        self.assertEqual(self.examine(1)["devices"], [])

    def test_a_step_that_fails_is_named(self):
        self.use_cuda(devices=2, fail_cuModuleLoadData=221)
        _, device = self.examine(1)["devices"]
        self.assertIn("compiling a kernel failed with CUDA_ERROR_JIT_COMPILER_NOT_FOUND", device["problem"])
        self.assertEqual((device["waits_spin"], self.calibrations()), (None, []))


class OtherCommands(WithoutOpenCl):
    def test_run_measures_a_device_whose_transfers_matter(self):
        report = self.record(cuda_scenario("tells_of_staging"))
        self.assertEqual(len(self.calibrations()), 1)
        self.finding(report, "pageable-transfer")

    def test_compare_runs_with_and_without_the_fixes(self):
        for fix, status, verdict in (("waits", 0, "same"), ("transfers", 1, "differs")):
            command = [BACKSTALL, "compare", "-n", "1", "--format", "json", "--only", fix, "--"]
            result = json.loads(self.run_command(command + cuda_scenario("tells_of_staging"), status).stdout)
            self.assertEqual([output["verdict"] for output in result["outputs"]], [verdict, "same"])


class WithOpenCl(CudaCase):
    def test_a_broken_cuda_driver_leaves_opencl_measured(self):
        self.use_cuda(fail_cuInit=999)
        result = json.loads(self.run_command([BACKSTALL, "doctor", "--format", "json"]).stdout)
        self.assertIn("CUDA_ERROR_UNKNOWN", result["cuda"]["problem"])
        device, = result["devices"]
        self.assertGreater(device["launch_latency_s"], 0)
        self.assertIsNone(device["staged_write_bytes_per_s"])


if __name__ == "__main__":
    unittest.main()
