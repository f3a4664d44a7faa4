"""What a recording holds, how Backstall gets into a program, and that the program cannot tell."""

import os
import shutil
import signal
import sys
import time
from pathlib import Path

from support import ALL_FIXES, BACKSTALL, TESTS, Case, ids, named, said, scenario, shell, wait_until


class WhatIsRecorded(Case):
    def test_calls_kernels_and_threads(self):
        report = self.record(scenario("launches_and_counts_cpu"))
        kernel = named(report["kernels"], "work")
        # The example launches four more kernels to measure the device's speed.
        self.assertEqual(kernel["count"], 24)
        self.assertEqual(named(report["calls"], "clSetKernelArg")["count"], 48)
        self.assertIsNone(named(report["calls"], "clSetKernelArg")["cpu_s"])
        self.assertLessEqual(kernel["device_s"], report["device_busy_s"])
        self.assertLess(report["device_busy_s"], report["wall_s"])
        self.assertGreater(kernel["device_s"], named(report["calls"], "clFinish")["wall_s"] / 2)
        workers = [thread for thread in report["threads"] if thread["started_by"] == "driver"]
        counted = said(self.last.stdout)["nanoseconds of other threads"] / 1e9
        self.assertAlmostEqual(sum(thread["cpu_s"] for thread in workers) / counted, 1, delta=0.3)
        self.assertEqual(ids(report), [])

    def test_tiny_launches_are_all_counted_and_sampled_for_time(self):
        report = self.record(scenario("launches", 30000, 0))
        kernel = named(report["kernels"], "work")
        self.assertEqual(kernel["count"], 30000)
        self.assertEqual(named(report["calls"], "clSetKernelArg")["count"], 60000)
        self.assertLess(kernel["timed_count"], 30000)
        self.assertTrue(report["device_times_sampled"])
        self.assertIn("sampled", self.last.stderr)

    def test_a_launch_lasts_until_its_child_kernels_have_ended(self):
        self.use_driver("gpu,child-kernels")
        (kernel,) = self.record(scenario("launches_with_children"))["kernels"]
        self.assertGreaterEqual(kernel["max_s"], 0.02)

    def test_only_an_objects_last_release_is_recorded_in_full(self):
        report = self.record(scenario("copies_handles", 5000))
        for kind in ("Context", "CommandQueue", "MemObject", "Program", "Kernel"):
            with self.subTest(kind):
                release = named(report["calls"], "clRelease" + kind)
                last_releases = release["count"] - 5000
                self.assertEqual(named(report["calls"], "clRetain" + kind)["count"], 5000)
                self.assertIn(last_releases, (1, 2))
                self.assertEqual(release["cpu_measured_count"], last_releases)
        self.assertEqual(ids(report), [])

    def test_busy_queues_keep_their_results_counts_and_bytes(self):
        report = self.same_with(ALL_FIXES, scenario("busy_queues", 2000))
        self.assertEqual(named(report["kernels"], "add")["count"], 20000)
        reads = named(report["calls"], "clEnqueueReadBuffer")
        self.assertEqual((reads["count"], reads["cpu_measured_count"] + reads["cpu_estimated_count"]), (2000, 2000))
        self.assertEqual(sum(row["bytes"] for row in report["transfers"] if row["direction"] == "to-host"), 4 * 2000)
        self.assertGreater(report["recording_cost_s"], 0)
        self.assertLess(report["recording_cost_s"], report["wall_s"])

    def test_threads_forks_and_children_share_one_recording(self):
        report = self.record(scenario("family"))
        self.assertEqual(said(self.last.stdout)["child"], 0)
        self.assertEqual(named(report["kernels"], "work")["count"], 4 * 25 + 7 + 3)
        self.assertEqual(named(report["calls"], "clGetDeviceInfo")["count"], 2 * 11)
        self.assertEqual(len({process["pid"] for process in report["processes"]}), 3)
        self.assertEqual(sorted(path.name for path in self.folder.glob("run.bst*")), ["run.bst"])

    def test_calls_from_exit_handlers(self):
        report = self.record(scenario("calls_at_exit"), "--fix=" + ALL_FIXES)
        self.assertEqual(named(report["kernels"], "work")["count"], 10)

    def test_extension_functions_known_and_unknown(self):
        self.environment["OPENCL_LAYERS"] = str(TESTS / "libuser-layer.so")
        report = self.same_with(ALL_FIXES, scenario("extensions"))
        self.assertIn("clUnheardOfEXT 136", self.last.stdout)
        self.assertEqual(named(report["calls"], "clCommandCopyBufferRectKHR")["count"], 1)
        self.assertEqual(named(report["calls"], "clMemFreeINTEL")["count"], 1)
        self.assertEqual(report["peak_device_bytes"], 1 << 20)

    def test_duration_stops_the_recording_and_not_the_program(self):
        script = '"$@"; date +%s.%N; until [ -e run.bst ]; do sleep 0.02; done; "$@"; exit 3'
        # A run in which the first program has not ended in time proves nothing, so repeat it with more time.
        for duration in 1, 4, 16, 64:
            self.recording.unlink(missing_ok=True)
            start = time.time()
            report = self.record(shell(script, *scenario("launches", 5, 0)), "--duration", str(duration), status=3)
            if float(self.last.stdout) - start < duration:
                break
        self.assertEqual(named(report["kernels"], "work")["count"], 5)
        self.assertIn("ran on", " ".join(report["notes"]))


