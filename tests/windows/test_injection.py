"""Getting into a program on Windows, and leaving it as it was."""

import shutil

from windows.support import BACKSTALL, BIN, TESTS, Case, program, windows_path

PLUG_IN = TESTS / "calls-in-dllmain.dll"
LAUNCHERS = ([BACKSTALL, "run", "-o", "out.bst", "--"], [BACKSTALL, "fix", "--"])


def entry(*words):
    return program("entry", *words)


class Entering(Case):
    def calls(self, command, backstall=BACKSTALL, status=0):
        """Records the command, and returns what it printed and the number of its calls."""
        self.done = self.run_command([backstall, *self.recorder()[1:], *command], status)
        return self.report()["call_count"]

    def test_every_way_to_the_loader(self):
        renamed = self.folder / "колесо 1" / "OpenCL-1a2b.dll"
        renamed.parent.mkdir()
        shutil.copy(TESTS / "driver/OpenCL.dll", renamed)
        for command, count in ((program("imports-opencl"), 1), (program("delays-opencl"), 1),
                               (entry("load", "opencl"), 1), (entry("load", r"C:\windows\system32\OpenCL.dll"), 1),
                               (entry("load", renamed), 1), (entry("reload", "OpenCL.dll"), 2),
                               (program("imports-dll"), 3), (entry("plug-in", PLUG_IN), 2),
                               (entry("loader-then-plug-in", PLUG_IN), 2)):
            with self.subTest(command):
                self.assertEqual(self.calls(command), count)

    def test_every_way_to_start_a_child(self):
        child = program("imports-dll")
        ways = ("ansi", "as-user", "by-address", "shell", "breakaway", "suspended")
        script = self.folder / "all ways.bat"
        script.write_text("@echo off\n" + "".join(
            " ".join(f'"{self.windows_word(word)}"' for word in entry("start", way, *child)) + "\n" for way in ways))
        # A child with an environment of its own finds no driver, but its first call counts.
        self.assertGreater(self.calls([str(script)]), 3 * (len(ways) - 1))
        self.assertEqual(len(self.report()["processes"]), len(ways))
        self.assertIn("suspended 1\n", self.done.stdout)

    def test_an_inner_backstall_takes_over(self):
        self.assertEqual(self.calls([BACKSTALL, "fix", "--", *program("imports-dll")]), 2)

    def test_a_process_that_cannot_be_entered_runs_with_a_note(self):
        for way, reason in (("32-bit", "is a 32-bit program"), ("signed", "is protected, and loads only signed"),
                            ("protected", "is protected."), ("read-only", "is protected.")):
            with self.subTest(way):
                self.assertEqual(self.calls(entry("start", way, *program("imports-dll"))), 0)
                self.assertEqual(self.done.stdout, "ended 0\n")
                self.assertIn(f"imports-dll.exe ran without Backstall, as it {reason}",
                              " ".join(self.done.stderr.split()))

    def test_backstall_in_a_folder_that_an_import_cannot_name(self):
        home = self.folder / "道具 箱"
        shutil.copytree(BIN.parent / "lib", home / "lib")
        (home / "bin").mkdir()
        backstall = shutil.copy(BACKSTALL, home / "bin")
        self.assertEqual(self.calls(program("imports-dll"), backstall), 3)

    def test_a_program_whose_imports_cannot_be_changed_is_entered_later(self):
        self.assertEqual(self.calls(entry("start", "fixed-headers", *program("imports-dll"))), 2)
        self.assertIn("only after its DLLs had started", " ".join(self.done.stderr.split()))


class Unchanged(Case):
    def start_exactly(self, launcher, text, **options):
        self.environment["COMMAND"] = " ".join([*(f'"{self.windows_word(word)}"' for word in launcher), text])
        return self.run_command(entry("start-variable"), **options)

    def test_the_command_line_streams_and_headers(self):
        text = f'"{windows_path(TESTS / "entry")}"  describe '
        text += 'a"b c"d ""  "e""f" \\\\"g \\" h\\\\" *.* %PATH% ^& ключ\t/c '
        plain = self.start_exactly([], text, input="typed\n")
        self.assertEqual((plain.stdout.splitlines()[0], plain.stderr), (text, "typed\n"))
        for launcher in LAUNCHERS:
            with self.subTest(launcher):
                done = self.start_exactly(launcher, text, input="typed\n")
                self.assertEqual(done.stdout, plain.stdout)
                self.assertTrue(done.stderr.startswith("typed\n"), done.stderr)

    def test_a_child_keeps_the_environment_that_it_was_given(self):
        done = self.run_command([*LAUNCHERS[1], *entry("start", "ansi", *entry("describe"))])
        self.assertIn("ONLY=this\n", done.stdout)

    def test_a_failure_to_start_a_child_keeps_its_error(self):
        self.assertEqual(self.run_command([*LAUNCHERS[1], *entry("start", "plain", "absent")], 1).stdout, "error 2\n")

    def test_all_32_bits_of_the_exit_code(self):
        for launcher, code in zip(LAUNCHERS * 2, ("12345678", "FFFFFFFF", "C0000005", "C0000005")):
            done = self.run_command(entry("start", "plain", *launcher, *entry("exit", code)), None)
            self.assertEqual(done.stdout, f"ended {code}\n")

    def test_a_missing_program(self):
        for launcher in LAUNCHERS:
            self.assertIn("cannot run absent", self.run_command([*launcher, "absent"], 127).stderr)

    def test_ctrl_c_reaches_the_program_once_and_the_recording_is_saved(self):
        for how, is_handled in (("handled", True), ("unhandled", False)):
            command = entry("ctrl-c", how)
            plain = self.run_command(entry("start", "own-console", *command), None).stdout
            self.assertEqual(plain == "ended 29\n", is_handled, plain)
            for launcher in (self.recorder(), LAUNCHERS[1]):
                done = self.run_command(entry("start", "own-console", *launcher, *command), None)
                self.assertEqual(done.stdout, plain)
            self.assertEqual(self.report()["call_count"], 1)

    def test_a_dll_calls_after_the_exit_has_killed_other_threads(self):
        for launcher in LAUNCHERS:
            self.run_command([*launcher, *entry("exit-in-calls", PLUG_IN)], 7)
