"""Programs that run on: --keep-last, --delay, and reports and `watch` while they are recorded."""

import signal
import subprocess

from support import BACKSTALL, ids, named, scenario, shell, wait_until
from test_parts import MEBIBYTE, PartCase

KEPT_BYTES = 8 * MEBIBYTE
SCRATCH_BYTES = 4096


class Service(PartCase):
    def setUp(self):
        super().setUp()
        self.use_driver("gpu")
        self.set_calibration()

    def serve(self, *options):
        self.service = self.start(self.recorder(*options) + scenario("service"), stdin=subprocess.PIPE)
        self.addCleanup(self.service.communicate)
        self.await_launches(10_000)

    def await_launches(self, count):
        while int(self.service.stdout.readline().split()[1]) < count:
            pass

    def stop(self):
        self.service.stdin.close()
        self.service.stdin = None
        self.printed = self.service.communicate(timeout=90)[1]
        self.assertEqual(self.service.returncode, 0, self.printed)

    def spool(self):
        [folder] = self.folder.glob("run.bst.parts-*")
        return folder

    def assert_knows_its_objects(self, report):
        self.assertEqual(report["warnings"], [])
        self.assertEqual(report["unfinished_calls"], [])
        self.assertNotIn("leak", ids(report))
        self.assertIn(report["peak_device_bytes"] - KEPT_BYTES, (SCRATCH_BYTES, 2 * SCRATCH_BYTES))
        self.assertIn("phase_scenarios.cpp", " ".join([report["peak_allocations"][0]["where"],
                                                      *report["peak_allocations"][0]["callers"]]))
        self.assertEqual([kernel["count"] for kernel in report["kernels"]], [report["launch_count"]])
        self.assertGreater(report["launch_count"], 0)
        self.assertEqual(named(report["ranges"], "serving")["count"], 1)
        self.assertEqual(len(report["devices"]), 1)

    def test_keep_last_drops_old_calls_and_keeps_their_objects(self):
        self.serve("--keep-last", "4M")
        self.await_launches(300_000)
        # All that was written takes over 40 MiB. The spool exceeds its size only while the launcher gets no core.
        self.assertLess((self.spool() / "process-all").stat().st_size, 24 * MEBIBYTE)
        self.assertLess((self.spool() / "history").stat().st_size, MEBIBYTE // 4)
        live = self.part()
        self.assertTrue(live["live"])
        self.assert_knows_its_objects(live)
        self.stop()
        report = self.part()
        self.assert_knows_its_objects(report)
        self.assertGreater(report["part"]["from_s"], 0)
        self.assertLess(report["launch_count"], 200_000)
        self.assertIn("Earlier calls were not kept", self.printed)

    def test_a_killed_launcher_leaves_the_newest_calls(self):
        self.serve("--keep-last", "2M")
        wait_until((self.spool() / "history").exists)
        self.await_launches(100_000)
        self.service.send_signal(signal.SIGKILL)
        self.service.wait()
        report = self.part()
        self.assertFalse(report["live"])
        self.assertIn("did not finish", report["warnings"][0])
        self.assertGreaterEqual(report["peak_device_bytes"], KEPT_BYTES)
        self.assertEqual([kernel["count"] for kernel in report["kernels"]], [report["launch_count"]])

    def test_a_running_recording_is_reported_and_watched(self):
        self.serve()
        first = self.part()
        self.assertEqual((first["live"], first["warnings"]), (True, []))
        self.await_launches(first["launch_count"] + 20_000)
        self.assert_knows_its_objects(self.part("--from", first["wall_s"]))
        # By now the start of the run is older than what `watch` analyses.
        self.await_launches(first["launch_count"] + 100_000)
        watcher = self.start([BACKSTALL, "watch", str(self.recording)])
        screen = self.run_command([BACKSTALL, "watch", "--once", str(self.recording)]).stdout
        self.assertRegex(screen, r"(?s)^Backstall: scenarios on .*running for.*\nVerdict .*\nDevice .*\nCPU .*spinning"
                                 r".*\nMemory +8\.0\d MiB now.*\nKernels +work .*\nFindings ")
        self.assertIn("running for", watcher.stdout.readline())
        self.stop()
        self.assertTrue(watcher.communicate(timeout=90)[0].endswith("The recording has ended.\n"))
        self.assertEqual(watcher.returncode, 0)
        self.assertIn("ended after", self.run_command([BACKSTALL, "watch", str(self.recording)]).stdout)

    def test_delay_leaves_the_start_out(self):
        self.serve("--delay", "1.5")
        wait_until(lambda: self.part()["launch_count"] > 0)
        self.stop()
        report = self.part()
        self.assertEqual(report["part"]["from_s"], 1.5)
        self.assertAlmostEqual(report["wall_s"], report["part"]["run_s"] - 1.5)
        self.assertEqual([kernel["count"] for kernel in report["kernels"]], [report["launch_count"]])
        self.assertGreaterEqual(report["peak_device_bytes"], KEPT_BYTES)

    def test_a_program_that_ends_before_the_delay(self):
        report = self.record(scenario("launches", 5, 0), "--delay", "1000")
        self.assertEqual((report["call_count"], report["findings"]), (0, []))
        self.assertIn("the program ran for only", report["notes"][0])

    def test_the_room_of_ended_processes_is_used_again(self):
        script = 'for i in $(seq 60); do "$@"; done; wc -c < "$BACKSTALL_SPOOL/process-all"'
        report = self.record(shell(script, *scenario("launches", 5, 0)), "--keep-last", "4M")
        # Each process takes at least 384 KiB.
        self.assertLess(int(self.last.stdout.split()[-1]), 12 * MEBIBYTE)
        self.assertTrue(0 < len(report["processes"]) < 40, report["processes"])
        self.assertEqual(report["warnings"], [])

    def test_watch_without_a_recording(self):
        self.assert_one_line(self.run_command([BACKSTALL, "watch", "none.bst"], 1), "none.bst")
