"""Checks that the clocks are measured, and that findings and the fix `waits` ask no more of them than they give."""

import test_fixes
from windows.support import BACKSTALL, Case, ids, named, only, program, said, scenario

RUN_SERIAL = True
TICK = 1 / 64


class CoarseCase(Case):
    def fixed(self, behaviours, option, *steps):
        self.use_driver(behaviours)
        waits = scenario("waits_in_phases", ",".join(steps))
        command = [*program("with_coarse_timer"), BACKSTALL, "fix", *option, "--", *waits]
        return said(self.run_command(command).stdout)

    def recorder(self, *options):
        return [*program("with_coarse_timer"), *super().recorder(*options)]


class Resolutions(Case):
    def test_wines_own_are_recorded(self):
        clocks = self.record(scenario("waits_by", "finish"))["clocks"]
        self.assertEqual(clocks["cpu_clock_resolution_s"], 0.01)
        self.assertLess(clocks["sleep_resolution_s"], TICK * 0.7)
        self.assertLess(clocks["timer_tick_s"], TICK * 0.7)


class Findings(CoarseCase):
    def waits(self, behaviours, step):
        self.use_driver(behaviours)
        return self.record(scenario("waits_in_phases", step))

    def test_spinning_is_found_in_waits_shorter_than_a_tick(self):
        report = self.waits("gpu,spin", "all:150:4")
        self.assertIn("spin-wait", ids(report))
        finish = named(report["calls"], "clFinish")
        self.assertLessEqual(finish["cpu_s"], finish["wall_s"])
        self.assertIsNone(finish["page_faults"])

    def test_a_sleeping_driver_is_not_blamed(self):
        report = self.waits("gpu", "all:150:4")
        self.assertNotIn("spin-wait", ids(report))
        self.assertIsNotNone(named(report["calls"], "clFinish")["cpu_s"])

    def test_few_waits_give_no_figure_and_the_tick_is_recorded(self):
        report = self.waits("gpu,spin", "all:2:4")
        self.assertEqual(report["clocks"]["cpu_clock_resolution_s"], TICK)
        self.assertGreater(report["clocks"]["timer_tick_s"], TICK * 0.7)
        self.assertGreater(report["clocks"]["sleep_resolution_s"], TICK * 0.7)
        finish = named(report["calls"], "clFinish")
        # A busy machine can make even these waits long enough to judge.
        if finish["wall_s"] < 4 * TICK:
            self.assertNotIn("spin-wait", ids(report))
            self.assertIsNone(finish["cpu_s"])


class Waits(CoarseCase):
    FORCED = ["--with", "waits"]

    def test_a_short_wait_never_sleeps_on_the_tick_even_if_forced(self):
        self.assertEqual(self.fixed("gpu,spin,no-callbacks", self.FORCED, "short:100:2")["short on timer"], 0)

    def test_long_waits_sleep_if_the_driver_spins(self):
        counts = self.fixed("gpu,spin,no-callbacks", [], "until:300:60", "change:3:2", "short:40:2")
        self.assertEqual(counts["until on timer"], 5)
        self.assertEqual(counts["short on timer"], 0)

    def test_a_sleeping_driver_is_left_alone(self):
        self.assertEqual(set(self.fixed("gpu", [], "long:12:60").values()), {0})

    def test_a_callback_wakes_a_wait_that_is_shorter_than_a_tick(self):
        counts = self.fixed("gpu,spin", self.FORCED, "until:5000:4")
        self.assertEqual(counts, {"until on timer": 0, "until on callback": 5})

    def test_it_stops_sleeping_when_the_timer_becomes_coarse(self):
        counts = self.fixed("gpu,spin,no-callbacks", self.FORCED, "fine", "until:3000:8", "coarse", "after:40:8")
        self.assertEqual(counts["until on timer"], 5)
        self.assertLessEqual(counts["after on timer"], 3)


@only("test_an_error_ends_the_wait_and_reaches_the_program", "test_a_release_that_would_not_block_still_does_not",
      "test_a_blocking_write_that_would_not_wait_still_does_not", "test_a_yielding_driver_thread_sleeps")
class WaitsOnWinesTimer(test_fixes.Waits, Case):
    def test_each_way_to_wait_sleeps(self):
        self.use_driver("gpu,spin,release")
        # Most kernels then take 40 ms, which even a busy machine's timer fits into.
        self.environment["EXAMPLE_STEPS_PER_MS"] = "2000000"
        for way in ("events", "read", "release"):
            with self.subTest(way):
                self.assertGreater(test_fixes.acted(self.record(scenario("waits_by", way), "--fix=waits"), "waits"), 0)
                self.assertNotRegex(self.last.stdout, r"ended [^0]")

    def test_a_full_queue_is_slept_on(self):
        self.use_driver("gpu,spin,full-queue")
        report = self.record(scenario("launches", 600, 2000), "--fix")
        # The program's one wait accounts for one action at most.
        self.assertGreater(test_fixes.acted(report, "waits"), 1)
