"""Checks that each fix works, and that it never changes what the program does."""

import os
import re

from support import ALL_FIXES, BACKSTALL, Case, ids, named, said, scenario

MEBIBYTE = 1 << 20


def acted(report, fix):
    return named(report["fixes"], fix)["acted"]


class AllFixes(Case):
    def test_they_are_skipped_where_they_would_not_help(self):
        def check(command):
            self.assertEqual([fix["acted"] for fix in self.record(command, "--fix")["fixes"]], [0, 0, 0])

        check(scenario("waits_by", "finish"))
        check(scenario("releases", "plain"))
        # With spare cores, the fix would otherwise decide by timing two copies that differ only by chance.
        self.set_calibration()
        check(scenario("moves_a_buffer"))
        self.assertIn("transfers: stood aside, as", self.last.stderr)

    def test_nothing_blocks_behind_an_unset_user_event(self):
        self.use_driver("gpu,spin,release")
        self.same_with(ALL_FIXES, scenario("works_behind_a_user_event"))

    def test_a_waiting_thread_holds_no_lock(self):
        self.use_driver("gpu,spin")
        self.same_with(ALL_FIXES, scenario("works_beside_a_waiting_thread"))
        self.same_with("releases", scenario("works_beside_a_waiting_thread"))

    def test_calls_from_callbacks_pass_through(self):
        report = self.same_with(ALL_FIXES, scenario("calls_from_a_callback"))
        self.assertEqual(acted(report, "pool"), 0)

    def test_they_act_without_the_recorder(self):
        self.use_driver("gpu")
        self.run_command([BACKSTALL, "fix", "--with", "pool", "--", *scenario("remakes_with", "nothing")])
        self.assertEqual(self.driver_log()["buffers_made"], 1)
        self.assertEqual(list(self.folder.glob("*.bst*")), [])


class ChangingDriver(Case):
    """The driver starts as the cached calibration describes it, and then changes."""

    def run_with_change(self, before, after, *words, **calibration):
        self.use_driver(before)
        self.set_calibration(**calibration)
        self.environment["TEST_DRIVER_LATER"] = after
        return self.record(scenario("outlasts_a_change", *words), "--fix")

    def test_waits_begin_to_spin(self):
        report = self.run_with_change("gpu", "gpu,spin", "waits", 40, 160)
        self.assertGreater(acted(report, "waits"), 40)
        self.assertNotIn("do not spin", self.last.stderr)
        self.assertLess(said(self.last.stdout)["cpu percent"], 50)

    def test_waits_stop_spinning(self):
        report = self.run_with_change("gpu,spin", "gpu", "waits", 20, 1200, wait_cpu_percent=100, waits_spin=1)
        self.assertIn(acted(report, "waits"), range(10, 1000))

    def test_pageable_copies_become_slow(self):
        self.run_with_change("gpu,slow-pinned", "gpu,slow-copy", "writes", 20, 400)
        self.assertLess(self.driver_log()["pageable_copies"], 300)

    def test_pinned_copies_become_slow(self):
        self.run_with_change("gpu,slow-copy", "gpu,slow-pinned", "writes", 20, 400,
                             pageable_write_bytes_per_s=5 * 10**8)
        self.assertGreater(self.driver_log()["pageable_copies"], 100)

    def test_releases_begin_to_block(self):
        report = self.run_with_change("gpu", "gpu,release", "releases", 4, 12)
        self.assertGreater(acted(report, "releases"), 6)
        self.assertEqual(said(self.last.stdout)["early"], 3)

    def test_releases_stop_blocking(self):
        report = self.run_with_change("gpu,release", "gpu", "releases", 4, 60, release_waits=1)
        self.assertEqual(acted(report, "releases"), 50)


