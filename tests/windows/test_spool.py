"""The spool on Windows: its locks, its reuse, its removal, and what is said when it stays empty."""

import os
import shutil
import signal

from windows.support import BACKSTALL, TESTS, Case, named, program, scenario, wait_until


def files(*words):
    return program("files", *words)


class Spool(Case):
    def calls(self, report):
        return named(report["calls"], "clGetPlatformIDs")["count"]

    def assert_no_spool_is_left(self):
        self.assertEqual([*self.folder.glob("*.parts-*"), *self.folder.glob("draft-*"),
                          *self.folder.glob("backstall-*")], [])

    def test_terminated_processes_that_write_at_once_lose_no_call(self):
        report = self.record(files("run", 4, *files("calls", 25_000, "terminate")), status=7)
        self.assertEqual((self.calls(report), len(report["processes"]), report["warnings"]), (100_000, 4, []))
        self.assertNotIn("outlived", " ".join(report["notes"]))
        self.assert_no_spool_is_left()
        self.assertEqual(list(self.temp.iterdir()), [])

    def test_the_size_limit_stops_only_the_recording(self):
        report = self.record(files("calls", 1_000_000, "touch", "done"), "--max-size", "1M")
        self.assertIn("--max-size", report["warnings"][0])
        self.assertTrue((self.folder / "done").exists())

    def test_the_program_outlasts_the_duration(self):
        launcher = self.start(self.recorder("--duration", "0.2") + files("calls", 3, "await", "go", "calls", 3))
        wait_until(lambda: self.recording.exists() and not list(self.folder.glob("*.parts-*")))
        (self.folder / "go").touch()
        self.assertEqual(launcher.wait(90), 0)
        self.assertIn("the program ran on", " ".join(self.report()["notes"]))

    def test_a_child_outlives_the_program(self):
        self.addCleanup((self.folder / "go").touch)
        # The child has the spool open and mapped when the program ends.
        child = files("calls", 5, "touch", "started", "await", "go", "calls", 100_000, "touch", "done")
        (self.folder / "both.bat").write_text(
            f'@start /b "" "{self.windows_word(child[0])}" {" ".join(child[1:])}\n'
            f'@"{self.windows_word(child[0])}" await started\n')
        report = self.record([self.folder / "both.bat"])
        self.assertEqual(self.calls(report), 5)
        self.assertRegex(" ".join(report["notes"]), r"Process \d+ outlived the program")
        self.assert_no_spool_is_left()
        (self.folder / "go").touch()
        wait_until(lambda: (self.folder / "done").exists() and not list(self.temp.iterdir()))

    def test_the_program_deletes_the_spool_before_a_child_starts(self):
        report = self.record(files("calls", 2, "empty-spool", "calls", 50_000, "run", 1, *files("calls", 3)))
        self.assertEqual((self.calls(report), report["warnings"]), (50_005, []))

    def test_a_killed_launchers_spool_is_reported_with_its_notes(self):
        self.addCleanup((self.folder / "go").touch)
        launcher = self.start(self.recorder() + files("calls", 9, "touch", "started", "await", "go"))
        wait_until((self.folder / "started").exists)
        self.assertTrue(self.report()["live"])
        os.kill(launcher.pid, signal.SIGKILL)
        wait_until(lambda: not self.report()["live"])
        [spool] = self.folder.glob("*.parts-*")
        (spool / "notes.txt").write_text("".join(f"Note {i % 10}.\r\n" for i in range(500)) + "Cut of")
        report = self.report()
        self.assertEqual(self.calls(report), 9)
        self.assertIn("did not finish", report["warnings"][0])
        self.assertEqual(report["notes"][:9], [*(f"Note {i}." for i in range(8)),
                                               "Further notes on processes are left out: 2."])


class LongRuns(Case):
    def serve(self, calls, *options):
        self.addCleanup((self.folder / "go").touch)
        self.launcher = self.start(self.recorder(*options) + files("calls", calls, "touch", "started", "await", "go"))
        wait_until((self.folder / "started").exists)

    def stop(self):
        (self.folder / "go").touch()
        self.assertEqual(self.launcher.wait(90), 0)

    def test_keep_last_drops_old_calls(self):
        self.serve(200_000, "--keep-last", "1M")
        wait_until(lambda: list(self.folder.glob("*.parts-*/history")))
        self.assertTrue(self.report()["live"])
        self.stop()
        report = self.report()
        self.assertGreater(report["part"]["from_s"], 0)
        self.assertTrue(0 < report["call_count"] < 200_000, report["call_count"])
        self.assertEqual(report["warnings"], [])
        self.assertEqual(report["processes"][0]["arguments"][1:3], ["calls", "200000"])

    def test_watch_finds_the_spool_in_any_case_and_does_not_keep_it(self):
        self.serve(3)
        watcher = self.start([BACKSTALL, "watch", self.folder / "RUN.BST"])
        self.assertRegex(watcher.stdout.readline(), r"^Backstall: files.exe.*running for")
        self.stop()
        self.assertIn("The recording has ended.\n", iter(watcher.stdout.readline, ""))
        self.assertEqual(watcher.wait(90), 0)
        self.assertEqual(list(self.folder.glob("*.parts-*")), [])


class Empty(Case):
    def notes(self, command):
        return " ".join(self.record(command)["notes"])

    def test_a_program_that_only_loads_the_api(self):
        self.assertIn("files.exe loaded OpenCL, but did not use it.", self.notes(files()))

    def test_a_child_that_is_still_to_make_its_calls(self):
        self.addCleanup((self.folder / "go").touch)
        late = shutil.copy(TESTS / "files.exe", self.folder / "late.exe")
        self.assertRegex(self.notes(files("spawn", 1, late, "await", "go", "touch", "done")),
                         r"A child, late.exe \(process \d+\), outlived the program")
        (self.folder / "go").touch()
        wait_until((self.folder / "done").exists)

    def test_no_guess_is_made_if_a_process_was_not_entered(self):
        notes = self.notes(program("entry", "start", "32-bit", *scenario("launches", 1, 0)))
        self.assertIn("scenarios.exe ran without Backstall", notes)
        self.assertNotRegex(notes, "saw no process load|did not use it")
