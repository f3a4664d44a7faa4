"""Under each fault the program keeps its output, its status and its state, and the recording says what it lacks."""

import test_faults
import test_nothing_lost
import test_recording
from windows.support import Case, named, only, said, scenario


class FaultCase(test_faults.FaultCase, Case):
    def setUp(self):
        super().setUp()
        self.temporary = self.temp
        self.use_driver("gpu")
        self.set_calibration()

    def assert_lacks_nothing(self, report):
        super().assert_lacks_nothing(report | {"notes": [note for note in report["notes"] if "steps of" not in note]})


class State(FaultCase):
    def test_calls_leave_a_threads_errors_and_floating_point_state_alone(self):
        self.record_and_compare(scenario("keeps_thread_state"))
        self.assertEqual(said(self.last.stdout), {"changed": 0, "changed in a new thread": 0})

    def test_nor_do_the_fixes_change_the_last_error(self):
        self.use_driver()
        self.set_calibration()
        report = self.record_and_compare(scenario("keeps_last_error"))
        self.assertEqual(said(self.last.stdout), {"changes": 0})
        self.assertTrue(named(report["fixes"], "transfers")["acted"] and named(report["fixes"], "pool")["acted"])

    def test_settings_handles_and_modules(self):
        self.assert_lacks_nothing(self.record_and_compare(scenario("keeps_process_state")))

    def test_a_sleeping_wait_runs_no_queued_procedure(self):
        # The kernels last 30 ms, which is long enough to sleep through on any timer.
        self.environment["EXAMPLE_STEPS_PER_MS"] = "6000000"
        report = self.record_and_compare(scenario("is_cancelled_in_waits"))
        self.assertEqual(said(self.last.stdout), {"only after": 20})
        self.assertGreater(named(report["fixes"], "waits")["acted"], 0)


class Ends(FaultCase):
    def test_while_other_threads_are_in_calls(self):
        for way in ("exit", "ExitProcess", "TerminateProcess"):
            with self.subTest(way):
                report = self.record_and_compare(scenario("ends_beside_calls", way))
                self.assertEqual(named(report["kernels"], "work")["count"], 8)
                self.assertGreater(named(report["calls"], "clFlush")["count"], 4000)

    def test_with_the_last_thread(self):
        # For a callback the test driver would start a thread, which keeps the process alive.
        self.use_driver("gpu,no-callbacks")
        report = self.record_and_compare(scenario("ends_its_main_thread"), status=6)
        self.assertEqual(named(report["calls"], "clEnqueueWriteBuffer")["count"], 2)

    def test_by_a_crash(self):
        # Wine keeps only the last byte of 0xC0000005.
        report = self.record_and_compare(scenario("violates_access"), status=5)
        self.assertEqual(named(report["kernels"], "work")["count"], 5000)


@only("test_from_exit_handlers")
class LateCalls(test_faults.LateCalls, FaultCase):
    pass


@only("test_64_threads")
class ManyThreads(test_faults.ManyThreadsAndProcesses, FaultCase):
    def test_a_thread_for_each_request(self):
        report = self.record(scenario("serves_requests", 300), "--max-size", "4MiB")
        self.assertEqual((named(report["calls"], "clFlush")["count"], report["warnings"]), (300, []))


class LackOfMemory(FaultCase):
    def test_a_period_without_memory_views_or_threads(self):
        report = self.record_and_compare(scenario("lacks_memory"))
        self.assertEqual((said(self.last.stdout)["had memory"], said(self.last.stdout)["failures"]), (0, 0))
        self.assert_says(report, "ends early")


@only("test_invalid_calls_fail_as_they_would", "test_queues_events_and_reference_counts")
class Transparency(test_recording.Transparency, FaultCase):
    pass


@only("test_an_exception_is_in_the_recording_and_the_log")
class OwnErrors(test_nothing_lost.OwnErrors, Case):
    pass
