"""What a program can observe of its own process stays as it is, recorded and fixed."""

import os
import re
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from support import ALL_FIXES, BACKSTALL, TESTS, Case, named, said, scenario, shell

FIXER = [BACKSTALL, "fix", "--only", ALL_FIXES, "--"]


class ProcessCase(Case):
    def same_in_every_way(self, command):
        """Runs it plain, fixed, recorded, and both. Returns its output, and keeps the last report in self.fixed."""
        plain = self.run_command(command).stdout
        self.assertNotEqual(plain, "")
        self.assertEqual(self.run_command(FIXER + command).stdout, plain)
        for options in ([], [f"--fix={ALL_FIXES}"]):
            self.fixed = self.record(command, *options)
            self.assertEqual(self.last.stdout, plain)
            self.assertEqual(self.fixed["warnings"], [])
        return said(plain)

    def acted(self, fix):
        return named(self.fixed["fixes"], fix)["acted"]


class Threads(ProcessCase):
    def test_calls_leave_a_threads_errors_and_masks_alone(self):
        changes = self.same_in_every_way(scenario("keeps_thread_state"))
        # Intel's runtime changes errno itself.
        if not self.chosen_driver:
            self.assertEqual(changes, {"changed": 0, "changed in a new thread": 0})

    def test_recording_is_no_cancellation_point(self):
        self.assertEqual(self.same_in_every_way(scenario("is_cancelled_in_calls")), {"only after": 1})

    def test_a_sleeping_wait_is_no_cancellation_point(self):
        self.use_driver("gpu,spin")
        self.assertEqual(self.same_in_every_way(scenario("is_cancelled_in_waits")), {"only after": 20})
        self.assertGreater(self.acted("waits"), 0)

    def test_the_process_ends_with_its_last_thread(self):
        self.use_driver("")
        self.environment["POCL_DEVICES"] = "basic"
        self.same_in_every_way(scenario("ends_its_main_thread"))
        self.assertEqual(named(self.fixed["calls"], "clEnqueueWriteBuffer")["count"], 2)

    def test_every_way_to_end(self):
        for way in ("exit", "exit-in-thread", "quick_exit", "_exit", "exec"):
            with self.subTest(way):
                report = self.same_with(ALL_FIXES, scenario("ends_by", way))
                self.assertEqual(named(report["calls"], "clEnqueueReadBuffer")["count"], 1)


class Descriptors(ProcessCase):
    def test_the_lowest_number_is_always_the_programs(self):
        self.assertEqual(self.same_in_every_way(scenario("opens_files_beside_calls"))["surprises"], 0)

    def test_a_reader_sees_the_end_of_an_output_that_the_program_closed(self):
        run = self.start(self.recorder() + shell("echo said; exec >&-; read -r line"), stdin=subprocess.PIPE)
        self.assertEqual(subprocess.run("cat", stdin=run.stdout, capture_output=True, timeout=90).stdout, b"said\n")
        self.assertIsNone(run.poll())
        run.communicate("\n")
        self.assertEqual(run.returncode, 0)

    def test_a_writer_sees_the_end_of_an_input_that_the_program_closed(self):
        run = self.start(self.recorder() + shell("exec <&-; exec sleep 600"), stdin=subprocess.PIPE)
        subprocess.run("yes", stdout=run.stdin, timeout=90)
        self.assertIsNone(run.poll())
        run.terminate()
        run.communicate()

    def test_the_program_inherits_no_more_and_no_fewer(self):
        lister = [sys.executable, "-c", "import os; print(*sorted(os.listdir('/proc/self/fd')), file=open(7, 'w'))"]
        lists = [self.run_command(shell('exec "$@" 7>&1 <&-', *launcher, *lister)).stdout
                 for launcher in ([], self.recorder(), FIXER)]
        self.assertEqual(lists, ["0 1 2 7\n"] * 3)


class Mappings(ProcessCase):
    def test_mremap_after_a_staged_read(self):
        self.assertEqual(self.same_in_every_way(scenario("remaps_what_it_read"))["remapped"], 1)
        self.assertEqual(self.acted("transfers"), 1)


