"""The commands themselves: bad input, the terminal report, `doctor` and `compare`."""

import contextlib
import json
import os
import pty
import re
import struct

from support import BACKSTALL, Case, example, named, scenario


class BadInput(Case):
    def test_no_such_program(self):
        for command in ("run", "fix", "compare"):
            done = self.run_command([BACKSTALL, command, "--", "no-such-program"], 127)
            self.assert_one_line(done, "no-such-program")
        self.assertEqual(list(self.folder.glob("*.bst*")), [])

    def test_unwritable_output_fails_before_the_program_runs(self):
        for output in ("missing/run.bst", "."):
            done = self.run_command([BACKSTALL, "run", "-o", output, "--", "touch", "ran"], 125)
            self.assert_one_line(done, "cannot write " + output)
        self.assertFalse((self.folder / "ran").exists())

    def test_no_driver(self):
        (self.folder / "vendors/only.icd").unlink()
        quiet = ["sh", "-c", '"$@" 2>/dev/null || true', "sh", *scenario("launches", 1, 0)]
        self.assert_one_line(self.run_command(self.recorder() + quiet, 125), "no OpenCL driver")
        self.assert_one_line(self.run_command([BACKSTALL, "doctor"], 1), "pocl-opencl-icd")

    def test_usage(self):
        for words, cause in ((["run"], "name the program"), (["fix", "--only", "wiats", "--", "true"], "wiats"),
                             (["run", "--frob", "--", "true"], "--frob"), (["report", "x", "--format", "xml"], "xml")):
            self.assert_one_line(self.run_command([BACKSTALL, *words], 2), cause)

    def test_files_that_are_no_whole_recording(self):
        self.record(scenario("launches", 40000, 0))
        whole = self.recording.read_bytes()
        for content, cause in ((b"", "empty"), (b"some other file's text", "not a Backstall recording"),
                               (whole[:8] + struct.pack("<I", 99) + whole[12:], "version 99"),
                               (whole[:30], "cut short")):
            self.recording.write_bytes(content)
            self.assert_one_line(self.run_command([BACKSTALL, "report", "run.bst"], 1), cause)
        self.recording.write_bytes(whole[:-1000])
        report = self.report()
        self.assertIn("cut short", report["warnings"][0])
        self.assertGreater(named(report["kernels"], "work")["count"], 10000)
        self.assert_one_line(self.run_command([BACKSTALL, "report", "gone.bst"], 1), "gone.bst")
        self.assert_one_line(self.run_command([BACKSTALL, "report", "run.bst", "-o", "run.bst"], 2), "overwrite")


class Reports(Case):
    def test_a_program_without_gpu_calls(self):
        self.run_command([BACKSTALL, "run", "true"])
        done = self.run_command([BACKSTALL, "run", "true"])
        self.assertIn("made no GPU call", done.stderr)
        recordings = list(self.folder.glob("backstall-true-*.bst"))
        self.assertEqual(len(recordings), 2)
        self.recording = recordings[0]
        self.assertIsNone(self.report()["device_busy_s"])

    def on_terminal(self):
        ours, theirs = pty.openpty()
        self.start([BACKSTALL, "report", "run.bst"], stdout=theirs).communicate()
        os.close(theirs)
        text = b""
        # The text may come in pieces, and Linux reports its end as a read error.
        with contextlib.suppress(OSError):
            while piece := os.read(ours, 65536):
                text += piece
        os.close(ours)
        return text.decode()

    def test_one_screen_with_findings_first_and_colour_only_on_a_terminal(self):
        self.set_calibration()
        self.record(example("repeated-upload-wasteful"))
        text = self.run_command([BACKSTALL, "report", "run.bst"]).stdout
        self.assertRegex(text, re.compile(r"repeated-upload.*\nWall.*\nCPU.*\nDevice.*\nMemory.*\nKernels", re.DOTALL))
        self.assertLessEqual(len(text.splitlines()), 50)
        self.assertNotIn("\x1b", text)
        self.environment["TERM"] = "xterm"
        self.assertIn("\x1b[", self.on_terminal())
        self.environment["NO_COLOR"] = "1"
        self.assertNotIn("\x1b", self.on_terminal())
        self.run_command([BACKSTALL, "report", "run.bst", "-o", "report.txt"])
        self.assertEqual((self.folder / "report.txt").read_text(), text)


class Doctor(Case):
    def examine(self):
        result = json.loads(self.run_command([BACKSTALL, "doctor", "--format", "json"]).stdout)
        self.assertTrue(result["loader"]["takes_layers"])
        return result["devices"][0]

    def test_pocl(self):
        device = self.examine()
        self.assertEqual((device["waits_spin"], device["release_waits_for"]), (False, "nothing"))
        self.assertNotIn("transfers", device["fixes_that_pay"])
        self.assertGreater(device["launch_latency_s"], 0)

    def test_a_driver_with_bad_behaviours_and_its_own_cache_entry(self):
        self.use_driver("gpu,spin,release-context,slow-copy")
        device = self.examine()
        self.assertEqual((device["waits_spin"], device["release_waits_for"]), (True, "whole-context"))
        self.assertEqual(device["fixes_that_pay"][:3], ["waits", "transfers", "releases"])
        self.use_driver("gpu,release")
        self.assertIn("block until the object's uses", self.run_command([BACKSTALL, "doctor"]).stdout)
        self.assertEqual(len(list((self.folder / "cache/backstall").iterdir())), 2)


class Compare(Case):
    def compare(self, script, *options, status=0, runs=3):
        command = [BACKSTALL, "compare", "-n", str(runs), "--format", "json", *options, "--", "sh", "-c", script]
        result = json.loads(self.run_command(command, status).stdout)
        return result, [output["verdict"] for output in result["outputs"]]

    def test_it_shows_a_saving(self):
        # The program runs until its own CPU clock reaches a limit, so its start-up does not change the result.
        result, verdicts = self.compare("perl -e '1 while (times)[0] + (times)[1] < ($ENV{BACKSTALL_FIXES} ? .1 : .3)'")
        self.assertAlmostEqual(result["cpu_s"]["ratio"], 1 / 3, delta=0.15)
        self.assertLessEqual(result["cpu_s"]["ratio_low"], result["cpu_s"]["ratio"])
        self.assertEqual(verdicts, ["same", "same"])

    def test_the_fixes_act_in_the_fixed_runs(self):
        self.use_driver("gpu")
        program = f"'{scenario()[0]}' remakes_with nothing"
        _, verdicts = self.compare(program, "--with", "pool", "--same", "driver.json", status=1, runs=1)
        # The driver's log counts the buffers that it was asked for.
        self.assertEqual(verdicts, ["same", "same", "differs"])

    def test_it_says_when_there_is_none(self):
        # Every second run is slow: the plain run of the first pair, and the fixed run of the second.
        script = "if rm slow; then sleep 0.3; else touch slow; fi"
        text = self.run_command([BACKSTALL, "compare", "-n", "2", "--", "sh", "-c", script]).stdout
        self.assertRegex(text, r"Wall time.*no measurable difference")

    def test_outputs(self):
        self.assertEqual(self.compare("echo $BACKSTALL_FIXES > out", "--same", "out", status=1)[1],
                         ["same", "same", "differs"])
        self.assertEqual(self.compare("echo $$")[1], ["varies", "same"])
        self.assertEqual(self.compare("true", "--same", "out")[1][2], "not-written")

    def test_a_program_that_fails_by_itself(self):
        done = self.run_command([BACKSTALL, "compare", "--", "sh", "-c", "echo broken >&2; exit 4"], 1)
        self.assert_one_line(done, "broken")
