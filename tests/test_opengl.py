"""OpenGL under the recorder and under `waits`: on llvmpipe, and on a test library that makes it look like a GPU."""

import sys
import unittest

from support import BACKSTALL, TESTS, Case, example, ids, named, said

MEBIBYTE = 1 << 20
TIMEOUT_EXPIRED, CONDITION_SATISFIED, WAIT_FAILED = 0x911B, 0x911C, 0x911D


def gl_scenario(*words):
    return [str(TESTS / "gl-scenarios"), *words]


def python(source):
    return [sys.executable, "-c", "from ctypes import *\n" + source]


class GlCase(Case):
    def setUp(self):
        super().setUp()
        self.environment |= {"EXAMPLE_GL": "egl", "LIBGL_ALWAYS_SOFTWARE": "1", "EXAMPLE_ROUNDS": "1",
                             "__EGL_VENDOR_LIBRARY_FILENAMES": "/usr/share/glvnd/egl_vendor.d/50_mesa.json"}

    def use_test_gpu(self, milliseconds=5, behaviours=""):
        self.environment |= {"__EGL_VENDOR_LIBRARY_FILENAMES": str(TESTS / "test-gl.json"),
                             "TEST_GL_MS": str(milliseconds), "TEST_GL": behaviours}


class Injection(GlCase):
    def test_linked(self):
        for library in ("GL", "OpenGL", "GLESv2"):
            with self.subTest(library):
                report = self.record([str(TESTS / f"link-{library}")])
                self.assertEqual(self.last.stdout, "error 0\n")
                self.assertEqual(named(report["calls"], "glFinish")["count"], 1)
                self.assertEqual(report["peak_device_bytes"], 4096)

    def test_dlopen_gives_the_answers_that_it_would_have(self):
        source = """
for library in ("libGL.so.1", "libGLESv2.so.2", "libOpenGL.so.0", "libEGL.so.1", "libGLX.so.0"):
    print([hasattr(CDLL(library), name) for name in ("glBegin", "glFinish", "glXSwapBuffers", "eglTerminate", "glNo")])
CDLL("libGL.so.1").glFinish()
print(sum("libOpenCL" in line for line in open("/proc/self/maps")))"""
        plain = self.run_command(python(source)).stdout
        report = self.record(python(source))
        self.assertEqual(self.last.stdout, plain)
        self.assertTrue(plain.endswith("]\n0\n"))
        self.assertEqual(named(report["calls"], "glFinish")["count"], 1)

    def test_an_opencl_program_loads_no_opengl(self):
        self.record(python("CDLL('libOpenCL.so.1').clGetPlatformIDs(0, None, byref(c_uint()))\n"
                           "print(sum('libGL' in line or 'libEGL' in line for line in open('/proc/self/maps')))"))
        self.assertEqual(self.last.stdout, "0\n")

    def test_sdl_under_glx_with_frames(self):
        self.start_display()
        report = self.record(python("""
sdl = CDLL("libSDL2-2.0.so.0")
sdl.SDL_CreateWindow.restype = sdl.SDL_GL_GetProcAddress.restype = c_void_p
assert sdl.SDL_Init(0x20) == 0
window = c_void_p(sdl.SDL_CreateWindow(b"test", 0, 0, 64, 64, 2))
sdl.SDL_GL_CreateContext(window)
for _ in range(11):
    CFUNCTYPE(None, c_uint)(sdl.SDL_GL_GetProcAddress(b"glClear"))(0x4000)
    sdl.SDL_GL_SwapWindow(window)"""))
        self.assertEqual(named(report["calls"], "glClear")["count"], 11)
        self.assertEqual(report["frames"]["count"], 10)


