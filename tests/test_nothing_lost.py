"""What was recorded survives what the program and the user do, and Backstall's own errors are reported."""

import fcntl
import json
import os
import signal
import struct
from pathlib import Path

from recording_file import BLOCKS, CHUNK_HEADER, FORMAT_1, MANIFEST, chunks_of
from support import ALL_FIXES, BACKSTALL, Case, ids, named, said, scenario, shell, wait_until


def runs_backstall(pid):
    try:
        return os.path.samefile(f"/proc/{pid}/exe", BACKSTALL)
    except OSError:
        return False  # It has ended.


class Recordings(Case):
    def test_the_analysis_can_be_interrupted(self):
        # The analysis cannot end while its report has no room in the pipe.
        reader, writer = os.pipe()
        os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
        run = self.start(self.recorder() + shell('"$@"; exit 3', *scenario("launches", 5, 0)), stderr=writer)
        os.close(writer)

        def is_analysing():
            children = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
            return any(runs_backstall(child) for child in children)

        wait_until(lambda: self.recording.exists() and is_analysing())
        run.send_signal(signal.SIGINT)
        wait_until(lambda: not is_analysing())
        with open(reader) as errors:
            self.assertIn(f"the analysis was interrupted; the recording is in {self.recording}", errors.read())
        run.communicate()
        self.assertEqual(run.returncode, 3)
        self.assertEqual(named(self.report()["calls"], "clEnqueueNDRangeKernel")["count"], 5)
        self.assertEqual([path.name for path in self.folder.glob("run.bst*")], ["run.bst"])

    def test_a_program_that_empties_or_remakes_its_folder(self):
        self.recording = self.folder / "results/run.bst"
        self.recording.parent.mkdir()
        for clean in ("rm -rf results/*", "rm -rf results; mkdir results"):
            with self.subTest(clean):
                report = self.record(shell(f'"$@"; {clean}; "$@"; {clean}', *scenario("launches", 5, 0)))
                self.assertEqual(named(report["calls"], "clEnqueueNDRangeKernel")["count"], 10)
                self.assertEqual(report["warnings"], [])

    def test_a_period_without_free_descriptors(self):
        report = self.record(scenario("lacks_descriptors"))
        self.assertEqual(named(report["calls"], "clCreateUserEvent")["count"], 20_000)
        self.assertEqual((named(report["calls"], "clFlush")["count"], report["warnings"]), (3, []))

    def test_a_period_in_which_no_file_can_be_opened_is_a_gap(self):
        report = self.record(scenario("has_a_child_that_can_open_nothing"))
        self.assertEqual(named(report["calls"], "clFlush")["count"], 3)
        self.assertIn("lacks the calls of a time when no file could be opened", " ".join(report["warnings"]))
        self.assertNotIn("leak", ids(report))

    def test_a_thread_for_each_request(self):
        report = self.record(scenario("serves_requests", 2000), "--max-size", "4MiB")
        self.assertEqual((named(report["calls"], "clFlush")["count"], report["warnings"]), (2000, []))

    def test_ranks_that_only_pmix_or_pals_names(self):
        for rank, variable in enumerate(("PMIX_RANK", "PALS_RANKID")):
            done = self.run_command(["env", f"{variable}={rank}", *self.recorder(), "true"])
            self.assertIn(f"(rank {rank})", done.stderr)
        files = sorted(path.name for path in self.folder.glob("*.bst"))
        self.assertEqual(files, ["run-rank0.bst", "run-rank1.bst"])
        merged = json.loads(self.run_command([BACKSTALL, "report", *files, "--format", "json"]).stdout)
        self.assertEqual([run["rank"] for run in merged["runs"]], [0, 1])

    def test_an_unpacked_recording_with_a_file_for_each_process(self):
        """Release 0.1 left such a folder when its launcher was killed."""
        unit = 64 << 10
        spool = self.folder / "old.bst.parts-1"
        spool.mkdir()
        file = FORMAT_1.read_bytes()
        for offset, kind, content in chunks_of(file):
            if kind == MANIFEST:
                (spool / "manifest.json").write_bytes(content)
            while kind == BLOCKS and content:
                magic, size = struct.unpack_from("<II", content)
                padded_size = (size // unit + 1) * unit
                with open(spool / f"process-{CHUNK_HEADER.unpack_from(file, offset)[1]}", "ab") as blocks:
                    blocks.write((struct.pack("<II", magic, padded_size) + content[8:size]).ljust(padded_size, b"\0"))
                content = content[size:]
        packed, unpacked = (json.loads(self.run_command([BACKSTALL, "report", str(path), "--format", "json"]).stdout)
                            for path in (FORMAT_1, spool))
        self.assertNotEqual(packed["calls"], [])
        self.assertEqual(unpacked | {"file": packed["file"]}, packed)


class OwnErrors(Case):
    def setUp(self):
        super().setUp()
        self.log = self.folder / "backstall.log"
        self.environment["BACKSTALL_LOG"] = self.log.name

    def test_an_exception_is_in_the_recording_and_the_log(self):
        self.use_driver("gpu,endless-name")
        report = self.same_with(ALL_FIXES, scenario("sums", 3))
        warnings = " ".join(report["warnings"])
        self.assertRegex(warnings, r"internal error in process \d+: cannot create std::vector .* \(caught at backends/")
        self.assertNotIn("memory", warnings)
        self.assertIn("internal error: cannot create std::vector", self.log.read_text())

    def test_the_log_shows_that_fix_got_in_and_what_it_did(self):
        command = shell('cd /; exec "$@"', *scenario("remaps_what_it_read"))
        done = self.run_command([BACKSTALL, "fix", "--only", "transfers,pool", "--", *command])
        self.assertEqual((said(done.stdout)["remapped"], done.stderr), (1, ""))
        for line in ("Backstall is in this process, not recording, with the fixes transfers",
                     "OpenCL: in front of /", "transfers: acts for the first time", "transfers: acted 1 time in all",
                     "pool: acted 0 times in all"):
            self.assertRegex(self.log.read_text(), rf"scenarios\[\d+\] {line}")

    def test_a_log_that_cannot_be_written(self):
        self.environment["BACKSTALL_LOG"] = "missing/backstall.log"
        done = self.run_command([BACKSTALL, "fix", "--", *scenario("sums", 1)], 125)
        self.assert_one_line(done, "missing/backstall.log")