class Waits(Case):
    def test_each_way_to_wait_sleeps_and_ends_with_its_work(self):
        self.use_driver("gpu,spin,release")
        calls = {"finish": "clFinish", "events": "clWaitForEvents", "read": "clEnqueueReadBuffer",
                 "write": "clEnqueueWriteBuffer", "map": "clEnqueueMapBuffer", "release": "clReleaseMemObject"}
        for way, name in calls.items():
            with self.subTest(way):
                report = self.record(scenario("waits_by", way), *(["--fix=waits"] if way == "release" else ["--fix"]))
                call = named(report["calls"], name)
                self.assertLess(call["cpu_s"], call["wall_s"] / 3)
                self.assertGreater(acted(report, "waits"), 8)
                self.assertNotRegex(self.last.stdout, r"ended [^0]")

    def test_out_of_order_and_unflushed_queues(self):
        self.use_driver("gpu,spin")
        self.assertGreater(acted(self.same_with("waits", scenario("waits_across_queues")), "waits"), 0)

    def test_an_error_ends_the_wait_and_reaches_the_program(self):
        self.same_with("waits", scenario("waits_for_a_failure"))
        self.assertEqual(said(self.last.stdout)["status"], -42)

    def test_a_release_that_would_not_block_still_does_not(self):
        if self.chosen_driver and said(self.run_command(scenario("releases", "plain")).stdout)["early"] != 8:
            self.skipTest("without Backstall, the work has ended when a release returns")
        self.same_with("waits", scenario("releases", "plain"))
        self.assertEqual(said(self.last.stdout)["early"], 8)

    def test_a_blocking_write_that_would_not_wait_still_does_not(self):
        self.use_driver("gpu,spin,early-write")
        self.set_calibration(wait_cpu_percent=100, waits_spin=1)
        # The kernels last four times as long as usual, which is far more than a busy machine keeps a thread waiting.
        self.environment["EXAMPLE_STEPS_PER_MS"] = "4000000"
        self.record(scenario("waits_by", "write"), "--fix=waits")
        # Three of the kernels are so short that they may have ended anyway.
        self.assertLessEqual(self.last.stdout.count("ended 0"), 3)

    def test_full_queue(self):
        self.use_driver("gpu,spin,full-queue")
        launches = named(self.record(scenario("launches", 1000, 1000), "--fix")["calls"], "clEnqueueNDRangeKernel")
        self.assertLess(launches["cpu_s"], launches["wall_s"] / 3)

    def spinner_share(self, behaviours):
        self.use_driver(behaviours)
        report = self.record(scenario("paces_itself"), "--fix")
        return named(report["threads"], "test-spinner")["cpu_s"] / report["wall_s"], report

    def test_a_yielding_driver_thread_sleeps(self):
        share, report = self.spinner_share("gpu,thread")
        self.assertGreater(acted(report, "waits"), 100)
        self.assertLess(share, 0.5)

    def test_yields_are_left_alone_on_a_cpu_device_and_in_the_programs_threads(self):
        self.assertEqual(acted(self.spinner_share("thread")[1], "waits"), 0)
        self.use_driver("gpu")
        self.assertEqual(acted(self.record(scenario("burns_cpu_itself"), "--fix=waits"), "waits"), 0)


class Transfers(Case):
    def assert_staged(self, report, transfers, creations):
        # The fix leaves creations alone on a driver that would then describe the object differently, such as Clover.
        allowed = [transfers + creations, *([transfers] if self.chosen_driver else [])]
        self.assertIn(acted(report, "transfers"), allowed)

    def test_bytes_padding_and_events_are_as_without(self):
        self.set_calibration()
        for name, *counts in (("moves_rectangles", 9, 3), ("moves_images", 4, 0), ("moves_a_buffer", 6, 0)):
            with self.subTest(name):
                self.assert_staged(self.same_with("transfers", scenario(name)), *counts)
                if name == "moves_a_buffer":
                    # An event that covered only the last chunk would last a fiftieth of the call.
                    self.assertGreater(max(map(float, re.findall(r"(?m)^share (\S+)", self.last.stderr))), 0.5)

    def test_earlier_work_may_still_be_filling_the_source(self):
        self.set_calibration()
        for order in ("queue", "list"):
            report = self.same_with("transfers", scenario("fills_the_source_late", order))
            self.assert_staged(report, transfers=2, creations=1)
            self.assertEqual(said(self.last.stdout)["arrived"], 1)

    def test_what_is_not_staged(self):
        self.set_calibration()
        for obstacle in ("nothing", "non-blocking", "out-of-order", "other-thread", "host-pointer", "mapped", "shared"):
            with self.subTest(obstacle):
                report = self.same_with("transfers", scenario("writes_with", obstacle))
                self.assertEqual(acted(report, "transfers"), 1 if obstacle == "nothing" else 0)

    def test_copies_that_do_not_block_but_are_awaited_at_once(self):
        self.assertGreater(acted(self.same_with("transfers", scenario("waits_for_each_copy")), "transfers"), 0)

    def test_copies_at_creation(self):
        fix = named(self.same_with("transfers", scenario("copies_at_creation"))["fixes"], "transfers")
        if self.chosen_driver and fix["acted"] == 2:
            self.assertIn("describe an object differently", fix["stood_aside_because"])
            self.skipTest("the driver would describe an object differently if the fix filled it")
        # Two objects are read, and at least those two are staged when they are made.
        self.assertGreaterEqual(fix["acted"], 4)

    def test_it_finds_out_by_itself_that_it_pays(self):
        self.use_driver("gpu,slow-copy")
        fix = named(self.record(scenario("moves_a_buffer"), "--fix")["fixes"], "transfers")
        self.assertEqual(fix["acted"], 6)
        self.assertLessEqual(fix["peak_pinned_bytes"], 64 * MEBIBYTE)
        self.run_command([BACKSTALL, "fix", "--", *scenario("moves_a_buffer")])
        self.assertEqual(self.driver_log()["buffers_made"], 1)

    def test_threads_follow_the_affinity(self):
        self.set_calibration()
        one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
        report = self.record(one_core + scenario("writes_with", "nothing"), "--fix=transfers")
        self.assertEqual(named(report["fixes"], "transfers")["threads"], 1)


