"""The formats and commands for teams: the schema, --fail-on, diff, Perfetto, and merged ranks."""

import json
import os
import pty
import re
from pathlib import Path

import jsonschema

import schemas
from perfetto_trace import read_tracks
from support import BACKSTALL, Case, example, ids, named, scenario

IMPORTS = Path(__file__).resolve().parent / "fixtures/imports"
FINDINGS_PAGE = Path(__file__).resolve().parent.parent / "docs/findings.md"


class ReportCase(Case):
    def backstall(self, *words, status=0):
        return self.run_command([BACKSTALL, *words], status)

    def save(self, name, command):
        self.backstall("run", "-o", name, "--", *command)

    def json_of(self, command, *files):
        return schemas.validate(json.loads(self.backstall(command, *files, "--format", "json").stdout), command)

    def tracks_of(self, *files):
        self.backstall("report", *files, "--format", "perfetto", "-o", "run.pftrace")
        return read_tracks((self.folder / "run.pftrace").read_bytes())


class Schema(ReportCase):
    def test_the_schemas_are_valid(self):
        for name in ("report", "diff"):
            jsonschema.Draft202012Validator.check_schema(schemas.published(name))

    def test_reports_follow_it_and_wrong_ones_do_not(self):
        self.use_driver("gpu,spin")
        schemas.validate(self.record(["true"]))
        schemas.validate(self.record(scenario("failing_build"), "--fix"))
        report = schemas.validate(self.record(scenario("waits_by", "read")))
        [reads] = [each for each in report["transfers"] if each["direction"] == "to-host"]
        self.assertEqual((reads["name"], reads["count"], reads["bytes"]), ("clEnqueueReadBuffer", 16, 64))
        for change in ({"wall_s": "1"}, {"schema": 2}, {"findings": [{"id": "leak"}]}, {"undescribed": 1}):
            with self.subTest(change), self.assertRaises(jsonschema.ValidationError):
                schemas.validate(report | change)

    def test_imported_files_in_every_command(self):
        for files in (["window.json"], ["slow-stage.mon", "slow-stage.xml"], ["streams.csv", "fallback.log"]):
            self.json_of("report", *(IMPORTS / name for name in files))
        diff = self.json_of("diff", IMPORTS / "tiles-3.8.log", IMPORTS / "tiles-4.2.log")
        self.assertNotEqual(diff["filters"], [])
        tracks = self.tracks_of(IMPORTS / "slow-stage.mon")
        self.assertEqual([each.end - each.begin for track in tracks for each in track.slices if each.name == "load"],
                         [20_000_000])


class Verdict(ReportCase):
    def test_it_comes_first_and_a_report_without_findings_says_what_was_checked(self):
        self.use_driver("gpu")
        self.run_command(scenario("launches", 1, 1))
        self.assertEqual(self.record(scenario("launches", 10, 200_000))["verdict"]["bound_by"], "kernels")
        self.assertRegex(self.backstall("report", "run.bst").stdout,
                         r'^Backstall: .*\nVerdict +The kernel "work" bounds this run(?s:.*)No findings. Checked: ')


class Gate(ReportCase):
    def test_only_the_named_findings_fail_and_the_report_is_still_written(self):
        self.use_driver("gpu,spin")
        self.save("spins.bst", scenario("waits_by", "finish"))
        # The first run may have to compile, which would be a finding.
        self.run_command(scenario("launches", 1, 0))
        self.save("clean.bst", scenario("launches", 1, 0))
        done = self.backstall("report", "spins.bst", "--fail-on", "leak,spin-wait", "-o", "out.txt", status=3)
        self.assert_one_line(done, "found spin-wait")
        self.assertIn("spin-wait", (self.folder / "out.txt").read_text())
        self.backstall("report", "--fail-on", "any", "clean.bst", "spins.bst", status=3)
        self.assertEqual(self.backstall("report", "spins.bst", "--fail-on", "leak").stderr, "")
        self.backstall("report", "clean.bst", "--fail-on", "any")

    def test_every_documented_id_is_known_and_a_misspelt_one_is_refused(self):
        self.save("run.bst", ["true"])
        found = re.findall(r"^## ([a-z-]+)$", FINDINGS_PAGE.read_text(), re.MULTILINE)
        self.assertIn("leak", found)
        self.assert_one_line(self.backstall("report", "run.bst", "--fail-on", ",".join(found)), "no GPU call")
        self.assert_one_line(self.backstall("report", "run.bst", "--fail-on", "spinwait", status=2), "spin-wait")