class Recording(GlCase):
    def test_state_errors_and_query_names_stay_as_they_were(self):
        plain = self.run_command(gl_scenario("state")).stdout
        self.assertEqual(said(plain)["query buffer untouched"], 1)
        self.assertNotEqual(said(plain)["earlier error"], 0)
        for options in ([], ["--fix=waits"]):
            self.record(gl_scenario("state"), *options)
            self.assertEqual(self.last.stdout, plain)

    def test_egls_error_stays_as_it_was(self):
        expected = {"made current": 0, "its error": 0x3006, "read twice": 0x3000, "swapped": 0,
                    "the swap's error": 0x300D, "after calls of OpenGL": 0x300D, "after a call of EGL": 0x3000}
        for launcher in ([], self.recorder(), self.recorder("--fix=waits"), [BACKSTALL, "fix", "--"]):
            self.assertEqual(said(self.run_command(launcher + gl_scenario("egl_errors")).stdout), expected)

    def test_device_time_comes_from_timer_queries(self):
        self.use_test_gpu(5)
        for word in ("finish", "embedded"):
            with self.subTest(word):
                kernel = self.record(gl_scenario("waits", word))["kernels"][0]
                self.assertEqual(said(self.last.stdout)["error"], 0)
                self.assertEqual(kernel["count"], 30)
                self.assertGreaterEqual(kernel["device_s"], 0.145)

    def test_runs_of_small_transfers_keep_their_counts_bytes_and_call_sites(self):
        report = self.record(gl_scenario("small_reads"))
        self.assertEqual(said(self.last.stdout)["errors"], 100)
        reads = named(report["calls"], "glGetBufferSubData")
        self.assertEqual((reads["count"], reads["cpu_measured_count"] + reads["cpu_estimated_count"]), (9400, 9400))
        self.assertEqual(named(report["calls"], "glGetError")["count"], 6400)
        rows = [(row["count"], row["bytes"]) for row in report["transfers"] if row["direction"] == "to-host"]
        self.assertEqual(sorted(rows), [(3000, 1500 * 4 + 1500 * 8), (6300, 6300 * 4)])

    def test_names_come_from_labels_and_groups(self):
        report = self.record(gl_scenario("names"))
        counts = {kernel["name"].rstrip("0123456789)"): kernel["count"] for kernel in report["kernels"]}
        self.assertEqual(counts, {"program ": 1, "blur (program ": 1, "tally": 2})
        self.assertIn('buffer "totals"', self.last.stderr)

    def test_storage_is_counted_by_share_group(self):
        mipmaps = sum(16 * 4**level for level in range(10))
        self.assertEqual(self.record(gl_scenario("storage"))["peak_device_bytes"], 7 * MEBIBYTE + mipmaps)

    def test_a_software_renderer_is_not_blamed_for_its_work(self):
        self.environment["EXAMPLE_ROUNDS"] = "16"
        self.assertEqual(ids(self.record(example("orphaned-buffers") + ["reuse", "16"])), [])