class Releases(Case):
    def test_releases_return_early_and_the_peak_does_not_rise(self):
        for behaviour in ("release", "release-context"):
            with self.subTest(behaviour):
                self.use_driver(f"gpu,{behaviour}")
                self.assertEqual(said(self.run_command(scenario("releases", "plain")).stdout)["early"], 0)
                plain = self.driver_log()
                report = self.record(scenario("releases", "plain"), "--fix")
                # The first release shows that this driver's releases block.
                self.assertEqual(said(self.last.stdout)["early"], 7)
                self.assertEqual(self.driver_log(), plain)
                self.assertEqual(plain["live_bytes"], 0)
                self.assertEqual(named(report["fixes"], "releases")["peak_device_bytes"], 8 * MEBIBYTE)

    def test_objects_with_dependents_are_left_alone(self):
        self.use_driver("gpu,release-context")
        for kind in ("callback", "host-pointer", "view", "gl"):
            with self.subTest(kind):
                self.assertEqual(acted(self.same_with("releases", scenario("releases", kind)), "releases"), 0)

    def test_a_cached_calibration_spares_the_first_release(self):
        self.use_driver("gpu,release")
        self.run_command([BACKSTALL, "doctor"])
        report = self.record(scenario("releases", "plain"), "--fix")
        self.assertEqual(said(self.last.stdout)["early"], 8)
        self.assertNotIn("spin-wait", ids(report))


class Pool(Case):
    def test_reused_objects_hold_zeros(self):
        self.set_calibration()
        for queues in (1, 2):
            self.assertEqual(acted(self.same_with("pool", scenario("expects_zeros", queues)), "pool"), 6)
            self.assertEqual(said(self.last.stdout)["dirty"], 0)

    def test_what_is_not_reused(self):
        for difference in ("nothing", "size", "flags", "format", "context", "host-pointer", "reference", "view",
                           "mapping", "callback"):
            with self.subTest(difference):
                report = self.same_with("pool", scenario("remakes_with", difference))
                self.assertEqual(acted(report, "pool"), 1 if difference == "nothing" else 0)

    def test_a_use_on_another_queue_is_waited_for(self):
        self.same_with("pool", scenario("drops_what_is_in_use"))
        self.use_driver("gpu,release")
        self.run_command([BACKSTALL, "doctor"])
        self.assertGreater(acted(self.same_with("pool", scenario("drops_what_is_in_use")), "pool"), 3)

    def test_a_blocking_write_is_no_proof_that_the_uses_have_ended(self):
        self.use_driver("gpu,early-write")
        self.assertEqual(acted(self.same_with("pool", scenario("drops_after_a_write")), "pool"), 0)

    def test_an_allocation_that_fails_late_gets_the_pools_memory(self):
        self.use_driver("gpu,late-memory")
        self.same_with("pool", scenario("allocates_late"))
        self.assertEqual(self.driver_log()["live_bytes"], 0)

    def test_it_stays_under_the_programs_own_peak(self):
        self.use_driver("gpu,small-memory")
        report = self.same_with("pool", scenario("cycles_through_sizes"))
        self.assertGreater(acted(report, "pool"), 0)
        self.assertEqual((self.driver_log()["peak_bytes"], self.driver_log()["live_bytes"]), (48 * MEBIBYTE, 0))
