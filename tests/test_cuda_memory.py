"""Tests how CUDA's memory, copies, modules and graphics objects are recorded, and the findings that rest on them."""

import re
import struct
import sys

from cuda_support import CudaCase, cuda_scenario
from recording_file import BLOCKS, chunks_of
from support import BACKSTALL, ids, named

MIB = 1 << 20
CONTENT_FINDINGS = {"repeated-upload", "repeated-download", "round-trip", "needless-copy"}
MEMORY_FINDINGS = {"leak", "memory-held", "deferred-free", "allocation-churn"}

DRAW_AND_MAP = """
from ctypes import CDLL, byref, c_int, c_void_p
egl, gl, cuda = CDLL("libEGL.so.1"), CDLL("libOpenGL.so.0"), CDLL("libcuda.so.1")
egl.eglGetPlatformDisplay.restype = egl.eglCreateContext.restype = c_void_p
display = c_void_p(egl.eglGetPlatformDisplay(0x31DD, None, None))
assert egl.eglInitialize(display, None, None) and egl.eglBindAPI(0x30A2)
assert egl.eglMakeCurrent(display, None, None, c_void_p(egl.eglCreateContext(display, None, None, None)))
buffer, context, resource = c_int(), c_void_p(), c_void_p()
gl.glCreateBuffers(1, byref(buffer))
gl.glNamedBufferData(buffer, c_void_p(1024), None, 0x88E8)
assert not (cuda.cuInit(0) or cuda.cuCtxCreate_v2(byref(context), 0, 0))
assert not cuda.cuGraphicsGLRegisterBuffer(byref(resource), buffer, 0)
for frame in range(12):
    gl.glNamedBufferSubData(buffer, None, c_void_p(4), byref(c_int(frame)))
    assert not cuda.cuGraphicsMapResources(1, byref(resource), None)
    assert not cuda.cuGraphicsUnmapResources(1, byref(resource), None)
    assert not cuda.cuCtxSynchronize()
"""


def copies_in(recording):
    """For each size of transfer: whether its command blocks, and its offset in the device's allocation."""
    blocks = b"".join(content for _, kind, content in chunks_of(recording.read_bytes()) if kind == BLOCKS)
    copies = {}
    for piece in blocks.split(struct.pack("<BBH", 5, 0, 104))[1:]:
        command, row_bytes, rows, slices, offset = struct.unpack_from("<I16x3Q16xQ", piece)
        flags = re.search(rb"\x03\x00.\x00" + re.escape(struct.pack("<I", command)) + rb".{8}(.)", blocks, re.S)[1]
        copies[row_bytes * rows * slices] = (flags[0] & 1 == 1, offset)
    return copies


class MemoryCase(CudaCase):
    def setUp(self):
        super().setUp()
        self.set_calibration()

    def assert_finds(self, among, expected, *words):
        with self.subTest(words):
            report = self.record(cuda_scenario(*words))
            self.assertEqual(among.intersection(ids(report)), expected)
            return report


