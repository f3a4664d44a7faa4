"""Under each fault the program keeps its output and its exit status, and the recording says what it lacks."""

import json
import re
import shutil
import subprocess
import unittest

from support import ALL_FIXES, BACKSTALL, BIN, TESTS, Case, ids, named, said, scenario, shell

FIXED = f"--fix={ALL_FIXES}"


class FaultCase(Case):
    def setUp(self):
        super().setUp()
        self.use_driver("gpu,spin,release")
        self.temporary = self.folder / "temporary"
        self.temporary.mkdir()
        self.environment["TMPDIR"] = str(self.temporary)

    def record_and_compare(self, command, *options, status=0):
        """Checks that the command behaves the same plain and recorded with all fixes, and returns the report."""
        plain = self.run_command(command, status).stdout
        self.assertNotEqual(plain, "")
        report = self.record(command, FIXED, *options, status=status)
        self.assertEqual(self.last.stdout, plain)
        self.assertEqual([path.name for path in self.folder.glob("run.bst*")], ["run.bst"])
        self.assertEqual(list(self.temporary.iterdir()), [])
        return report

    def assert_lacks_nothing(self, report):
        self.assertEqual(report["warnings"], [])
        ordinary = "sampled|Recording took|same time"
        self.assertEqual([note for note in report["notes"] if not re.search(ordinary, note)], [])
        self.assertEqual(report["unfinished_calls"], [])

    def assert_says(self, report, pattern):
        """Checks that the message is in the report, and that the run printed it too."""
        self.assertRegex("\n".join(report["warnings"] + report["notes"]), pattern)
        self.assertRegex(" ".join(self.last.stderr.split()), pattern)


class LackOfSpace(FaultCase):
    def setUp(self):
        super().setUp()
        self.use_library("libpocl.so.2")

    def test_the_size_cap(self):
        self.set_calibration()
        report = self.record_and_compare(scenario("sums", 2000), "--max-size", "1M")
        self.assert_says(report, "ends early: .*--max-size")
        self.assertIn(named(report["kernels"], "add")["count"], range(100, 2000))
        self.assertFalse({"leak", "memory-held"} & set(ids(report)))

    def test_the_cap_is_for_all_processes_together(self):
        measure = 'for i in 1 2 3 4 5 6; do "$@"; done; cat run.bst.parts-*/process-* | wc -c'
        report = self.record(shell(measure, *scenario("sums", 1)), "--max-size=600KiB")
        self.assertIn(int(self.last.stdout.split()[-1]), range(300 << 10, 600 << 10))
        self.assertEqual(self.last.stdout.count("sum"), 6)
        self.assert_says(report, r"lacks \d processes: .*--max-size")

    def test_a_cap_that_is_no_size(self):
        for size in ("0", "-1", "much", "5X", ""):
            self.assert_one_line(self.run_command(self.recorder("--max-size", size) + ["true"], 2), "--max-size")

    def on_small_disk(self, script, *command, status=0):
        """Runs the script with a 2 MiB file system at "disk", and keeps a copy of what it leaves there."""
        (self.folder / "disk").mkdir()
        mount = "mount -t tmpfs -o size=2m none disk"
        if subprocess.run(["unshare", "-rm", *shell(mount)], cwd=self.folder, capture_output=True).returncode != 0:
            self.skipTest("this user cannot mount a file system")
        self.recording = self.folder / "disk/run.bst"
        whole = f'{mount} && ({script}); status=$?; cp -r disk left; exit $status'
        self.last = self.run_command(["unshare", "-rm", *shell(whole, *self.recorder(FIXED), *command)], status)
        self.assertEqual(list(self.folder.glob("*/*.parts-*")), [])
        self.recording = self.folder / "left/run.bst"

    def test_a_small_disk_keeps_room_for_the_programs_own_output(self):
        self.set_calibration()
        plain = self.run_command(scenario("sums", 2000)).stdout
        self.on_small_disk('"$@"', *shell('"$@" && head -c 700000 /dev/zero > disk/result', *scenario("sums", 2000)))
        self.assertEqual(self.last.stdout, plain)
        self.assertEqual((self.folder / "left/result").stat().st_size, 700000)
        self.assert_says(self.report(), "ends early: the disk is full")

    def assert_saved_elsewhere(self):
        self.assertIn("sum", said(self.last.stdout))
        self.assertEqual([path.name for path in (self.folder / "left").iterdir()], ["filler"])
        [self.recording] = self.temporary.iterdir()
        self.assertIn(f"No space left on device; the recording is in {self.recording}", self.last.stderr)
        self.assertEqual(self.recording.stat().st_mode & 0o777, 0o600)
        return self.report()

    def test_a_disk_that_the_program_fills(self):
        self.on_small_disk('"$@"', *shell('cat /dev/zero > disk/filler; "$@"', *scenario("sums", 5)))
        self.assert_says(self.assert_saved_elsewhere(), "lacks 1 process: the disk is full")

    def test_a_disk_that_is_full_from_the_start(self):
        self.on_small_disk('cat /dev/zero > disk/filler; "$@"', *scenario("sums", 5))
        self.assertEqual(named(self.assert_saved_elsewhere()["kernels"], "add")["count"], 5)

    @unittest.skipIf(BIN.parent.name == "build-tsan", "ThreadSanitizer itself writes a file before main")
    def test_no_room_anywhere(self):
        program = shell("echo ran; exit 5")
        done = self.run_command(shell('ulimit -f 0; exec "$@"', *self.recorder(), *program), 5)
        self.assertEqual(done.stdout, "ran\n")
        self.assert_one_line(done, "no room for a recording")
        self.assertEqual(list(self.folder.glob("run.bst*")) + list(self.temporary.iterdir()), [])

    def test_an_output_device_that_is_full(self):
        done = self.run_command([BACKSTALL, "run", "-o", "/dev/full", "--", *scenario("sums", 5)])
        [self.recording] = self.temporary.iterdir()
        self.assertIn(str(self.recording), done.stderr)
        self.assertEqual(named(self.report()["kernels"], "add")["count"], 5)


