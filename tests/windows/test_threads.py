"""Backstall's threads beside the loader's lock, whose thread is whose, and NVTX's ranges."""

from windows.support import Case, named, scenario


class LoaderLock(Case):
    def test_a_staged_transfer_waits_for_no_thread_and_the_last_thread_ends_the_process(self):
        self.set_calibration()
        for moment in ("start", "end"):
            with self.subTest(moment):
                command = scenario("calls_in_the_loader", moment)
                plain = self.run_command(command, status=7).stdout
                self.assertIn("buffered", plain)
                report = self.record(command, "--fix=transfers", status=7)
                self.assertEqual(self.last.stdout, plain)
                self.assertGreater(named(report["fixes"], "transfers")["acted"], 0)


class Origins(Case):
    def test_a_drivers_thread_is_told_from_the_programs(self):
        self.use_driver("gpu,thread")
        threads = self.record(scenario("starts_threads"))["threads"]
        self.assertEqual({name: named(threads, name)["started_by"] for name in ("test-spinner", "by-runtime", "by-system")},
                         {"test-spinner": "driver", "by-runtime": "program", "by-system": "program"})


class Ranges(Case):
    def test_a_wide_name(self):
        [only] = self.record(scenario("names_a_range_beyond_16_bits"))["ranges"]
        self.assertEqual((only["name"], only["launch_count"]), ("\U0001D11E \ufffd.", 1))
