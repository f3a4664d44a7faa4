"""The exit statuses that CI relies on: report --budget and diff --fail-on-worse."""

import json

import schemas
from support import BACKSTALL, Case, scenario


class Gates(Case):
    def setUp(self):
        super().setUp()
        self.use_driver("gpu")
        self.set_calibration()

    def budget(self, status, *limits, files=()):
        options = [word for limit in limits for word in ("--budget", limit)]
        return self.run_command([BACKSTALL, "report", str(self.recording), *files, *options], status)

    def test_budgets(self):
        report = self.record(scenario("phases"))
        self.assertEqual(report["call_count"], sum(call["count"] for call in report["calls"]))
        self.assertEqual(self.budget(0, "peak_device_bytes<=10MiB", "launch_count>=24", "wall_s <= 1h,call_count>=1",
                                     "wall_parts.waiting_s>=0").stderr, "")
        self.assert_one_line(self.budget(3, "peak_device_bytes<=10MB", "launch_count<=24"), "it is 10485760")
        self.assertEqual(len(self.budget(3, "transfer_bytes>=1G", "wall_s<=1us").stderr.splitlines()), 2)
        self.assert_one_line(self.budget(3, "frames.p99_s<=16ms"), "not measured")
        for limit, words in (("peak<=1", "no total 'peak'"), ("wall_s<1", "<= or >="), ("wall_s<=1GiB", "not a time"),
                             ("call_count<=nan", "not a number"), ("wall_parts.nothing_s<=1", "no total")):
            with self.subTest(limit):
                self.assert_one_line(self.budget(2, limit), words)

    def test_a_budget_on_several_runs(self):
        self.record(scenario("launches", 10, 0))
        self.recording.rename(self.folder / "other.bst")
        self.record(scenario("launches", 5, 0))
        self.budget(0, "launch_count>=15", "gpu_s>=0", files=["other.bst"])
        self.assertEqual(len(self.budget(3, "peak_host_bytes<=1", files=["other.bst"]).stderr.splitlines()), 2)

    def test_a_job_can_demand_that_something_was_recorded(self):
        self.record(["true"])
        self.assert_one_line(self.budget(0, "peak_device_bytes<=1GiB"), "call_count>=1")
        self.assert_one_line(self.budget(3, "call_count>=1"), "it is 0")

    def test_more_launches_fail_only_when_asked(self):
        self.record(scenario("launches", 10, 0))
        self.recording.rename(self.folder / "old.bst")
        self.record(scenario("launches", 20, 0))
        self.run_command([BACKSTALL, "diff", "old.bst", "run.bst"])
        self.run_command([BACKSTALL, "diff", "old.bst", "old.bst", "--fail-on-worse"])
        done = self.run_command([BACKSTALL, "diff", "old.bst", "run.bst", "--fail-on-worse", "--format", "json"], 3)
        self.assertIn("the number of launches rose from 10 to 20", done.stderr)
        self.assertEqual(schemas.validate(json.loads(done.stdout), "diff")["regressions"][0]["field"], "launch_count")

    def test_top_shows_more_rows(self):
        report = self.record(scenario("phases"))
        for top in (1, 9):
            text = self.run_command([BACKSTALL, "report", str(self.recording), "--top", str(top)]).stdout
            table = text[text.index("\nCalls "):text.index("\nKernels ")]
            self.assertIn(report["calls"][top - 1]["name"], table)
            self.assertEqual(table.count("\n"), top)