class Allocations(MemoryCase):
    def test_device_memory_of_every_kind_counts_and_the_hosts_does_not(self):
        report = self.record(cuda_scenario("memory_kinds"))
        self.assertEqual(sorted(group["bytes"] // MIB for group in report["peak_allocations"]), [1, 2, 4, 5, 8, 16, 32])
        self.assertEqual(report["peak_allocations"][0]["kind"], "2048x1024 image")
        self.assertEqual(report["peak_device_bytes"], 68 * MIB)
        self.assertGreaterEqual(report["driver_peak_bytes"], 60 * MIB)

    def test_memory_lives_as_long_as_the_driver_keeps_it(self):
        kept = ["virtual-released", "virtual-retained", "virtual-unmapped", "failed-free", "pooled-destroy"]
        for way in [*kept, "virtual-both", "pooled-free", "reset", "destroy"]:
            with self.subTest(way):
                report = self.record(cuda_scenario("memory_lifetime", way))
                self.assertEqual(report["peak_device_bytes"], (24 if way in kept else 16) * MIB)

    def test_a_failed_allocation_tells_its_size(self):
        finding = self.finding(self.record(cuda_scenario("memory_too_much")), "failed-call")
        self.assertEqual(finding["evidence"]["bytes"], 3 << 40)
        self.assertIn("CUDA_ERROR_OUT_OF_MEMORY", finding["title"])

    def test_leaks_and_churn_are_found_and_a_working_set_is_neither(self):
        self.assert_finds(MEMORY_FINDINGS, {"leak"}, "memory_loop", "never")
        self.assert_finds(MEMORY_FINDINGS, set(), "memory_loop", "at-the-end")
        self.assert_finds(MEMORY_FINDINGS, set(), "memory_loop", "up-front")
        self.use_cuda(delay_us_cuMemAlloc_v2=3000)
        self.assert_finds(MEMORY_FINDINGS, {"allocation-churn"}, "memory_loop", "each-round")

    def test_leaked_events_are_found_and_those_kept_for_their_times_are_not(self):
        finding = self.finding(self.assert_finds(MEMORY_FINDINGS, {"leak"}, "memory_events", "never"), "leak")
        self.assertEqual((finding["evidence"]["kind"], finding["evidence"]["count"]), ("event", 600))
        self.assertIn("cudaEventDestroy", finding["advice"])
        self.assert_finds(MEMORY_FINDINGS, set(), "memory_events", "at-the-end")
        self.assert_finds(MEMORY_FINDINGS, set(), "memory_events", "each-round")


class IndirectCopies(MemoryCase):
    def moved(self, name):
        report = self.assert_finds(CONTENT_FINDINGS | {"tiny-transfers", "pageable-transfer"}, set(), name)
        return sorted((entry["count"], entry["bytes"], entry["pinned"]) for entry in report["transfers"])

    def test_a_graphs_copies_count_at_each_launch(self):
        self.assertEqual(self.moved("memory_copies_in_a_graph"), [(300, 9000, True), (300, 300_000, True)])

    def test_copies_with_attributes(self):
        self.assertEqual(self.moved("memory_copies_with_attributes"), [(1, 30, True), (1, 1000, True)])


class Safety(MemoryCase):
    def assert_recording_changes_nothing(self, name):
        plain = self.run_command(cuda_scenario(name)).stdout
        report = self.record(cuda_scenario(name))
        self.assertEqual((self.last.stdout, report["warnings"]), (plain, []))
        return report

    def test_invalid_calls_fail_as_they_would(self):
        self.assert_recording_changes_nothing("memory_invalid_calls")

    def test_no_call_blocks_that_did_not(self):
        self.assert_recording_changes_nothing("memory_behind_kernel")

    def test_a_capture_is_left_alone(self):
        self.assertEqual(self.assert_recording_changes_nothing("memory_in_capture")["transfers"], [])
        # These are the readings around the one allocation before the capture.
        self.assertEqual(self.counter("cuMemGetInfo_v2"), 2)


class Copies(MemoryCase):
    def test_every_kind_of_copy_has_its_direction_and_its_kind_of_host_memory(self):
        self.use_cuda(devices=2)
        plain = self.run_command(cuda_scenario("memory_copies")).stdout
        report = self.record(cuda_scenario("memory_copies"))
        self.assertEqual(self.last.stdout, plain)
        by_size = {row["bytes"]: (row["name"], row["direction"], row["pinned"]) for row in report["transfers"]}
        self.assertEqual(by_size, {
            100_001: ("cuMemcpyHtoD", "to-device", False),
            100_002: ("cuMemcpyDtoHAsync", "to-host", True),
            100_003: ("cuMemcpy", "to-host", True),
            100_004: ("cuMemcpyAsync", "to-device", False),
            100_005: ("cuMemcpy", "other", False),
            100_007: ("cuMemcpyHtoD", "to-device", True),
            2000: ("cuMemcpy2D", "to-device", False),
            3000: ("cuMemcpy3D", "to-host", False),
            4000: ("cuMemcpyBatchAsync", "to-device", True),
            5000: ("cuMemcpyBatchAsync", "to-host", True),
            6000: ("cuMemcpyPeer", "other", True),
            7000: ("cuMemcpy3DBatchAsync", "to-host", True),
            MIB: ("cuMemcpyDtoH", "to-host", False)})
        for name in ("cuMemcpyDtoD", "cuMemsetD8", "cuMemsetD32Async"):
            self.assertEqual(named(report["calls"], name)["count"], 1)
        copies = copies_in(self.recording)
        self.assertEqual({size for size, (blocks, _) in copies.items() if blocks},
                         {100_001, 100_003, 100_005, 100_007, 3000, MIB})
        self.assertEqual((copies[100_001][1], copies[100_002][1]), (64, 0))

    def test_equal_bytes_are_found(self):
        self.use_cuda(pageable_mb_per_s=200, pinned_mb_per_s=200)
        for kind in ("pageable", "pinned"):
            self.assert_finds(CONTENT_FINDINGS, {"repeated-upload"}, "memory_rounds", "same-upload", kind)
            self.assert_finds(CONTENT_FINDINGS, {"repeated-download"}, "memory_rounds", "same-download", kind)
            self.assert_finds(CONTENT_FINDINGS, {"round-trip"}, "memory_rounds", "trip", kind)

    def test_bytes_that_only_seem_equal_are_not(self):
        self.use_cuda(pageable_mb_per_s=200, pinned_mb_per_s=200)
        self.assert_finds(CONTENT_FINDINGS, set(), "memory_rounds", "changed-trip", "pageable")
        for way in ("changed-trip", "filled-in-stream", "cleared-after-event"):
            self.assert_finds(CONTENT_FINDINGS, set(), "memory_rounds", way, "pinned")


class Modules(MemoryCase):
    def test_only_the_same_source_and_options_are_a_rebuild(self):
        self.use_cuda(jit_ms=6)
        for way in ("same", "file", "linked", "fat-for-another"):
            report = self.assert_finds({"rebuild", "leak"}, {"rebuild"}, "module_loads", way)
            self.assertEqual(self.finding(report, "rebuild")["evidence"]["count"], 11)
        for way in ("different", "options", "linked-different", "fat-for-this"):
            self.assert_finds({"rebuild", "leak"}, set(), "module_loads", way)
        self.assert_finds({"leak"}, {"leak"}, "module_loads", "kept")

    def test_loading_machine_code_is_not_compiling(self):
        self.use_cuda(delay_us_cuModuleLoadDataEx=30_000)
        report = self.record(cuda_scenario("module_loads", "different"))
        self.assertGreaterEqual(report["wall_parts"]["compiling_s"], 0.36)
        report = self.assert_finds({"rebuild", "compile-time"}, set(), "module_loads", "machine-code")
        self.assertGreaterEqual(report["wall_parts"]["setting_up_s"], 0.36)

    def test_a_library_that_compiles_in_a_look_up_counts_as_compiling(self):
        self.use_cuda(delay_us_cuKernelGetFunction=50_000)
        report = self.record(cuda_scenario("module_kernel_names", 1, "plain"))
        self.assertGreaterEqual(report["wall_parts"]["compiling_s"], 0.05)

    def test_repeated_look_ups_of_a_kernel_are_counted_and_only_sampled(self):
        self.use_cuda(fail_cuFuncGetName=801, fail_cuKernelGetName=801)
        report = self.record(cuda_scenario("module_look_ups", 100_000))
        look_ups = named(report["calls"], "cuKernelGetFunction")
        self.assertEqual(look_ups["count"], 200_000)
        self.assertLess(look_ups["timed_count"], look_ups["count"])
        self.assertCountEqual([kernel["name"] for kernel in report["kernels"]], ["first", "second"])

    def test_kernels_have_readable_names_though_their_handles_are_reused(self):
        long = "_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_23AVeryLongNameOfAFunctorIfEE"
        long += "St5arrayIPcLm2EEEEvv"
        symbols = ["plain", "_Z3addPf", "_Z3addPd", long, "_ZN5image4blurIfLi3EEEvPT_"]
        # An older driver cannot name a handle.
        self.use_cuda(fail_cuFuncGetName=801, fail_cuKernelGetName=801)
        kernels = self.record(cuda_scenario("module_kernel_names", len(symbols), *symbols))["kernels"]
        self.assertEqual(sorted((kernel["name"].split(" #")[0], kernel["count"]) for kernel in kernels), [
            ("add", 1), ("add", 1), ("image::blur<float, 3>", 3), ("plain", 1),
            ("vectorized_elementwise_kernel<AVeryLongNameOfAFunctor<float>, array<c...", 1)])
        self.assertEqual(named(kernels, "image::blur<float, 3>")["signature"], "void image::blur<float, 3>(float*)")
        text = self.run_command([BACKSTALL, "report", str(self.recording), "--top", "9"]).stdout
        self.assertLessEqual(max(len(line) for line in text.splitlines() if "vectorized" in line), 110)


class Interop(MemoryCase):
    def test_mapping_has_a_cost_and_kernels_may_use_what_is_mapped(self):
        self.use_cuda(interop_us=4000)
        for way, extra_calls in (("together", 0), ("apart", 12)):
            report = self.record(cuda_scenario("memory_interop", way))
            evidence = self.finding(report, "interop-cost")["evidence"]
            self.assertEqual([evidence[key] for key in ("count", "extra_calls", "unused_objects")],
                             [12, extra_calls, 0])
            self.assertEqual(report["peak_device_bytes"], 0)

    def test_opengl_and_cuda_are_in_one_recording(self):
        self.use_cuda(interop_us=10_000)
        report = self.record([sys.executable, "-c", DRAW_AND_MAP])
        self.assertIn("from OpenGL to CUDA", self.finding(report, "interop-cost")["title"])
        self.assertEqual(named(report["calls"], "glNamedBufferSubData")["count"], 12)
        self.assertEqual(report["peak_device_bytes"], 1024)
