"""OpenGL under WGL: on llvmpipe, and on an opengl32.dll beside the program that makes llvmpipe look like a GPU."""

import shutil
import unittest

import test_opengl as linux
from windows.support import BACKSTALL, TESTS, Case, ids, named, only, program, said

RUN_SERIAL = True
MEBIBYTE = 1 << 20
# The fix sleeps through such a wait even if a busy machine makes it distrust its timer.
LONGER_THAN_A_TICK_MS = 20


def gl_scenario(*words):
    return program("gl-scenarios", *words)


def counts_of(report):
    return {call["name"]: call["count"] for call in report["calls"]}


class WglCase(linux.GlCase, Case):
    def use_test_gpu(self, milliseconds=5, behaviours=""):
        self.environment |= {"TEST_GL_MS": str(milliseconds), "TEST_GL": behaviours}
        if not (self.folder / "opengl32.dll").exists():
            shutil.copy(TESTS / "test-gl/opengl32.dll", self.folder)
            shutil.copy(TESTS / "gl-scenarios.exe", self.folder)
            self.environment["WINEDLLOVERRIDES"] += ";opengl32=n,b"

    def windows_word(self, word):
        text = super().windows_word(word)
        copy = self.folder / "gl-scenarios.exe"
        return super().windows_word(copy) if text.endswith(copy.name) and copy.exists() else text


class Injection(WglCase):
    def test_imported_delayed_and_loaded(self):
        plain = self.run_command(program("wgl-imported")).stdout
        self.assertEqual(said(plain), {"pixel": 0xFFFFFF, "error": 0})
        expected = {"wglChoosePixelFormat": 1, "wglSetPixelFormat": 1, "wglCreateLayerContext": 1,
                    "wglCreateContext": 1, "wglMakeCurrent": 2, "wglDeleteContext": 2, "wglSwapBuffers": 8,
                    "wglSwapLayerBuffers": 4, "glBindTexture": 2, "glTexImage2D": 2, "glNewList": 2, "glEndList": 2,
                    "glClear": 4, "glCallList": 4, "glBegin": 4, "glEnd": 4, "glReadPixels": 4, "glFinish": 2,
                    "glGetError": 2}
        for way in ("imported", "delayed", "loaded"):
            with self.subTest(way):
                report = self.record(program(f"wgl-{way}"))
                self.assertEqual(self.last.stdout, plain)
                self.assertEqual(counts_of(report), expected)
                self.assertEqual((report["frames"]["count"], report["peak_device_bytes"]), (11, 4096))

    def test_a_library_beside_the_program_counts_once_and_its_own_calls_do_not(self):
        self.use_test_gpu()
        report = self.record(gl_scenario("frames"))
        counts = counts_of(report)
        self.assertEqual([counts.get(name) for name in ("wglSwapBuffers", "wglSwapIntervalEXT", "wglCreateContext",
                                                        "wglCreateContextAttribsARB", "glFlush", "wglShareLists")],
                         [6, 1, 1, 1, 1, None])
        self.assertEqual(report["frames"]["count"], 5)

    def test_missing_functions_stay_missing(self):
        seen = said(self.run_command(self.recorder() + gl_scenario("addresses")).stdout)
        self.assertEqual([seen[name] for name in ("glDispatchCompute", "glFinish", "glNothing", "glFenceSync",
                                                  "same again")], [0, 0, 0, 100, 1])
        self.use_test_gpu()
        seen = said(self.run_command(self.recorder() + gl_scenario("addresses")).stdout)
        self.assertEqual([value for name, value in seen.items() if name.endswith("NV")], [1, 2, 3, -1])

    def test_each_call_goes_to_the_driver_that_gave_its_address(self):
        self.use_test_gpu(behaviours="drivers")
        report = self.record(gl_scenario("drivers", 2))
        self.assertEqual((counts_of(report)["glBufferData"], report["peak_device_bytes"]), (2, 2 * MEBIBYTE))
        done = self.run_command(self.recorder() + gl_scenario("drivers", 7))
        self.assertEqual(done.stdout, "error 0\n" * 7)
        self.assertIn("too many different addresses for glBufferData", " ".join(done.stderr.split()))


@only("test_state_errors_and_query_names_stay_as_they_were", "test_storage_is_counted_by_share_group")
class Recording(WglCase, linux.Recording):
    def test_storage_is_shared_by_wgl_share_lists(self):
        report = self.record(gl_scenario("storage", "lists"))
        self.assertEqual(said(self.last.stdout), {"shared": 1})
        self.assertEqual(report["peak_device_bytes"], 7 * MEBIBYTE + sum(16 * 4**level for level in range(10)))

    def test_threads_with_a_context_each(self):
        report = self.same_with("waits", gl_scenario("threads"))
        self.assertEqual(said(self.last.stdout), {"total": 30})
        self.assertEqual(sum(kernel["count"] for kernel in report["kernels"]), 30)
        self.assertEqual(counts_of(report)["glGetBufferSubData"], 3)

    def test_floats_and_wide_offsets_arrive(self):
        done = self.run_command(self.recorder() + gl_scenario("arguments"))
        self.assertEqual(said(done.stdout), {"depth": 375, "stencil": 9, "far offset": 0x501})

    def test_the_last_error_stays_as_it_was(self):
        self.use_test_gpu(LONGER_THAN_A_TICK_MS)
        report = self.same_with("waits", gl_scenario("last_errors"))
        seen = said(self.last.stdout)
        self.assertEqual([seen[label] for label in ("dispatch", "finish", "read")], [4321] * 3)
        self.assertNotEqual(seen["not deleted"], 4321)
        self.assertGreater(named(report["fixes"], "waits")["acted"], 0)


class Findings(WglCase):
    def test_device_times_and_a_wait_that_spins(self):
        self.use_test_gpu(30)
        report = self.record(gl_scenario("waits", "finish"))
        [kernel] = report["kernels"]
        self.assertEqual(kernel["count"], 30)
        self.assertGreaterEqual(kernel["device_s"], 0.87)
        finding = self.finding(report, "spin-wait")
        self.assertIn("glFinish", finding["title"])
        self.assertIn("high-resolution waitable timer", finding["advice"])
        self.use_test_gpu(30, "sleeps")
        self.assertNotIn("spin-wait", ids(self.record(gl_scenario("waits", "finish"))))

    def test_a_finding_fires_on_its_wasteful_program_only(self):
        self.assert_pair_differs("gl-launch-shape", "launch-shape")


@only("test_timeouts_errors_and_deleted_fences_stay_as_they_were")
class Waits(WglCase, linux.Waits):
    def test_fix_sleeps_and_gives_the_same_results(self):
        self.use_test_gpu(LONGER_THAN_A_TICK_MS)
        for word in ("fence", "read", "query"):
            with self.subTest(word):
                report = self.same_with("waits", gl_scenario("waits", word))
                self.assertGreater(named(report["fixes"], "waits")["acted"], 0)
        plain = self.last.stdout
        fixed = self.run_command([BACKSTALL, "fix", "--only", "waits", "--"] + gl_scenario("waits", "query"))
        self.assertEqual(fixed.stdout, plain)


if __name__ == "__main__":
    unittest.main()
