"""Ranges, and reports on a part of a run."""

import json

import schemas
from invariants import broken_invariants
from perfetto_trace import read_tracks
from support import BACKSTALL, Case, ids, named, scenario
from test_opengl import GlCase, gl_scenario

MEBIBYTE = 1 << 20


class PartCase(Case):
    def part(self, *options):
        command = [BACKSTALL, "report", str(self.recording), "--format", "json", *map(str, options)]
        report = schemas.validate(json.loads(self.run_command(command).stdout))
        self.assertEqual(broken_invariants(report), [])
        return report


class Ranges(PartCase):
    def setUp(self):
        super().setUp()
        self.use_driver("gpu,slow-pageable")
        self.set_calibration()
        self.whole = schemas.validate(self.record(scenario("phases")))

    def test_the_table_and_a_findings_range(self):
        columns = ("count", "launch_count", "transfer_bytes", "allocated_bytes", "peak_device_bytes")
        self.assertEqual({row["name"]: [row[column] for column in columns] for row in self.whole["ranges"]},
                         {"load": [1, 0, 8 * MEBIBYTE, 8 * MEBIBYTE, 8 * MEBIBYTE],
                          "solve": [1, 20, 320 * MEBIBYTE, 0, 8 * MEBIBYTE],
                          "step": [20, 20, 320 * MEBIBYTE, 0, 8 * MEBIBYTE],
                          "tidy é": [1, 3, 0, 2 * MEBIBYTE, 10 * MEBIBYTE]})
        self.assertEqual(self.finding(self.whole, "round-trip")["range"], "step")
        self.assertRegex(self.last.stderr, r'round-trip .* in the range "step"')
        self.assertRegex(self.last.stderr, r"\nRanges +solve +1 time")

    def test_a_report_on_one_range(self):
        steps = self.part("--range", "step")
        self.assertEqual((steps["launch_count"], steps["transfer_bytes"], steps["peak_device_bytes"]),
                         (20, 320 * MEBIBYTE, 8 * MEBIBYTE))
        self.assertAlmostEqual(steps["wall_s"], named(self.whole["ranges"], "step")["wall_s"], delta=0.002)
        self.assertEqual(steps["part"]["range"], "step")
        self.assertIn("round-trip", ids(steps))
        tidy = self.part("--range", "tidy é")
        self.assertEqual((tidy["launch_count"], tidy["transfer_bytes"], tidy["findings"]), (3, 0, []))
        self.assertEqual(tidy["peak_device_bytes"], 10 * MEBIBYTE)

    def test_two_windows_make_the_whole(self):
        middle = self.part("--range", "tidy é")["part"]["from_s"]
        halves = self.part("--to", middle), self.part("--from", middle)
        self.assertEqual([half["launch_count"] for half in halves], [self.whole["launch_count"] - 3, 3])
        for total in ("call_count", "transfer_bytes", "wall_s"):
            self.assertAlmostEqual(sum(half[total] for half in halves), self.whole[total], places=6)
        self.assertEqual(self.part("--last", self.whole["wall_s"] - middle)["launch_count"], 3)
        self.assertEqual(halves[1]["warnings"], [])

    def test_every_format(self):
        trace = self.folder / "run.pftrace"
        for options, wanted in (([], {"load", "solve", "step", "tidy é"}), (["--range", "load"], {"load"})):
            self.run_command([BACKSTALL, "report", str(self.recording), "--format", "perfetto", "-o", str(trace),
                              *options])
            tracks = [track for track in read_tracks(trace.read_bytes()) if track.name.startswith("Ranges")]
            self.assertEqual({each.name for track in tracks for each in track.slices}, wanted)
        for name in ("text", "html"):
            done = self.run_command([BACKSTALL, "report", str(self.recording), "--format", name, "--range", "load"])
            self.assertIn("This report covers the ranges", done.stdout)
            self.assertNotIn("came back unchanged", done.stdout)

    def test_a_part_that_does_not_exist(self):
        for options, words in ((["--range", "slove"], '"load", "solve"'), (["--from", "9999"], "it reaches from"),
                               (["--from", "2", "--to", "1"], "before --to"), (["--last", "soon"], "not a time"),
                               (["--from", "1", "--last", "1"], "excludes")):
            with self.subTest(options):
                self.assert_one_line(self.run_command([BACKSTALL, "report", str(self.recording), *options], 2), words)


class OtherTools(Case):
    def test_another_tool_keeps_nvtx(self):
        self.environment["NVTX_INJECTION64_PATH"] = "/opt/other/tool.so"
        report = self.record(scenario("phases"))
        self.assertEqual(report["ranges"], [])
        self.assertIn("names another tool", " ".join(report["notes"]))


class DebugGroups(GlCase):
    def test_a_group_is_a_range(self):
        [blur] = self.record(gl_scenario("names"))["ranges"]
        self.assertEqual((blur["name"], blur["count"], blur["launch_count"]), ("blur", 1, 1))