class Findings(GlCase):
    def setUp(self):
        super().setUp()
        self.use_test_gpu(5)

    def test_spin_wait(self):
        for word, call in (("finish", "glFinish"), ("fence", "glClientWaitSync"), ("read", "glGetBufferSubData")):
            with self.subTest(word):
                finding = self.finding(self.record(gl_scenario("waits", word)), "spin-wait")
                self.assertIn(call, finding["title"])
                self.assertRegex(finding["where"][0], r"scenarios\.[ch]pp")
        self.use_test_gpu(5, "sleeps")
        self.assertNotIn("spin-wait", ids(self.record(gl_scenario("waits", "finish"))))

    def test_hidden_wait(self):
        finding = self.finding(self.record(gl_scenario("waits", "write")), "hidden-wait")
        self.assertEqual((finding["evidence"]["call"], finding["fix"]), ("glBufferSubData", None))

    def test_leaks(self):
        self.use_test_gpu(0.01)
        for word, kind in (("fences", "sync"), ("buffers", "memory")):
            evidence = self.finding(self.record(gl_scenario("piles_up", word)), "leak")["evidence"]
            self.assertEqual((evidence["kind"], evidence["count"] >= 200), (kind, True))
        self.assertNotIn("leak", ids(self.record(gl_scenario("piles_up", "nothing"))))

    def test_churn(self):
        self.use_test_gpu(0.01)
        finding = self.finding(self.record(gl_scenario("churn")), "allocation-churn")
        self.assertIn("1024x1024 texture", finding["title"])
        self.assertIsNone(finding["fix"])

    def test_memory_held_unless_draws_hide_the_uses(self):
        finding = self.finding(self.record(gl_scenario("held")), "memory-held")
        self.assertEqual(finding["evidence"]["reachable_peak_bytes"] // MEBIBYTE, 8)
        self.assertNotIn("memory-held", ids(self.record(gl_scenario("held", "draws"))))

    def test_round_trip_from_opencl(self):
        # The driver sets the time of the copies, which on a fast machine would be too short to matter.
        self.use_driver("gpu,slow-copy")
        self.set_calibration()
        finding = self.finding(self.record(gl_scenario("from_opencl")), "round-trip")
        self.assertIn("cl_khr_gl_sharing", finding["advice"])
        self.assertNotIn("round-trip", ids(self.record(gl_scenario("from_opencl", "changed"))))

    def test_orphaned_buffers_live_on_while_work_is_queued(self):
        self.use_test_gpu(behaviours="lazy")
        finding = self.finding(self.record(example("orphaned-buffers") + ["orphan", "4"]), "deferred-free")
        evidence = finding["evidence"]
        self.assertEqual((evidence["held_by"], evidence["reachable_peak_bytes"]), ("queued work", 8 * MEBIBYTE))
        self.assertEqual(evidence["peak_bytes"], 7 * 4 * MEBIBYTE)
        self.assertIn("is safe", finding["advice"])
        for behaviour in ("finish", "reuse"):
            self.assertNotIn("deferred-free", ids(self.record(example("orphaned-buffers") + [behaviour, "4"])))

    def test_memory_that_the_driver_keeps_is_said_apart(self):
        self.use_test_gpu(20, "keeps")
        report = self.record(example("orphaned-buffers") + ["finish", "16"])
        evidence = self.finding(report, "deferred-free")["evidence"]
        self.assertEqual(report["driver_peak_bytes"], 112 * MEBIBYTE)
        self.assertIn("counted 112 MiB", " ".join(self.last.stderr.split()))
        self.assertEqual((evidence["held_by"], evidence["peak_bytes"], evidence["driver_peak_bytes"]),
                         ("the driver", 32 * MEBIBYTE, 112 * MEBIBYTE))
        self.assertNotIn("deferred-free", ids(self.record(example("orphaned-buffers") + ["reuse", "16"])))

    def test_a_shader_that_does_not_compile(self):
        finding = self.finding(self.record(gl_scenario("bad_shader")), "failed-call")
        self.assertIn("no_such_function", finding["evidence"]["build_log"])


class ExamplePairs(GlCase):
    def test_each_finding_fires_on_its_wasteful_program_only(self):
        for finding_id in ("compile-time", "tiny-transfers", "tiny-launches", "repeated-download", "needless-copy",
                           "launch-shape", "debug-build"):
            with self.subTest(finding_id):
                self.assert_pair_differs(f"gl-{finding_id}", finding_id)

    def test_a_dispatch_has_its_sizes_in_work_items(self):
        [kernel] = self.record(example("gl-launch-shape-improved"))["kernels"]
        self.assertEqual((kernel["global_size"], kernel["local_size"]), ([512, 512, 1], [64, 1, 1]))


class Shaders(GlCase):
    def test_different_shaders_of_one_number_have_rows_of_their_own(self):
        kernels = self.record(gl_scenario("links", "in_contexts"))["kernels"]
        self.assertEqual([kernel["count"] for kernel in kernels], [1] * 40)

    def test_equal_sources_are_rebuilt_and_leak(self):
        report = self.record(gl_scenario("links", "equal"))
        self.assertEqual(self.finding(report, "leak")["evidence"], {"kind": "program", "count": 400})
        self.assertEqual(self.finding(report, "rebuild")["evidence"]["count"], 399)


class HandOvers(GlCase):
    def frames(self, variant):
        return self.record(example("shared-textures") + [variant, "12", "64", "64"])

    def test_a_16_ms_hand_over_is_told_from_the_wait_for_opengl(self):
        for behaviours in ("gpu,gl-tick", "gpu,gl-tick,gl-queued"):
            with self.subTest(behaviours):
                self.use_driver(behaviours)
                evidence = self.finding(self.frames("improved"), "interop-cost")["evidence"]
                self.assertGreaterEqual(evidence["hand_over_s"], 0.014)
                self.assertEqual((evidence["count"], evidence["extra_calls"], evidence["unused_objects"]), (12, 0, 0))

    def test_objects_acquired_one_by_one_or_never_used(self):
        self.use_driver("gpu,gl-tick")
        finding = self.finding(self.frames("one-by-one"), "interop-cost")
        self.assertEqual(finding["evidence"]["extra_calls"], 24)
        self.assertGreater(finding["saves"]["wall_s"], 0.1)
        self.assertEqual(self.finding(self.frames("unused"), "interop-cost")["evidence"]["unused_objects"], 12)

    def test_the_wait_for_earlier_opengl_work_is_no_hand_over(self):
        self.use_driver("gpu,gl")
        self.use_test_gpu(120)
        self.assertNotIn("interop-cost", ids(self.record(gl_scenario("hands_over"))))
        self.use_driver("gpu,gl-tick")
        finding = self.finding(self.record(gl_scenario("hands_over")), "interop-cost")
        self.assertGreater(finding["evidence"]["gl_wait_s"], 0.03)

    def test_the_thread_that_an_acquire_wakes_is_named_and_quieted(self):
        self.use_driver("gpu,gl-thread")
        self.start_display()
        self.environment["EXAMPLE_GL"] = "glx"
        # A busy driver thread is not reported while the program compiles, so fill the kernel cache first.
        self.run_command(example("pixel-buffer") + ["1", "64", "64"])
        command = example("pixel-buffer") + ["120", "64", "64"]
        report = self.record(command)
        evidence = self.finding(report, "driver-thread-spin")["evidence"]
        self.assertEqual((evidence["name"], evidence["woken_by"]), ("test-gl-spinner", "clEnqueueAcquireGLObjects"))
        self.assertIn(report["frames"]["count"], (119, 120))  # GLFW may clear the new window with a swap.
        self.assertNotIn("driver-thread-spin", ids(self.record(command, "--fix")))


class Waits(GlCase):
    def test_waits_sleep_and_give_the_same_results(self):
        self.use_test_gpu(10)
        for word in ("finish", "fence", "read", "query"):
            with self.subTest(word):
                plain = self.run_command(gl_scenario("waits", word)).stdout
                report = self.record(gl_scenario("waits", word), "--fix")
                self.assertEqual(self.last.stdout, plain)
                self.assertGreater(named(report["fixes"], "waits")["acted"], 15)
                self.assertNotIn("spin-wait", ids(report))

    def test_timeouts_errors_and_deleted_fences_stay_as_they_were(self):
        self.use_test_gpu(1000)
        self.same_with("waits", gl_scenario("timeouts"))
        seen = said(self.last.stdout)
        self.assertEqual((seen["brief"], seen["waited it out"], seen["bad flags"], seen["long"], seen["still a fence"]),
                         (TIMEOUT_EXPIRED, 1, WAIT_FAILED, CONDITION_SATISFIED, 0))

    def test_a_read_of_an_older_buffer_does_not_wait_for_newer_work(self):
        self.use_test_gpu(150)
        done = self.run_command([BACKSTALL, "fix", "--only", "waits", "--"] + gl_scenario("pipelined"))
        self.assertEqual(said(done.stdout), {"count": 4, "newer work": TIMEOUT_EXPIRED})

    def test_it_is_skipped_where_waits_sleep_or_render(self):
        self.assertEqual(named(self.record(gl_scenario("waits"), "--fix")["fixes"], "waits")["acted"], 0)
        self.use_test_gpu(5, "sleeps")
        self.assertEqual(named(self.record(gl_scenario("waits"), "--fix")["fixes"], "waits")["acted"], 0)


if __name__ == "__main__":
    unittest.main()