class Diff(ReportCase):
    def test_a_cure_and_its_reverse(self):
        self.save("old.bst", example("memory-held-wasteful"))
        self.save("new.bst", example("memory-held-improved"))
        for files, finding, peak in ((("old.bst", "new.bst"), "gone", "better"),
                                     (("new.bst", "old.bst"), "new", "worse")):
            diff = self.json_of("diff", *files)
            self.assertIn(("memory-held", finding), [(each["id"], each["verdict"]) for each in diff["findings"]])
            self.assertEqual(diff["peak_device_bytes"]["verdict"], peak)
            self.assertEqual(diff["peak_allocations"][0]["verdict"], peak)
            self.assertRegex(self.backstall("diff", *files).stdout,
                             rf"(?s){finding} +memory-held.*Peak device memory [^\n]* {peak}.*At peak")

    def test_it_names_what_changed_about_a_kernel(self):
        self.save("old.bst", example("launch-shape-wasteful"))
        self.save("new.bst", example("debug-build-wasteful"))
        kernel = named(self.json_of("report", "new.bst")["kernels"], "scale")
        self.assertEqual([kernel[field] for field in ("global_size", "local_size", "build_options")],
                         [[1 << 18], [64], "-cl-opt-disable"])
        changes = named(self.json_of("diff", "old.bst", "new.bst")["kernels"], "scale")["changes"]
        self.assertLessEqual({("local_size", "1", "64"), ("build_options", "", "-cl-opt-disable")},
                             {(each["field"], each["old"], each["new"]) for each in changes})
        self.assertIn("local size: 1 -> 64", self.backstall("diff", "old.bst", "new.bst").stdout)

    def test_kernels_and_calls(self):
        self.use_driver("gpu")
        self.save("old.bst", scenario("launches", 4, 5000))
        self.save("new.bst", scenario("launches", 40, 10000))
        diff = self.json_of("diff", "old.bst", "new.bst")
        kernel = named(diff["kernels"], "work")
        self.assertEqual((kernel["verdict"], kernel["count"]), ("worse", {"old": 4, "new": 40}))
        self.assertIn("median_s", [change["field"] for change in kernel["changes"]])
        self.assertEqual(named(diff["calls"], "clFinish")["verdict"], "worse")
        self.assertRegex(self.backstall("diff", "old.bst", "new.bst").stdout, r"work .* worse, 4 -> 40 launches")
        same = self.json_of("diff", "new.bst", "new.bst")
        self.assertEqual({each["verdict"] for each in same["kernels"] + same["calls"] + [same["wall_s"]]}, {"same"})
        self.assert_one_line(self.backstall("diff", "old.bst", "gone.bst", status=1), "gone.bst")
        self.assert_one_line(self.backstall("diff", "old.bst", "new.bst", "-o", "new.bst", status=2), "overwrite")