class Pool(ProcessCase):
    def test_a_reference_taken_through_the_loaders_path_or_past_it(self):
        listing = self.run_command(["ldd", scenario()[0]]).stdout
        loader = next(line.split()[2] for line in listing.splitlines() if "libOpenCL" in line)
        for way in (os.path.realpath(loader), shutil.copy(loader, self.folder / "libOpenCL-copy.so"), "driver"):
            with self.subTest(way):
                self.same_with("pool", scenario("retains_through", way))
                self.assertEqual(said(self.last.stdout), {"kept": 4096})

    def test_zeros_never_land_after_the_programs_data(self):
        self.use_driver("gpu")
        self.fixed = self.same_with("pool", scenario("writes_through_an_unseen_queue"))
        self.assertEqual(said(self.last.stdout), {"kept": 4096})

    def test_no_endless_wait_behind_a_kernel_that_waits_for_the_host(self):
        self.use_driver("")
        self.environment["POCL_MAX_PTHREAD_COUNT"] = "1"
        self.same_with("pool", scenario("allocates_behind_a_native_kernel"))
        self.assertEqual(said(self.last.stdout), {"kept": 4096})


class OtherDrivers(ProcessCase):
    def test_a_wait_leaves_a_released_queue_alone(self):
        self.use_driver("gpu,spin,weak-queues")
        self.same_in_every_way(scenario("waits_after_releasing_the_queue"))

    def test_pinned_memory_keeps_the_queue_that_mapped_it(self):
        self.use_driver("gpu,weak-queues")
        self.same_in_every_way(scenario("ends_by", "return"))
        self.assertEqual(self.acted("transfers"), 2)

    def test_the_report_says_what_profiling_does_to_rusticl(self):
        for behaviours in ("rusticl", ""):
            self.use_driver(behaviours)
            notes = " ".join(self.record(scenario("launches", 1, 0))["notes"])
            self.assertEqual("rusticl then waits for each command" in notes, behaviours == "rusticl")


class Loaders(ProcessCase):
    def user_of(self, loader):
        return [str(TESTS / f"{loader}-loader-user"), str(TESTS / "liblate-plug-in.so")]

    def test_opencl_3_1_and_a_plug_in_that_calls_at_the_end(self):
        self.assertEqual(self.same_in_every_way(self.user_of("new")),
                         {"suggested": 32, "has clSVMAlloc": 0, "at the end": 0})
        self.assertEqual(named(self.fixed["calls"], "clGetKernelSuggestedLocalWorkSize")["count"], 1)

    def test_a_loader_that_has_more_than_backstall_knows(self):
        self.assertEqual(self.same_in_every_way(self.user_of("newer"))["future"], 99)
        self.assertIn("which this Backstall does not know", " ".join(self.fixed["notes"]))

    def test_such_a_loader_in_a_child(self):
        self.assertEqual(self.same_in_every_way(shell('"$@"', *self.user_of("newer")))["future"], 99)


@unittest.skipIf(Path(BACKSTALL).parent.parent.name.endswith("san"), "Backstall itself is built with a sanitizer")
class DevelopersTools(ProcessCase):
    def setUp(self):
        super().setUp()
        self.use_driver("")

    def test_address_sanitizer(self):
        # PoCL keeps some memory of its own. GCC's sanitizers fail with newer kernels' address randomisation.
        (self.folder / "leaks").write_text("leak:libpocl\n")
        self.environment |= {"LSAN_OPTIONS": "suppressions=leaks:print_suppressions=0"}
        self.same_in_every_way(["setarch", "--addr-no-randomize", str(TESTS / "clean-program-asan")])
        self.assertGreater(self.acted("transfers"), 0)

    def test_valgrind(self):
        command = ["valgrind", "--quiet", "--error-exitcode=7", str(TESTS / "clean-program")]
        report = self.record(command, f"--fix={ALL_FIXES}")
        self.assertEqual(named(report["calls"], "clFinish")["count"], 2)
        self.assertNotIn("statically linked", " ".join(report["notes"]))
        self.assertEqual(self.last.stdout, "failures 0\n")

    def test_a_release_does_not_walk_all_live_queues(self):
        """Unlike times, counts of instructions are the same on every machine. A walk costs over 20 a queue."""
        count = 500
        counter = ["valgrind", "--tool=callgrind", "--toggle-collect=clReleaseMemObject"]
        done = self.run_command([BACKSTALL, "fix", "--", *counter, str(TESTS / "clean-program"), str(count)])
        instructions = int(re.search(r"Collected : (\d+)", done.stderr)[1])
        self.assertTrue(100 < instructions / count < 12 * count, instructions)