class ManyThreadsAndProcesses(FaultCase):
    def test_64_threads(self):
        # The test driver's spinning would take every core.
        self.use_driver("gpu")
        report = self.record_and_compare(scenario("threads", 64, 10))
        self.assertEqual(named(report["kernels"], "add")["count"], 1 + 64 * 10)
        self.assertEqual(sum(thread["started_by"] == "program" for thread in report["threads"]), 1 + 64)
        self.assert_lacks_nothing(report)

    def test_fork_while_other_threads_are_in_calls(self):
        self.use_library("libpocl.so.2")
        self.set_calibration()
        report = self.record_and_compare(scenario("forks", 40))
        self.assertEqual(said(self.last.stdout), {"statuses": 40 * 7, "wrong sums": 0})
        self.assertEqual(named(report["calls"], "clGetDeviceInfo")["count"], 40)
        self.assert_lacks_nothing(report)

    def test_200_short_lived_children(self):
        report = self.record_and_compare(scenario("children", 200))
        self.assertEqual(said(self.last.stdout), {"statuses": 192 * 7})
        self.assertEqual(len({process["pid"] for process in report["processes"]}), 201)
        self.assertEqual(named(report["kernels"], "work")["count"], 8 * 2)
        self.assert_lacks_nothing(report)
        self.assertLess(len(self.last.stderr.splitlines()), 50)


class LateCalls(FaultCase):
    def test_from_exit_handlers(self):
        report = self.record_and_compare(scenario("exit_handlers"), status=5)
        self.assertEqual(self.last.stdout.count("late sum"), 2)
        kernel = named(report["kernels"], "add")
        self.assertEqual(kernel["count"], 4)
        self.assertEqual(report["device_times_sampled"], kernel["timed_count"] < 4)

    def closes(self, loader):
        report = self.record_and_compare([str(TESTS / "close-loader"), str(loader)], status=5)
        self.assertEqual(named(report["calls"], "clEnqueueReadBuffer")["count"], 3)
        self.assert_lacks_nothing(report)
        return report["processes"][0]["entered_as"]

    def test_after_dlclose_of_the_loader(self):
        self.use_library("libpocl.so.2")
        self.assertEqual(self.closes("libOpenCL.so.1"), "loader")

    def test_after_dlclose_of_a_loader_that_the_program_brought(self):
        self.use_library("libpocl.so.2")
        linked = self.run_command(["ldd", *scenario()]).stdout
        system = next(line.split()[2] for line in linked.splitlines() if "libOpenCL" in line)
        self.assertEqual(self.closes(shutil.copy(system, self.folder / "libOpenCL-bundled.so")), "layer")


