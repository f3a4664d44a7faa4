"""The spool on Windows: its locks, its reuse, its removal, and what is said when it stays empty."""

import os
import shutil
import signal

import test_long_runs
from windows.support import BACKSTALL, TESTS, Case, named, only, program, scenario, wait_until


def files(*words):
    return program("files", *words)


class Spool(Case):
    def calls(self, report):
        return named(report["calls"], "clGetPlatformIDs")["count"]

    def assert_no_spool_is_left(self):
        self.assertEqual([*self.folder.glob("*.parts-*"), *self.folder.glob("draft-*"),
                          *self.folder.glob("backstall-*")], [])

    def test_terminated_processes_that_write_at_once_lose_no_call(self):
        report = self.record(files("run", 4, *files("calls", 100_000, "terminate")), status=7)
        self.assertEqual((self.calls(report), len(report["processes"]), report["warnings"]), (400_000, 4, []))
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


@only("test_keep_last_drops_old_calls_and_keeps_their_objects", "test_a_program_that_ends_before_the_delay")
class LongRuns(test_long_runs.Service, Case):
    def test_watch(self):
        self.serve()
        watcher = self.start([BACKSTALL, "watch", str(self.folder / "RUN.BST")])
        self.assertRegex(watcher.stdout.readline(), r"^Backstall: scenarios.exe on .*running for")
        self.stop()
        self.assertTrue(watcher.communicate(timeout=90)[0].endswith("The recording has ended.\n"))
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
