"""The findings on CUDA programs that have the waste and that do not. test_cuda_memory.py has those on memory."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from cuda_support import CudaCase, cuda_scenario
from support import BACKSTALL, ids, shell

TRAINING_SCRIPT = """import torch
for step in range(400):
    if step % 10 == 0:
        loss = torch.grow_cache(depth=60)
    torch.add()
    torch.item(loss)
"""


class FindingsCase(CudaCase):
    def setUp(self):
        super().setUp()
        self.set_calibration()


class Pairs(FindingsCase):
    def pair(self, name, finding_id, advice, fix=None):
        self.assertNotIn(finding_id, ids(self.record(cuda_scenario(f"finding_{name}", "improved"))))
        finding = self.finding(self.record(cuda_scenario(f"finding_{name}", "wasteful")), finding_id)
        self.assertIn(advice, finding["advice"])
        self.assertEqual(finding["fix"], fix)
        self.assertRegex(finding["where"][0], r"(findings_scenarios|scenario)\.cpp:\d+")
        return finding

    def test_spin_wait(self):
        self.pair("spin_wait", "spin-wait", "cudaDeviceScheduleBlockingSync", "waits")

    def test_a_free_that_waits(self):
        self.use_cuda(spin=0)
        self.pair("blocking_free", "hidden-wait", "cudaFreeAsync")

    def test_a_load_that_waits_is_not_compiling(self):
        self.use_cuda(loads_wait=1, spin=0)
        self.assertEqual(self.pair("blocking_load", "hidden-wait", "Use each kernel once")["evidence"]["cause"], "load")
        self.assertNotIn("compile-time", ids(self.record(cuda_scenario("finding_blocking_load", "wasteful"))))

    def test_leaked_streams_but_not_the_default_ones_of_threads(self):
        self.pair("leaked_streams", "leak", "cudaStreamDestroy")

    def test_an_asynchronous_copy_that_waits(self):
        self.pair("blocking_async_copy", "hidden-wait", "cudaMallocHost")

    def test_starved_device(self):
        self.assertEqual(self.pair("starved_device", "device-idle", "launch first")["evidence"]["pattern"], "starved")

    def test_lockstep(self):
        self.use_cuda(delay_us_cuCtxSynchronize=100)
        self.pair("lockstep", "device-idle", "cudaDeviceSynchronize")

    def test_tiny_launches_but_not_in_a_graph(self):
        self.use_cuda(delay_us_cuLaunchKernel=60, delay_us_cuGraphLaunch=100)
        self.pair("tiny_launches", "tiny-launches", "CUDA graph")

    def test_tiny_reads(self):
        self.use_cuda(delay_us_cuMemcpyDtoHAsync_v2=100)
        self.pair("tiny_reads", "tiny-transfers", "Read many values")

    def test_pageable_transfer(self):
        self.use_cuda(pageable_mb_per_s=100)
        self.pair("pageable_upload", "pageable-transfer", "cudaMallocHost", "transfers")

    def test_small_blocks(self):
        self.assertIn("in blocks of 1,", self.pair("small_blocks", "launch-shape", "block size")["title"])

    def test_a_fault_is_one_finding(self):
        self.pair("fault", "failed-call", "compute-sanitizer")
        self.assertEqual(ids(self.report()).count("failed-call"), 1)


class Frameworks(FindingsCase):
    def train_with(self, package):
        folder = self.folder / "site-packages" / package
        folder.mkdir(parents=True)
        shutil.copy(Path(__file__).parent / "python_scripts/tiny_torch.py", folder / "__init__.py")
        (self.folder / "train.py").write_text(TRAINING_SCRIPT.replace("torch", package))
        self.environment["PYTHONPATH"] = str(folder.parent)
        self.use_cuda(delay_us_cuMemcpyDtoHAsync_v2=200)
        return self.record([sys.executable, "train.py"])

    def test_advice_is_in_the_frameworks_words_and_its_cache_is_no_leak(self):
        report = self.train_with("torch")
        finding = self.finding(report, "tiny-transfers")
        self.assertIn(".item()", finding["advice"])
        self.assertEqual(finding["where"][0], "<module> (train.py:6)")
        self.assertEqual({entry["where"] for entry in report["peak_allocations"]} - {None}, {"<module> (train.py:4)"})
        self.assertIsNone(report["reachable_peak_bytes"])
        self.assertFalse({"leak", "memory-held", "failed-call"} & set(ids(report)))
        self.assertRegex(self.last.stderr, r"Not checked: leak, memory-held, deferred-free, as a caching")
        self.assertIn("PyTorch reserved all of the peak", " ".join(report["notes"]))

    def test_any_other_package_gets_cudas_words(self):
        report = self.train_with("other")
        self.assertNotIn(".item()", self.finding(report, "tiny-transfers")["advice"])
        self.assertIn("cudaFree", self.finding(report, "leak")["advice"])


class LongRuns(FindingsCase):
    def test_keep_last_and_watch_know_what_was_made_at_the_start(self):
        service = self.start(self.recorder("--keep-last", "2M") + cuda_scenario("graph_service"), stdin=subprocess.PIPE)
        self.assertEqual(service.stdout.readline(), "launched 1\n")
        screen = self.run_command([BACKSTALL, "watch", "--once", str(self.recording)]).stdout
        service.communicate("", timeout=90)
        self.assertIn("work", screen)
        report = self.report()
        self.assertEqual((report["warnings"], report["peak_device_bytes"]), ([], 8 << 20))
        self.assertEqual([kernel["name"] for kernel in report["kernels"]], ["work"])
        self.assertNotIn("leak", ids(report))


class Ranks(CudaCase):
    def test_each_rank_of_torchrun_has_a_recording_of_its_own(self):
        for rank in range(2):
            variables = f"RANK={rank} LOCAL_RANK={rank} WORLD_SIZE=2 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4".split()
            self.run_command(["env", *variables, *self.recorder(), *cuda_scenario("finding_small_blocks", "wasteful")])
        files = sorted(path.name for path in self.folder.glob("*.bst"))
        merged = json.loads(self.run_command([BACKSTALL, "report", *files, "--format", "json"]).stdout)
        self.assertEqual([run["rank"] for run in merged["runs"]], [0, 1])
        self.assertEqual(ids(merged).count("launch-shape"), 1)

    def test_ranks_under_one_backstall_share_a_report(self):
        report = self.record(shell('"$@" & "$@"; wait', *cuda_scenario("finding_small_blocks", "wasteful")))
        self.assertEqual(self.finding(report, "launch-shape")["evidence"]["count"], 2)
        self.assertIn("Several GPUs or processes", " ".join(report["notes"]))
