"""Backstall's threads beside the loader's lock, whose thread is whose, and NVTX's ranges."""

from windows.support import Case, named, scenario

RUN_SERIAL = True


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
                self.assertEqual(named(report["fixes"], "transfers")["acted"], 3)


class Origins(Case):
    def test_a_drivers_thread_is_told_from_the_programs(self):
        self.use_driver("gpu,thread")
        threads = self.record(scenario("starts_threads"))["threads"]
        expected = {"test-spinner": "driver", "by-runtime": "program", "by-system": "program"}
        self.assertEqual({name: named(threads, name)["started_by"] for name in expected}, expected)

    def test_a_yielding_driver_thread_is_found_and_put_to_sleep(self):
        self.use_driver("gpu,thread")
        finding = self.finding(self.record(scenario("idles_beside_a_busy_driver")), "driver-thread-spin")
        self.assertEqual((finding["evidence"]["name"], finding["evidence"]["started_in"], finding["fix"]),
                         ("test-spinner", "clCreateContext", "waits"))
        fixed = self.record(scenario("paces_itself"), "--fix")
        self.assertGreater(named(fixed["fixes"], "waits")["acted"], 0)
        self.assertLess(named(fixed["threads"], "test-spinner")["cpu_s"], fixed["wall_s"] / 2)


class Ranges(Case):
    def test_a_wide_name(self):
        [only] = self.record(scenario("names_a_range_beyond_16_bits"))["ranges"]
        self.assertEqual((only["name"], only["launch_count"]), ("\U0001D11E \ufffd.", 1))
