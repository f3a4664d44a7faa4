"""Checks that `doctor`, `interop-cost` and the fix `timer` give each cause of a slow hand-over its own answer."""

import json
from concurrent.futures import ThreadPoolExecutor

from windows.support import BACKSTALL, Case, example, named, program

TICK = 1 / 64
# The test driver's behaviours.
TIMER, FRAME, COPY, FIXED = "gl-timer", "gl-frame", "gl-copy", "gl-tick"
# The examples set swap interval 0, which gl-vsync overrules. On the slow bus, their small textures take 16 ms.
DRIVERS_FOR_EXAMPLE = (TIMER, f"{FRAME},gl-vsync", f"{COPY},gl-slow-bus", FIXED)


class CoarseCase(Case):
    def run_on_each(self, drivers, command_for):
        """Returns the output for each driver. The programs mostly sleep, so they run at the same time."""
        def run(driver):
            # On a busy machine `doctor` may give up on the calibration, and then fails. No test here needs that.
            environment = self.environment | {"TEST_DRIVER": f"gpu,{driver}"}
            return self.run_command(command_for(driver), None, env=environment).stdout

        self.use_driver("gpu")
        with ThreadPoolExecutor(len(drivers)) as pool:
            return list(pool.map(run, drivers))


class Doctor(CoarseCase):
    def test_each_cause_gets_its_own_answer(self):
        command = [*program("with_coarse_timer"), BACKSTALL, "doctor", "--format", "json"]
        results = [json.loads(output) for output in self.run_on_each((TIMER, FRAME, COPY, FIXED), lambda _: command)]
        answers = []
        for result in results:
            device = result["devices"][0]
            sharing = device["gl_sharing"]
            answers.append((sharing["cause"], sharing["timer_period_1ms"]["cures"], sharing["swap_interval_0"]["cures"],
                            sharing["next_to_try"], "timer" in device["fixes_that_pay"]))
            self.assertEqual((sharing["window_system"], len(sharing["hand_overs"])), ("WGL", 3))
        self.assertEqual(answers, [("timer-tick", True, False, None, True),
                                   ("display-frame", False, True, None, False),
                                   ("copy", False, False, None, False),
                                   ("fixed-delay", False, False, "threaded-optimization", False)])
        system = results[0]["system"]
        self.assertRegex(system["version"], r"^Windows 10\.0\.\d+")
        self.assertEqual(system["cpu_clock_resolution_s"], TICK)
        self.assertAlmostEqual(system["display_period_s"], 1 / 60)

    def test_wines_own_loader_has_no_sharing(self):
        output = " ".join(self.run_command([BACKSTALL, "doctor"]).stdout.split())
        for words in ("System Windows 10", "which has only OpenCL 1.2", "OpenGL llvmpipe", "refused under WGL"):
            self.assertIn(words, output)

    def test_the_machine_is_described_without_opencl(self):
        self.environment["WINEDLLOVERRIDES"] += ";opencl="
        done = self.run_command([BACKSTALL, "doctor"], 1)
        self.assert_one_line(done, "there is no OpenCL loader; install your GPU vendor's driver")
        self.assertRegex(done.stdout, r"(?s)System +Windows 10.*Clocks +timer tick.*Display")
        result = json.loads(self.run_command([BACKSTALL, "doctor", "--format", "json"], 1).stdout)
        self.assertEqual((result["loader"], result["devices"], result["system"]["opencl_drivers"]), (None, [], []))


class Recordings(CoarseCase):
    def reports(self, frames, *options):
        def command_for(driver):
            return [*program("with_coarse_timer"), BACKSTALL, "run", "-o", self.folder / f"{driver}.bst", *options,
                    "--", *example("shared-textures"), "improved", str(frames), "64", "64"]

        self.run_on_each(DRIVERS_FOR_EXAMPLE, command_for)
        for driver in DRIVERS_FOR_EXAMPLE:
            self.recording = self.folder / f"{driver}.bst"
            yield self.report()

    def test_interop_cost_names_each_cause(self):
        findings = [self.finding(report, "interop-cost") for report in self.reports(144)]
        self.assertEqual([(finding["evidence"]["ends_on"], finding["fix"]) for finding in findings],
                         [("timer-tick", "timer"), ("display-frame", None), (None, None), (None, None)], findings)

    def test_the_fix_is_kept_only_for_the_tick(self):
        frames = 200
        kept, *dropped = (named(report["fixes"], "timer") for report in self.reports(frames, "--fix"))
        self.assertGreater(kept["acted"], frames / 2)
        for fix in dropped:
            self.assertIn(fix["acted"], range(1, frames // 4))
            self.assertIn("not seen to shorten", fix["stood_aside_because"])
