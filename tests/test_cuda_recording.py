"""Tests how CUDA's launches, streams, events, waits and graphs are recorded, and that the program cannot tell."""

import struct
import sys

from cuda_support import CudaCase, cuda_scenario
from recording_file import chunks_of
from support import ids, named, said

# The numbers of docs/format.md.
BLOCKS_CHUNK, COMMAND, WAITED_FOR, DEVICE, QUEUE = 2, 3, 7, 8, 9
BLOCKING, INDEPENDENT, PER_THREAD, LEGACY = 0, 4, 8, 10
OTHER_WORK = "demo::work<float>"

LAUNCH_FROM_PYTHON = """
from ctypes import CDLL, byref, c_void_p
cuda = CDLL("libcuda.so.1")
context, module, kernel = c_void_p(), c_void_p(), c_void_p()
assert not (cuda.cuInit(0) or cuda.cuCtxCreate_v2(byref(context), 0, 0))
assert not cuda.cuModuleLoadData(byref(module), b".entry nothing")
assert not cuda.cuModuleGetFunction(byref(kernel), module, b"nothing")
def launch():
    return cuda.cuLaunchKernel(kernel, 1, 1, 1, 4096, 1, 1, 0, None, None, None)
assert launch()
"""


class RecordingCase(CudaCase):
    def record_unchanged(self, *words):
        """Checks that the scenario says the same with and without recording. Returns the report."""
        plain = self.run_command(cuda_scenario(*words)).stdout
        self.assertNotEqual(plain, "")
        report = self.record(cuda_scenario(*words))
        self.assertEqual(self.last.stdout, plain)
        self.assertEqual(report["warnings"], [])
        for misuse in ("stale handles", "invalidated captures", "calls in host functions"):
            self.assertEqual(self.counter(misuse), 0, misuse)
        return report

    def records(self, wanted):
        """The records of one kind, each as the 32-bit numbers after its header."""
        found = []
        for _, chunk, content in chunks_of(self.recording.read_bytes()):
            end = 0
            while chunk == BLOCKS_CHUNK and end < len(content):
                offset, end = end + 24, end + struct.unpack_from("<I", content, end + 4)[0]
                while offset < end and content[offset]:
                    kind, _, size = struct.unpack_from("<BBH", content, offset)
                    if kind == wanted:
                        found.append(struct.unpack_from(f"<{size // 4 - 1}I", content, offset + 4))
                    offset += size
        return found


def launches(report):
    return {kernel["name"]: kernel["count"] for kernel in report["kernels"]}


class Launches(RecordingCase):
    def test_every_form_has_its_shape(self):
        kernel = named(self.record_unchanged("launches_of_every_form")["kernels"], "nothing")
        self.assertEqual((kernel["count"], kernel["global_size"], kernel["local_size"], kernel["local_memory_bytes"]),
                         (5, [64, 24, 2], [16, 8, 1], 1024))

    def test_all_launches_are_counted_and_a_sample_is_timed(self):
        report = self.record(cuda_scenario("many_launches", 50000, 0))
        self.assertEqual((report["launch_count"], self.counter("kernels")), (50000, 50000))
        self.assertIn(report["kernels"][0]["timed_count"], range(4, 25000))

    def test_the_time_in_the_call_is_not_the_kernels(self):
        self.use_cuda(delay_us_cuLaunchKernel=150000)
        kernel = self.record(cuda_scenario("many_launches", 3, 40))["kernels"][0]
        self.assertLess(kernel["min_s"], 0.15)

    def test_a_failed_launch_names_its_kernel_and_is_no_command(self):
        report = self.record_unchanged("launch_that_fails")
        self.assertEqual(report["launch_count"], 0)
        self.assertIn('"nothing"', self.finding(report, "failed-call")["title"])

    def test_a_launch_from_python_has_its_line(self):
        script = self.folder / "script.py"
        script.write_text(LAUNCH_FROM_PYTHON)
        finding = self.finding(self.record([sys.executable, str(script)]), "failed-call")
        self.assertEqual(finding["where"], ["launch (script.py:9)"])

    def test_launches_are_counted_if_no_event_can_be_made(self):
        self.use_cuda(fail_cuEventCreate=2)
        kernel = self.record_unchanged("many_launches", 20, 1)["kernels"][0]
        self.assertEqual((kernel["count"], kernel["timed_count"]), (20, 0))