class Perfetto(ReportCase):
    def test_tracks_flows_and_counters(self):
        self.use_driver("gpu,spin")
        report = self.record(scenario("waits_by", "finish"))
        tracks = self.tracks_of("run.bst")
        [queue] = [track for track in tracks if track.name.startswith("CL queue")]
        kernels = [each for each in queue.slices if each.name == "work"]
        self.assertEqual(len(kernels), 16)
        self.assertAlmostEqual(sum(each.end - each.begin for each in kernels) / 1e9,
                               named(report["kernels"], "work")["device_s"], 3)
        enqueues = {flow: each for track in tracks for each in track.slices for flow in each.starts_flows}
        self.assertEqual(len(enqueues), len(queue.slices))
        for kernel in kernels:
            enqueue = enqueues[kernel.ends_flows[0]]
            self.assertEqual(enqueue.name, "clEnqueueNDRangeKernel")
            self.assertLessEqual(enqueue.begin, kernel.begin)
        [memory] = [track for track in tracks if track.name == "Device memory"]
        self.assertTrue(memory.counts_bytes)
        self.assertEqual((max(memory.values), memory.values[-1]), (report["peak_device_bytes"], 0))
        self.assertLessEqual({"spinning", "spin-wait"}, {each.name for track in tracks for each in track.slices})

    def test_threads_processes_and_queues_out_of_order(self):
        report = self.record(scenario("family"))
        tracks = self.tracks_of("run.bst")
        self.assertEqual(sum(each.name == "work" for track in tracks for each in track.slices),
                         named(report["kernels"], "work")["count"])
        self.assertEqual(len({track.pid for track in tracks}), len(report["processes"]))
        self.use_driver("gpu")
        self.record(scenario("waits_across_queues"))
        self.assertTrue(any("out of order" in track.name for track in self.tracks_of("run.bst")))

    def test_it_is_kept_off_a_terminal(self):
        self.record(["true"])
        for descriptor in (terminal := pty.openpty()):
            self.addCleanup(os.close, descriptor)
        process = self.start([BACKSTALL, "report", "run.bst", "--format", "perfetto"], stdout=terminal[1])
        self.assertIn("-o", process.communicate()[1])
        self.assertEqual(process.returncode, 2)


class Ranks(ReportCase):
    def mpirun(self, options, script):
        self.environment |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
                             "OMPI_MCA_plm": "isolated", "OMPI_MCA_oob_tcp_if_include": "lo"}
        self.run_command(["mpirun", "--oversubscribe", "-n", "4", BACKSTALL, "run", *options, "--",
                          "sh", "-c", script, *scenario()])
        return sorted(path.name for path in self.folder.glob("*.bst*"))

    def test_four_ranks_and_the_slowest(self):
        self.use_driver("gpu,spin")
        # Rank 2 begins its work once the others have saved their recordings, however long those take.
        files = self.mpirun([], '[ $OMPI_COMM_WORLD_RANK = 2 ] || exec "$0" launches 1 100000; '
                                'until [ $(ls | grep -c "[.]bst$") = 3 ]; do sleep 0.05; done; '
                                'exec "$0" launches 10 100000')
        report = self.json_of("report", *reversed(files))
        self.assertEqual([run["rank"] for run in report["runs"]], [0, 1, 2, 3])
        self.assertEqual((report["slowest_run"], report["wall_s"]), (2, report["runs"][2]["wall_s"]))
        self.assertEqual(named(report["kernels"], "work")["count"], 13)
        self.assertAlmostEqual(report["cpu_s"], sum(run["cpu_s"] for run in report["runs"]))
        self.assertEqual(ids(report).count("spin-wait"), 1)
        self.assertEqual(self.finding(report, "spin-wait")["run"], 2)
        text = self.backstall("report", *files).stdout
        self.assertRegex(text, r"rank 1 .*\n +rank 2 .* slowest\n +rank 3 .*\nSlowest +rank 2 on")
        self.assertIn("The job had 4 ranks", self.backstall("report", *files[:3]).stdout)
        processes = [track for track in self.tracks_of(*files) if track.name.startswith("rank ")]
        self.assertEqual(len({track.pid for track in processes}), 4)
        self.assert_one_line(self.backstall("report", files[0], "./" + files[0], status=2), "twice")

    def test_ranks_that_are_given_one_name(self):
        self.assertEqual(self.mpirun(["-o", "job.bst"], "true"), [f"job-rank{rank}.bst" for rank in range(4)])
