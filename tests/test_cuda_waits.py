"""The fix `waits` on the test libcuda."""

from cuda_support import CudaCase, cuda_scenario, fixer
from support import BACKSTALL, named, said

DID_NOT_WAIT, DRIVER_WAITED, SLEPT = range(3)


class WaitsCase(CudaCase):
    def fixed_says(self, *words):
        return said(self.run_command(fixer("waits") + cuda_scenario(*words)).stdout)

    def calls_that_slept(self, name):
        """In all else, the scenario must say the same with the fix as without it."""
        plain, fixed = said(self.run_command(cuda_scenario(name)).stdout), self.fixed_says(name)
        slept = {call for call in plain if (plain[call], fixed[call]) == (DRIVER_WAITED, SLEPT)}
        self.assertEqual(fixed, plain | dict.fromkeys(slept, SLEPT))
        return slept


class WhereItSleeps(WaitsCase):
    WAITS = {"stream", "event", "event after a blocking one", "context", "context by handle", "context behind legacy",
             "legacy behind blocking", "per-thread"}
    HIDDEN = {"download", "long download", "upload", "async download", "async by pointers", "rows", "third free"}

    def test_waits_sleep_and_keep_the_legacy_stream_apart_from_the_per_thread_one(self):
        self.assertEqual(self.calls_that_slept("waits_by_each_call"), self.WAITS)

    def test_an_old_driver_s_context_is_polled_through_the_legacy_stream(self):
        self.use_cuda(fail_cuCtxRecordEvent=801)
        self.assertEqual(self.calls_that_slept("waits_by_each_call"), self.WAITS - {"context", "context by handle"})

    def test_never_makes_a_call_block_that_did_not_and_lets_invalid_calls_fail(self):
        self.assertEqual(self.calls_that_slept("waits_hidden_in_calls"), self.HIDDEN)

    def test_leaves_async_downloads_alone_if_the_device_uses_the_host_s_page_tables(self):
        self.use_cuda(host_page_tables=1)
        self.assertEqual(self.calls_that_slept("waits_hidden_in_calls"),
                         self.HIDDEN - {"async download", "async by pointers"})

    def test_leaves_a_context_with_the_blocking_flag_alone(self):
        self.assertEqual(self.calls_that_slept("waits_with_blocking_flag"), set())

    def test_passes_through_during_a_capture_and_inside_callbacks(self):
        self.assertEqual(self.fixed_says("waits_where_polls_are_forbidden"),
                         {"in a capture": 0, "in a callback": 1, "polls": 0})

    def test_the_report_says_that_it_acted_or_why_not(self):
        fix = named(self.record(cuda_scenario("waits_keep_thread_state"), "--fix=waits")["fixes"], "waits")
        self.assertGreater(fix["acted"], 0)
        self.use_cuda(integrated=1, spin=0)
        fix = named(self.record(cuda_scenario("waits_for_status", "stream", 0), "--fix")["fixes"], "waits")
        self.assertEqual(fix["acted"], 0)
        self.assertIn("too few or too short to judge", str(fix))


class WhatStaysTheSame(WaitsCase):
    def statuses(self, fails):
        return {self.fixed_says("waits_for_status", way, int(fails))["status"] for way in ("stream", "context", "copy")}

    def test_an_asynchronous_error_comes_back_from_the_same_call(self):
        self.assertEqual(self.statuses(fails=True), {700})

    def test_a_poll_swallows_no_error_that_the_driver_tells_only_once(self):
        self.use_cuda(fail_cuStreamQuery=719, fail_cuEventQuery=719)
        self.assertEqual(self.statuses(fails=False), {719})

    def test_a_poll_adds_no_error(self):
        self.use_cuda(fail_cuStreamQuery=801, fail_cuEventCreate=2)
        self.assertEqual(self.statuses(fails=False), {0})

    def test_error_state_stays_and_no_cancellation_point_is_added(self):
        self.assertEqual(self.fixed_says("waits_keep_thread_state"),
                         {"changed": 0, "cancelled after": 1, "after signals": 0})

    def test_another_thread_s_later_call_does_not_overtake_a_wait(self):
        for action in ("capture", "launch", "launch_in_context", "record_event", "destroy_event", "destroy_stream"):
            with self.subTest(action):
                self.assertEqual(self.fixed_says("waits_beside_a_thread", action),
                                 {"way before": SLEPT, "way after": DRIVER_WAITED, "status": 0, "returned": 1})
                self.assertEqual(self.counter("stale handles"), 0)

    def test_work_in_another_stream_does_not_wake_a_sleeper(self):
        self.assertEqual(self.fixed_says("waits_beside_a_thread", "launch_elsewhere")["way after"], SLEPT)


class FullQueue(WaitsCase):
    def test_sleeps_among_long_and_short_kernels(self):
        self.assertEqual(self.fixed_says("waits_in_a_full_queue", 100000)["slept"], 1)

    def test_does_not_sleep_unless_plenty_of_work_is_queued(self):
        self.use_cuda(queue_depth=100)
        self.assertEqual(self.fixed_says("waits_in_a_full_queue", 2000)["slept"], 0)

    def test_launches_that_are_slow_for_another_reason_get_ever_fewer_markers(self):
        self.use_cuda(delay_us_cuLaunchKernel=20)
        self.assertLess(self.fixed_says("waits_after_slow_launches")["markers"], 8192 // 128 * 2 // 3)

    def test_passes_through_during_a_capture(self):
        self.assertEqual(self.fixed_says("waits_after_a_full_queue", "capture"), {"slept": 1, "own calls": 0})
        self.assertEqual(self.counter("invalidated captures"), 0)

    def test_kernels_may_wait_for_the_host(self):
        self.assertEqual(self.fixed_says("waits_after_a_full_queue", "host"), {"slept": 1})

    def test_a_poll_adds_no_error_and_swallows_none(self):
        for error, status in ((801, 0), (719, 719)):
            self.assertEqual(self.fixed_says("waits_after_a_full_queue", "error", error),
                             {"slept": 1, "status": status})

    def test_markers_end_with_their_context(self):
        self.assertEqual(self.fixed_says("waits_in_full_queues_of_two_contexts"), {"slept first": 1, "slept next": 1})
        self.assertEqual(self.counter("stale handles"), 0)


class WhereItDoesNotPay(WaitsCase):
    def assert_stops(self, microseconds):
        command = [BACKSTALL, "fix", "--", *cuda_scenario("waits_until_left_alone", microseconds)]
        self.assertEqual(said(self.run_command(command).stdout), {"polled at first": 1, "left alone": 1})

    def test_a_fix_that_makes_the_program_slower_turns_itself_off(self):
        self.use_cuda(delay_us_cuEventDestroy_v2=20000)
        self.assert_stops(3000)

    def test_stops_if_the_driver_s_waits_do_not_spin(self):
        self.use_cuda(spin=0)
        self.assert_stops(3000)

    def test_leaves_short_waits_to_the_driver(self):
        self.assert_stops(20)

    def test_sleeps_again_once_the_wait_in_a_copy_has_grown(self):
        command = [BACKSTALL, "fix", "--", *cuda_scenario("waits_that_grow_in_a_download")]
        self.assertGreater(said(self.run_command(command).stdout)["slept"], 0)
