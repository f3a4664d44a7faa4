"""The commands on Windows: their paths, their outputs and their messages."""

import json
import os
import shutil
from pathlib import Path

from recording_file import FORMAT_2
from windows.support import BACKSTALL, TESTS, Case, program, scenario, windows_path


def files(*words):
    return program("files", *words)


class Paths(Case):
    def test_spaces_and_any_script_everywhere(self):
        home = self.folder / "道具 é 😀"
        (home / "temp").mkdir(parents=True)
        copy = shutil.copy(TESTS / "files.exe", home / "про грамма.exe")
        self.recording = home / "記録 1.bst"
        self.environment |= {"WINETMP": windows_path(home / "temp"), "backstall_log": windows_path(home / "ログ.txt")}
        report = self.record([copy, "calls", "3"])
        self.assertEqual((report["program"], report["call_count"]), ("про грамма.exe", 3))
        self.assertIn("記録 1.bst", self.last.stderr)
        self.assertIn("про грамма.exe[", (home / "ログ.txt").read_text())
        self.assertIn("3 calls", self.run_command([BACKSTALL, "run", "-o", "NUL", copy, "calls", "3"]).stderr)
        self.assertEqual(list((home / "temp").iterdir()), [])

    def test_a_path_beyond_260_characters(self):
        folder = self.folder / ("a" * 150) / ("b" * 150)
        folder.mkdir(parents=True)
        self.recording = folder / "run.bst"
        self.assertEqual(self.record(files("calls", 3))["call_count"], 3)
        self.assertEqual(list(folder.iterdir()), [self.recording])

    def test_a_share_of_another_host(self):
        # Wine finds a share through a link in its prefix.
        host = Path(self.environment["WINEPREFIX"], "dosdevices/unc", f"host{os.getpid()}")
        host.mkdir(parents=True)
        self.addCleanup(shutil.rmtree, host)
        (host / "share").symlink_to(self.folder)
        shutil.copy(TESTS / "files.exe", self.folder)
        share = rf"\\{host.name}\share"
        self.environment["BACKSTALL_LOG"] = share + r"\log"
        self.run_command([BACKSTALL, "run", "-o", share + r"\run.bst", share + r"\files.exe", "calls", "3"])
        self.assertIn("3 calls", self.run_command([BACKSTALL, "report", share + r"\run.bst"]).stdout)
        self.assertIn("files.exe[", (self.folder / "log").read_text())
        self.assertTrue(self.recording.exists())

    def test_the_default_name(self):
        self.run_command([BACKSTALL, "run", *files("calls", 1)])
        self.assertEqual(len(list(self.folder.glob("backstall-files-*.bst"))), 1)

    def test_an_output_that_cannot_be_written_fails_before_the_program_runs(self):
        for output in "12:30.bst", "what?.bst", r"nowhere\é.bst", "vendors":
            with self.subTest(output):
                done = self.run_command([BACKSTALL, "run", "-o", output, *files("touch", "ran")], 125)
                self.assert_one_line(done, f"cannot write {output}: ")
                self.assertFalse((self.folder / "ran").exists())

    def test_a_missing_input_and_one_that_would_be_overwritten(self):
        self.assert_one_line(self.run_command([BACKSTALL, "report", "é.bst"], 1), "cannot read é.bst: File not found")
        shutil.copy(FORMAT_2, self.recording)
        self.assert_one_line(self.run_command([BACKSTALL, "report", "run.bst", "-o", r".\RUN.BST"], 2), "overwrite")


class Outputs(Case):
    def test_a_file_that_a_reader_has_open_is_replaced(self):
        (self.folder / "report.txt").write_text("old")
        self.run_command(files("hold", "report.txt", BACKSTALL, "report", FORMAT_2, "-o", "report.txt"))
        self.assertIn("Verdict", (self.folder / "report.txt").read_text())
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["report.txt", "vendors"])

    def test_a_named_pipe(self):
        pipe = r"\\.\pipe\backstall-" + self.folder.name.split()[-1]
        self.run_command(files("serve", pipe, BACKSTALL, "run", "-o", pipe, *files("calls", 3)))
        self.recording = self.folder / "piped"
        self.assertEqual(self.report()["call_count"], 3)

    def test_a_console_shows_any_script_and_keeps_its_mode_and_code_page(self):
        self.run_command(files("console", BACKSTALL, "run", "-o", "запись.bst", *files("calls", 3)))
        self.assertRegex((self.folder / "screen").read_text(), r"(?s)^unchanged\n.*3 calls.*запись\.bst")


class Commands(Case):
    def test_what_windows_cannot_measure_is_null_and_the_main_thread_is_known(self):
        report = self.record(scenario("launches", 5, 0))
        self.assertEqual({call["page_faults"] for call in report["calls"]}, {None})
        self.assertIn("program", [thread["started_by"] for thread in report["threads"]])

    def test_fix_leaves_no_file(self):
        self.run_command([BACKSTALL, "fix", *files("calls", 1, "touch", "fixes", "terminate")], 7)
        self.assertNotEqual((self.folder / "fixes").read_text().strip("-"), "")
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["fixes", "vendors"])

    def test_compare(self):
        done = self.run_command([BACKSTALL, "compare", "-n", "1", "--format", "json", "--same", "é", "--same", "no",
                                 "--", *files("touch", "é")], 1)
        outputs = json.loads(done.stdout)["outputs"]
        self.assertEqual([output["verdict"] for output in outputs], ["same", "same", "differs", "not-written"])
        # Wine's jobs count no CPU time.
        self.assertEqual(set(json.loads(done.stdout)["cpu_s"].values()), {None, False})
        self.assertGreater(json.loads(done.stdout)["wall_s"]["plain"], 0)
        self.assertEqual(list(self.temp.iterdir()), [])