class Streams(RecordingCase):
    def test_each_device_has_a_legacy_stream_and_each_thread_its_own(self):
        self.use_cuda(devices=2)
        report = self.record_unchanged("work_on_threads_and_devices")
        self.assertEqual([device["name"] for device in report["devices"]], ["Test GPU 0", "Test GPU 1"])
        for device, *_ in self.records(DEVICE):
            self.assertEqual(sorted(queue[2] for queue in self.records(QUEUE) if queue[1] == device),
                             [PER_THREAD, PER_THREAD, LEGACY])
        self.assertGreater(named(report["kernels"], "work")["timed_count"], 4)

    def test_each_wait_has_its_scope(self):
        self.record_unchanged("waits_of_every_scope")
        _, first, legacy, _ = queues = self.records(QUEUE)
        self.assertEqual([queue[2] for queue in queues], [INDEPENDENT, BLOCKING, LEGACY, INDEPENDENT])
        _, _, before_legacy_wait, _, first_record, wait_for_event, second_record, _ = self.records(COMMAND)
        self.assertEqual(wait_for_event[8], first_record[0])
        self.assertEqual([wait[:2] for wait in self.records(WAITED_FOR)],
                         [(first[0],), (legacy[0], before_legacy_wait[0]), (0, second_record[0]),
                          (self.records(DEVICE)[0][0],)])

    def test_a_poll_that_is_not_ready_is_no_failure_and_a_host_function_is_no_work(self):
        report = self.record_unchanged("polls_and_host_work")
        polls = named(report["calls"], "cuEventQuery")
        self.assertEqual((polls["count"], polls["failures"]), (5000, 0))
        self.assertEqual(named(report["calls"], "cuStreamWriteValue32")["count"], 1)
        self.assertAlmostEqual(report["device_busy_s"], report["device_parts"]["kernels_s"], delta=0.01)


class Graphs(RecordingCase):
    def test_captured_work_counts_when_the_graph_runs_and_has_no_time_of_its_own(self):
        report = self.record_unchanged("captured_graph", 0)
        self.assertEqual(launches(report), {"work": 3, OTHER_WORK: 3})
        self.assertEqual(report["launch_count"], self.counter("kernels"))
        self.assertEqual([kernel["device_s"] for kernel in report["kernels"]], [None, None])
        self.assertGreater(report["device_busy_s"], 0.1)

    def test_a_node_is_estimated_only_from_its_own_kernel(self):
        report = self.record(cuda_scenario("captured_graph", 1))
        work = named(report["kernels"], "work")
        self.assertEqual((work["count"], work["timed_count"]), (4, 1))
        self.assertGreater(work["device_s"], 1.5 * work["median_s"])
        self.assertIsNone(named(report["kernels"], OTHER_WORK)["device_s"])
        self.assertNotIn('"work"', report["verdict"]["text"])

    def test_child_graphs_updates_and_disabled_nodes(self):
        report = self.record_unchanged("graph_that_changes")
        self.assertEqual(launches(report), {"nothing": 15, "work": 9, OTHER_WORK: 4})
        self.assertEqual(report["launch_count"], self.counter("kernels"))


class Safety(RecordingCase):
    def test_no_query_of_ours_ends_a_capture(self):
        report = self.record_unchanged("capture_beside_timed_work")
        self.assertEqual(launches(report), {"work": 1, OTHER_WORK: 1})
        self.assertEqual(named(report["kernels"], "work")["timed_count"], 1)

    def test_a_stream_is_idle_after_a_blocking_copy(self):
        self.record_unchanged("stream_is_idle_after_a_download")
        self.assertEqual(said(self.last.stdout), {"busy": 0})

    def test_a_sticky_error_comes_back_and_no_later_kernel_is_blamed(self):
        report = self.record_unchanged("kernel_that_faults")
        self.assertIn("failed-call", ids(report))
        self.assertNotIn('"nothing"', " ".join(finding["title"] for finding in report["findings"]))

    def test_contexts_can_end_and_the_current_one_stays(self):
        kernel = self.record_unchanged("contexts_that_end")["kernels"][0]
        self.assertEqual((kernel["count"], kernel["timed_count"]), (4, 4))
        self.assertEqual(len(self.records(QUEUE)), 4)

    def test_a_forked_child_and_the_exit_wait_for_no_work(self):
        report = self.record_unchanged("fork_and_exit_with_timed_work")
        work = named(report["kernels"], "work")
        self.assertEqual((work["count"], work["timed_count"]), (2, 1))
        self.assertLess(report["wall_s"], 50)
