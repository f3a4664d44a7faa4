"""Each finding, on a program that has the waste and on one that does not."""

import shutil
import time
from pathlib import Path

from support import BACKSTALL, TESTS, Case, example, ids, scenario

MEBIBYTE = 1 << 20


class ExamplePairs(Case):
    def use_slow_copies(self):
        self.use_driver("gpu,slow-copy")
        self.set_calibration(pageable_write_bytes_per_s=5 * 10**8, pageable_read_bytes_per_s=5 * 10**8)

    def pair(self, name, finding_id=None):
        return self.assert_pair_differs(name, finding_id or name)

    def test_spin_wait(self):
        self.assertEqual(ids(self.record(example("spin-wait-wasteful"))), [])
        self.use_driver("gpu,spin")
        finding = self.pair("spin-wait")
        self.assertEqual((finding["fix"], finding["saves"]["wall_s"]), ("waits", 0))
        self.assertGreater(finding["saves"]["cpu_s"], 0.1)

    def test_a_slow_call_after_the_work_has_ended_is_no_spin_wait(self):
        self.use_driver("gpu,spin,slow-finish")
        self.pair("spin-wait")

    def test_hidden_wait(self):
        self.assertNotIn("hidden-wait", ids(self.record(example("hidden-wait-wasteful"))))
        self.use_driver("gpu,release")
        finding = self.pair("hidden-wait")
        self.assertEqual((finding["evidence"]["cause"], finding["fix"]), ("release", "releases"))
        self.assertGreater(finding["saves"]["wall_s"], 0.1)

    def test_starved_device(self):
        self.use_driver("gpu")
        self.assertEqual(self.pair("device-idle")["evidence"]["pattern"], "starved")
        self.assertNotIn("device-idle", ids(self.record(scenario("paces_itself"))))

    def test_lockstep(self):
        self.set_calibration()
        self.assertEqual(self.pair("device-idle-lockstep", "device-idle")["evidence"]["pattern"], "lockstep")

    def test_pageable_transfer(self):
        # The copies are slow, but by this calibration pinned memory would be no faster.
        self.use_driver("gpu,slow-copy")
        self.set_calibration()
        one_write = scenario("writes_with", "nothing")
        self.assertNotIn("pageable-transfer", ids(self.record(one_write)))
        self.use_slow_copies()
        self.assertIn("pageable-transfer", ids(self.record(one_write)))
        finding = self.pair("pageable-transfer")
        self.assertEqual((finding["evidence"]["count"], finding["fix"]), (25, "transfers"))

    def test_a_device_is_measured_once_a_finding_needs_its_calibration(self):
        figures = self.folder / "cache/backstall"
        self.use_driver("gpu")
        self.record(scenario("launches", 1, 0))
        self.assertFalse(figures.exists())
        start = time.monotonic()
        wall = self.record(scenario("trips", "changed"))["wall_s"]
        if not figures.exists() and time.monotonic() - start - wall >= 10:
            self.skipTest("this machine needs more than the ten seconds that Backstall allows a measurement")
        [cached] = figures.iterdir()
        self.assertRegex(cached.read_text(), r"pinned_write_bytes_per_s=[1-9]")

    def assert_proven_or_inferred(self, finding, count):
        evidence = finding["evidence"]
        self.assertEqual((evidence["count"], evidence["proven"] + evidence["inferred"]), (count, count))
        self.assertGreater(evidence["proven"], 0)
        self.assertIn(f"{evidence['proven']} proven by hashes, the rest inferred", finding["title"])

    def test_repeated_upload(self):
        self.set_calibration()
        self.assert_proven_or_inferred(self.pair("repeated-upload"), 39)
        for name in ("nearly_repeated_uploads", "uploads_change_after_a_warm_up"):
            self.assertNotIn("repeated-upload", ids(self.record(scenario(name))))

    def test_round_trip(self):
        self.set_calibration()
        self.assert_proven_or_inferred(self.pair("round-trip"), 30)
        self.finding(self.record(scenario("trips", "same")), "round-trip")
        self.assertNotIn("round-trip", ids(self.record(scenario("trips", "changed"))))

    def test_tile_overlap(self):
        self.set_calibration()
        evidence = self.pair("tile-overlap")["evidence"]
        self.assertEqual((evidence["tiles"], evidence["overlap"], evidence["work_ratio"]), (4, 256, 1.75))

    def test_allocation_churn(self):
        self.set_calibration()
        self.assertEqual(self.pair("allocation-churn")["evidence"]["count"], 59)
        finding = self.finding(self.record(scenario("churns_kernels")), "allocation-churn")
        self.assertEqual(finding["evidence"]["kind"], "kernel")

    def test_memory_held(self):
        evidence = self.pair("memory-held")["evidence"]
        self.assertEqual((evidence["peak_bytes"] // MEBIBYTE, evidence["reachable_peak_bytes"] // MEBIBYTE), (128, 32))
        self.assertNotIn("memory-held", ids(self.record(scenario("shares_memory"))))

    def test_deferred_free(self):
        # How far the example gets ahead of its kernels depends on the machine; the scenario holds them back.
        self.assertEqual(self.pair("deferred-free")["evidence"]["held_by"], "queued work")
        evidence = self.finding(self.record(scenario("runs_ahead")), "deferred-free")["evidence"]
        self.assertEqual(evidence["held_bytes"], 5 * 16 * MEBIBYTE)
        self.use_driver("gpu,release")
        report = self.record(example("deferred-free-wasteful"))
        self.assertNotIn("deferred-free", ids(report))
        self.assertEqual(report["peak_device_bytes"] // MEBIBYTE, 16)

    def test_leak(self):
        self.set_calibration()
        self.assertEqual(self.pair("leak")["evidence"]["count"], 40)
        self.assertEqual(self.finding(self.record(scenario("leaves_events", 1000, 2)), "leak")["evidence"],
                         {"kind": "event", "count": 500})
        self.assertNotIn("leak", ids(self.record(scenario("leaves_events", 1000, 200))))
        self.assertNotIn("leak", ids(self.record(scenario("leaves_its_working_set"))))

    def test_rebuild(self):
        self.assertEqual(self.pair("rebuild")["evidence"]["count"], 15)
        self.assertNotIn("rebuild", ids(self.record(scenario("builds_different_programs"))))

    def test_compile_time(self):
        self.assertEqual(self.pair("compile-time")["evidence"]["cause"], "constants")

    def test_tiny_transfers_and_launches(self):
        self.assertGreater(self.pair("tiny-transfers")["evidence"]["count"], 9000)
        self.assertEqual(self.pair("tiny-launches")["evidence"]["kernel"], "number")

    def test_repeated_download(self):
        self.set_calibration()
        self.assert_proven_or_inferred(self.pair("repeated-download"), 39)

    def test_needless_copy(self):
        self.set_calibration()
        self.assertEqual(self.pair("needless-copy")["evidence"]["count"], 41)
        self.use_driver("gpu")
        self.set_calibration()
        self.assertNotIn("needless-copy", ids(self.record(example("needless-copy-wasteful"))))

    def test_launch_shape(self):
        evidence = self.pair("launch-shape")["evidence"]
        self.assertEqual((evidence["cause"], evidence["kernel"], evidence["group_size"]), ("small-groups", "scale", 1))

    def test_debug_build(self):
        self.assertEqual(self.pair("debug-build")["evidence"]["options"], "-cl-opt-disable")

    def test_no_saving_is_counted_twice(self):
        self.use_slow_copies()
        report = self.record(example("repeated-upload-wasteful"))
        self.assertEqual(ids(report), ["repeated-upload", "pageable-transfer"])
        self.assertLess(sum(finding["saves"]["wall_s"] for finding in report["findings"]), report["wall_s"])


class Objects(Case):
    def test_an_event_keeps_each_context_alive(self):
        self.assertEqual(self.finding(self.record(scenario("makes_contexts", "leaky")), "leak")["evidence"],
                         {"kind": "context", "count": 7, "held_by": "an event"})
        self.assertNotIn("leak", ids(self.record(scenario("makes_contexts", "tidy"))))

    def test_a_leak_shows_in_a_recording_that_reached_its_size_limit(self):
        report = self.record(scenario("leaves_events", 100000, 1), "--max-size", "1M")
        self.assertIn("when the recording ended", self.finding(report, "leak")["title"])
        for parts in ("wall_parts", "cpu_parts"):
            self.assertGreater(report[parts]["unrecorded_s"], report[parts]["program_s"])
        self.assertIn("of its recorded part", report["verdict"]["text"])
        done = self.run_command([BACKSTALL, "report", self.recording, "--fail-on", "memory-held"])
        self.assert_one_line(done, "memory-held was not checked")

    def test_an_upload_from_a_map_that_is_still_queued_is_not_hashed(self):
        self.set_calibration()
        self.assertNotIn("repeated-upload", ids(self.record(scenario("uploads_from_queued_maps"))))

    def test_a_buffer_with_a_device_address_is_not_called_unused(self):
        self.use_driver("addresses")
        self.assertIn("memory-held", ids(self.record(scenario("holds_buffer", "plain"))))
        self.assertNotIn("memory-held", ids(self.record(scenario("holds_buffer", "with-address"))))

    def test_churn_is_gone_where_the_pool_acted(self):
        self.set_calibration()
        self.assertNotIn("allocation-churn", ids(self.record(example("allocation-churn-wasteful"), "--fix=pool")))


class OtherWaits(Case):
    def hidden_wait_causes(self, behaviours, command):
        self.use_driver(behaviours)
        return [each["evidence"]["cause"] for each in self.record(command)["findings"] if each["id"] == "hidden-wait"]

    def test_full_queue(self):
        self.assertEqual(self.hidden_wait_causes("gpu,full-queue", scenario("launches", 400, 1000)), ["full-queue"])
        self.assertEqual(self.hidden_wait_causes("gpu", scenario("launches", 400, 1000)), [])

    def test_copy_that_should_not_block(self):
        self.assertEqual(self.hidden_wait_causes("gpu,blocking-copy", scenario("writes_behind_kernels")), ["copy"])
        self.assertEqual(self.hidden_wait_causes("gpu", scenario("writes_behind_kernels")), [])

    def test_a_thread_that_runs_the_kernels_is_not_spinning(self):
        self.environment["POCL_DEVICES"] = "basic"
        self.assertEqual(ids(self.record(example("spin-wait-wasteful"))), [])

    def test_driver_thread(self):
        self.use_driver("gpu,thread")
        # A busy driver thread is not reported while the program compiles, so fill the kernel cache first.
        self.run_command(scenario("launches", 1, 0))
        finding = self.finding(self.record(scenario("paces_itself")), "driver-thread-spin")
        self.assertEqual((finding["evidence"]["name"], finding["evidence"]["started_in"], finding["fix"]),
                         ("test-spinner", "clCreateContext", "waits"))
        self.use_driver("gpu")
        self.assertNotIn("driver-thread-spin", ids(self.record(scenario("burns_cpu_itself"))))


class Tiles(Case):
    def setUp(self):
        super().setUp()
        self.set_calibration()

    def overlaps(self, *words):
        findings = self.record(scenario("tiles", *words))["findings"]
        return [each["evidence"] for each in findings if each["id"] == "tile-overlap"]

    def test_forms_and_directions(self):
        for form, columns, rows, blocking in (("image", 3, 1, 1), ("image", 3, 2, 0), ("rectangle", 2, 4, 1),
                                              ("rectangle", 1, 3, 0), ("band", 1, 4, 0)):
            with self.subTest(form=form, columns=columns, rows=rows):
                [found] = self.overlaps(form, columns, rows, 40, blocking, 6)
                self.assertEqual((found["tiles"], found["overlap"], found["images"]), (columns * rows, 40, 6))
                work = (600 + 80 * (columns - 1)) * (480 + 80 * (rows - 1))
                self.assertAlmostEqual(found["work_ratio"], work / (600 * 480))
                self.assertLessEqual(found["best_work_ratio"], found["work_ratio"] + 1e-9)

    def test_tiles_that_do_not_overlap(self):
        for form, columns in (("image", 3), ("rectangle", 3), ("band", 1)):
            self.assertEqual(self.overlaps(form, columns, 4, 0, 1, 6), [])


class Failures(Case):
    def test_build_log_and_allocation(self):
        report = self.record(scenario("failing_build"))
        by_call = {finding["evidence"].get("call"): finding["evidence"] for finding in report["findings"]}
        self.assertIn("unlucky", by_call["clBuildProgram"]["build_log"])
        self.assertEqual(by_call["clCreateBuffer"]["error"], "CL_INVALID_BUFFER_SIZE")
        self.assertIn("unlucky", self.last.stderr)
        self.assertNotIn("\x1b", self.last.stderr[self.last.stderr.index("Backstall:"):])

    def test_a_failed_launch_names_its_kernel(self):
        findings = self.record(scenario("failing_kernels"))["findings"]
        self.assertEqual({each["evidence"]["call"]: each["evidence"]["kernel"] for each in findings
                          if each["id"] == "failed-call"},
                         {"clEnqueueTask": "lacks_arguments", "clCreateKernel": "misspelt"})

    def test_queries_that_fail_are_none(self):
        self.assertEqual(ids(self.record(scenario("failing_queries"))), [])


class CallSites(Case):
    def site_in(self, program):
        return self.finding(self.record([str(program)]), "failed-call")["where"][0]

    def test_past_thin_wrappers_in_stripped_programs_and_by_build_id(self):
        source = (Path(__file__).parent / "programs/thin_wrapper.cpp").read_text()
        site = f"allocate_too_much (thin_wrapper.cpp:{source[:source.index('the site')].count(chr(10)) + 1})"
        program = Path(shutil.copy(TESTS / "thin-wrapper", self.folder))
        self.assertEqual(self.site_in(program), site)

        build_id = self.run_command(["readelf", "-n", str(program)]).stdout.split("Build ID: ")[1].split()[0]
        debug_file = self.folder / "debug/.build-id" / build_id[:2] / f"{build_id[2:]}.debug"
        debug_file.parent.mkdir(parents=True)
        self.run_command(["objcopy", "--only-keep-debug", str(program), str(debug_file)])
        self.run_command(["strip", str(program)])
        self.assertRegex(self.site_in(program), r"^thin-wrapper\+0x[0-9a-f]+$")

        self.environment["BACKSTALL_DEBUG_DIR"] = str(self.folder / "debug")
        self.assertEqual(self.site_in(program), site)
        program.unlink()
        debug_file.unlink()
        self.assertEqual(self.report()["findings"][0]["where"], [site])