class Transparency(Case):
    def test_queues_events_and_reference_counts(self):
        self.same_with(ALL_FIXES, scenario("looks_for_a_watcher"))
        self.assertIn("profiling -7", self.last.stdout)

    def test_invalid_calls_fail_as_they_would(self):
        self.same_with(ALL_FIXES, scenario("invalid_calls"))

    def test_streams_and_status_are_the_programs(self):
        for launcher in (self.recorder(), [BACKSTALL, "fix", "--"]):
            done = self.run_command(launcher + ["sh", "-c", "cat; echo oops >&2; exit 7"], 7, input="hello")
            self.assertEqual(done.stdout, "hello")
            self.assertTrue(done.stderr.startswith("oops\n"))
        self.assertEqual(done.stderr, "oops\n")

    def test_a_file_size_limit_stops_only_the_recording(self):
        report = self.record(["sh", "-c", 'ulimit -f 8192; exec "$@"', "sh", *scenario("launches", 60000, 0)])
        self.assertIn("ends early", " ".join(report["warnings"]))
        self.assertGreater(named(report["kernels"], "work")["count"], 100)


class Injection(Case):
    def enters(self, command):
        plain = self.run_command(command).stdout
        report = self.record(command)
        self.assertEqual(self.last.stdout, plain)
        self.assertEqual(named(report["calls"], "clGetPlatformInfo")["count"], len(plain.splitlines()))
        return report["processes"][-1]["entered_as"], len(plain.splitlines())

    def test_dlopen_under_either_name(self):
        for name in ("libOpenCL.so", "libOpenCL.so.1"):
            self.assertEqual(self.enters([str(TESTS / "open-loader"), name]), ("loader", 1))

    def test_a_loader_that_ignores_layers_is_still_the_one_in_use(self):
        self.environment["LD_LIBRARY_PATH"] = str(TESTS / "old-OpenCL")
        self.assertEqual(self.enters([str(TESTS / "open-loader"), "libOpenCL.so.1"]), ("loader", 2))

    def test_such_a_loader_linked_from_the_programs_own_folder(self):
        for program in ("link-by-runpath", "link-by-rpath", "link-renamed"):
            with self.subTest(program):
                self.assertEqual(self.enters([str(TESTS / program)]), ("loader", 2))

    def bundled_loader(self):
        linked = self.run_command(["ldd", *scenario()]).stdout
        system = next(line.split()[2] for line in linked.splitlines() if "libOpenCL" in line)
        return shutil.copy(system, self.folder / "libOpenCL-bundled.so")

    def test_a_bundled_loader_opened_by_its_path(self):
        self.assertEqual(self.enters([str(TESTS / "open-loader"), str(self.bundled_loader())]), ("layer", 1))

    def test_the_users_layer_keeps_working(self):
        self.environment["OPENCL_LAYERS"] = str(TESTS / "libuser-layer.so")
        report = self.record(scenario("launches", 5, 0))
        self.assertIn("the user's layer saw 1 finishes", self.last.stdout)
        self.assertEqual(named(report["calls"], "clFinish")["count"], 1)

    def test_children_keep_the_whole_list_of_layers(self):
        self.environment["OPENCL_LAYERS"] = str(TESTS / "libuser-layer.so")
        script = ("import ctypes, os, sys; ctypes.CDLL(sys.argv[1]).clGetPlatformIDs(0, None, b'0000');"
                  "os.system('echo $OPENCL_LAYERS')")
        self.record([sys.executable, "-c", script, str(self.bundled_loader())])
        self.assertRegex(self.last.stdout, r"libuser-layer.so:.*/libbackstall-inject.so\n")


class AbruptEnds(Case):
    def start_hanging(self):
        launcher = self.start(self.recorder() + scenario("hangs"), start_new_session=True)
        pid = said(launcher.stdout.readline())["pid"]

        # The program's next step is the wait. Once every thread sleeps, it is in the wait and not behind a lock.
        def sleeps():
            return all(path.read_text().rpartition(")")[2].split()[0] == "S"
                       for path in Path(f"/proc/{pid}/task").glob("*/stat"))

        wait_until(sleeps)
        return launcher, pid

    def assert_nothing_lost(self, report):
        self.assertEqual(named(report["kernels"], "work")["count"], 5000)
        self.assertEqual([call["name"] for call in report["unfinished_calls"]], ["clWaitForEvents"])

    def test_crash(self):
        report = self.record(scenario("crashes"), status=-signal.SIGSEGV)
        self.assertEqual(named(report["kernels"], "work")["count"], 5000)
        self.assertIn("ended by SIGSEGV", self.last.stderr)

    def test_signals(self):
        ways = {signal.SIGKILL: lambda launcher, pid: os.kill(pid, signal.SIGKILL),
                signal.SIGINT: lambda launcher, pid: os.killpg(launcher.pid, signal.SIGINT),
                signal.SIGTERM: lambda launcher, pid: launcher.terminate()}
        for number, send in ways.items():
            with self.subTest(number):
                launcher, pid = self.start_hanging()
                send(launcher, pid)
                self.assertIn("clWaitForEvents never returned", launcher.communicate(timeout=30)[1])
                self.assertEqual(launcher.returncode, -number)
                self.assert_nothing_lost(self.report())

    def test_the_launcher_dies(self):
        launcher, _ = self.start_hanging()
        os.killpg(launcher.pid, signal.SIGKILL)
        launcher.communicate()
        report = self.report()
        self.assert_nothing_lost(report)
        self.assertIn("launcher", " ".join(report["warnings"]))