class ChildrenWithoutInjection(FaultCase):
    def with_child(self, *child):
        report = self.record_and_compare(shell('"$1" sums 3; shift; "$@"', *scenario(), *child), status=5)
        self.assertEqual(named(report["kernels"], "add")["count"], 3)
        return report

    def test_a_cleared_environment(self):
        kept = [f"{name}={value}" for name, value in self.environment.items()
                if name.startswith(("OCL_", "POCL_")) or name.endswith("SAN_OPTIONS")]
        report = self.with_child("/usr/bin/env", "-i", *kept, *shell('"$@"; sleep 0.3; exit 5', *scenario("sums", 7)))
        self.assert_says(report, r"lacks any GPU calls of .*\bsh\b.*cleared environment")

    def test_static(self):
        self.assert_says(self.with_child(TESTS / "static_child"), "calls of static_child: .*statically linked")

    def test_a_static_program_that_ends_at_once(self):
        report = self.record_and_compare([str(TESTS / "static_child"), "now"], status=5)
        self.assert_says(report, "calls of static_child: .*statically linked")

    def test_32_bits(self):
        try:
            subprocess.run([TESTS / "child_32"], capture_output=True)
        except OSError:
            self.skipTest("this system runs no 32-bit x86 program")
        self.assert_says(self.with_child(TESTS / "child_32"), "calls of child_32: .*32-bit")

    def test_ordinary_children_are_not_taken_for_such(self):
        script = 'for i in $(seq 150); do env true; (:); done; perl -e \'$0 = "title"; select $x, $x, $x, 0.1\'; "$@"'
        self.assert_lacks_nothing(self.record_and_compare(shell(script, *scenario("sums", 3))))


class BackstallInsideBackstall(FaultCase):
    PROGRAM = shell('"$@"; sleep 0.2; exit 5', *scenario("sums", 7))

    def setUp(self):
        super().setUp()
        self.plain = self.run_command(self.PROGRAM, 5).stdout

    def another_installation(self):
        (self.folder / "other/bin").mkdir(parents=True)
        shutil.copytree(BIN.parent / "lib/backstall", self.folder / "other/lib/backstall", symlinks=True)
        return shutil.copy(BACKSTALL, self.folder / "other/bin")

    def inner_report(self):
        return json.loads(self.run_command([BACKSTALL, "report", "inner.bst", "--format", "json"]).stdout)

    def test_run_inside_run(self):
        for inner in (BACKSTALL, self.another_installation()):
            outer = self.record([inner, "run", "-o", "inner.bst", FIXED, "--", *self.PROGRAM], FIXED, status=5)
            self.assertEqual(self.last.stdout, self.plain)
            self.assert_says(outer, "another Backstall")
            self.assertEqual(named(self.inner_report()["kernels"], "add")["count"], 7)

    def test_fix_inside_run_is_recorded(self):
        report = self.record([BACKSTALL, "fix", "--only", "pool", "--", *self.PROGRAM], status=5)
        self.assertEqual(self.last.stdout, self.plain)
        self.assertEqual(named(report["kernels"], "add")["count"], 7)
        self.assert_lacks_nothing(report)

    def test_inside_fix(self):
        fix = [BACKSTALL, "fix", "--only", ALL_FIXES, "--"]
        for inner in (fix, [BACKSTALL, "run", "-o", "inner.bst", "--"]):
            self.assertEqual(self.run_command(fix + inner + self.PROGRAM, 5).stdout, self.plain)
        self.assertEqual(named(self.inner_report()["kernels"], "add")["count"], 7)
