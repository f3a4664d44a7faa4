"""What Backstall writes, what it leaves behind, and how it reads a recording that is damaged or hostile."""

import os
import signal
import subprocess

from recording_file import (BLOCKS, END, FILE_HEADER, FORMAT_1, FORMAT_2, FUNCTIONS, MANIFEST, VERSION, chunk,
                            chunks_of, content_of)
from support import BACKSTALL, Case, named, scenario, shell, wait_until


class Outputs(Case):
    def names(self):
        return sorted(path.name for path in self.folder.iterdir() if path.name not in ("vendors", "cache"))

    def test_a_recording_never_takes_the_place_of_another_that_is_not_named(self):
        # The program takes the name that the launcher has in mind, as a run in another container could.
        self.run_command([BACKSTALL, "run", "--", *shell('name=$(echo *.parts-*); echo earlier > "${name%.parts-*}"')])
        new, earlier = self.names()
        self.assertEqual((self.folder / earlier).read_text(), "earlier\n")
        self.assertEqual(new, earlier.replace(".bst", "-2.bst"))
        self.run_command([BACKSTALL, "report", new])

    def test_a_named_one_is_replaced_at_the_end_and_stays_as_private_as_it_was(self):
        self.recording.write_text("earlier")
        self.recording.chmod(0o600)
        self.record(["cat", "run.bst"])
        self.assertEqual(self.last.stdout, "earlier")
        self.assertEqual(self.recording.stat().st_mode & 0o777, 0o600)
        self.assertEqual(self.names(), ["run.bst"])

    def test_scratch_files_are_private_whatever_the_umask(self):
        look = shell('"$@"; stat -c %a run.bst.parts-* run.bst.parts-*/process-*', *scenario("launches", 1, 0))
        done = self.run_command(self.recorder() + look, umask=0)
        self.assertEqual(done.stdout.split(), ["700", "600"])
        self.assertEqual(self.names(), ["run.bst"])

    def test_a_report_that_does_not_fit_leaves_the_old_one(self):
        (self.folder / "page.html").write_text("old")
        command = shell('ulimit -f 8; exec "$@"', BACKSTALL, "report", FORMAT_1, "--format", "html", "-o", "page.html")
        self.assert_one_line(self.run_command(command, 1), "cannot write page.html")
        self.assertEqual((self.folder / "page.html").read_text(), "old")
        self.assertEqual(self.names(), ["page.html"])

    def test_a_report_that_is_killed_leaves_nothing(self):
        try:
            os.close(os.open(self.folder, os.O_TMPFILE | os.O_WRONLY))
        except OSError:
            self.skipTest("this file system has no nameless files")
        whole = FORMAT_1.read_bytes()
        parts = list(chunks_of(whole))

        def is_writing():
            return f"{self.folder}/#" in self.run_command(["ls", "-l", f"/proc/{reporter.pid}/fd"], None).stdout

        # A report that ends before the signal shows nothing, and is given more to read.
        for copies in 500, 2000, 8000:
            (self.folder / "report.txt").unlink(missing_ok=True)
            self.recording.write_bytes(whole[:parts[1][0]] + whole[parts[1][0]:parts[-1][0]] * copies)
            reporter = self.start([BACKSTALL, "report", "run.bst", "-o", "report.txt"])
            wait_until(lambda: is_writing() or reporter.poll() is not None)
            reporter.kill()
            reporter.communicate()
            if reporter.returncode != 0:
                break
        self.assertEqual((reporter.returncode, self.names()), (-signal.SIGKILL, ["run.bst"]))

    def test_a_recording_holds_no_contents_source_or_environment(self):
        self.environment["SOME_TOKEN"] = "hunter2"
        self.record(scenario("sums", 3))
        content = b"".join(content for _, _, content in chunks_of(self.recording.read_bytes()))
        self.assertIn(b"scenarios\0sums\0003\0", content)
        seed, uploaded = 1, bytearray()
        for _ in range(16):
            seed = (seed * 1664525 + 1013904223) % 2**32
            uploaded.append(seed >> 24 & 0x3f)
        for secret in (b"hunter2", b"get_global_id", uploaded):
            self.assertNotIn(secret, content)


class Damage(Case):
    def report_on(self, content):
        self.recording.write_bytes(content)
        return self.report()

    def test_a_cut_gives_what_lies_before_it(self):
        for fixture in FORMAT_1, FORMAT_2:
            with self.subTest(fixture.name):
                self.check_cuts(fixture.read_bytes())

    def check_cuts(self, whole):
        start, *_, end = [offset for offset, kind, _ in chunks_of(whole) if kind in (BLOCKS, END)]
        counts = []
        for size in range(start, end, (end - start) // 8):
            report = self.report_on(whole[:size])
            self.assertRegex(" ".join(report["warnings"]), "^The file is cut short")
            self.assertNotIn("leak", [finding["id"] for finding in report["findings"]])
            counts.append(sum(call["count"] for call in report["calls"]))
        self.assertEqual(counts, sorted(counts))
        self.assertGreater(len(set(counts)), 3)

    def test_damage_costs_one_chunk_and_is_told(self):
        self.record(shell('"$@"; "$@"; "$@"', *scenario("launches", 100, 0)))
        whole = self.recording.read_bytes()
        manifest, first, second, _, _ = [offset for offset, kind, _ in chunks_of(whole) if kind != FUNCTIONS]
        # A chunk's type, its sizes, the start of its frame, and its content.
        places = {start + into: launches for start, launches in ((manifest, 300), (first, 200), (second, 200))
                  for into in (0, 9, 10, 13, 16, 90)}
        for place, launches in places.items():
            with self.subTest(place):
                damaged = bytearray(whole)
                damaged[place] ^= 0x11
                report = self.report_on(damaged)
                self.assertIn("damaged", " ".join(report["warnings"]))
                self.assertGreaterEqual(named(report["kernels"], "work")["count"], launches)

    def test_a_damaged_table_of_functions_costs_the_names_and_not_the_calls(self):
        whole = bytearray(FORMAT_2.read_bytes())
        named = self.report_on(whole)["calls"]
        calls = sum(call["count"] for call in named)
        first, second = (offset for offset, kind, _ in chunks_of(bytes(whole)) if kind == FUNCTIONS)
        whole[first + 90] ^= 0x11
        self.assertEqual(self.report_on(whole)["calls"], named)
        whole[second + 90] ^= 0x11
        report = self.report_on(whole)
        self.assertIn("table of functions is damaged", " ".join(report["warnings"]))
        self.assertEqual([(call["name"], call["count"]) for call in report["calls"]], [("unknown function", calls)])
        self.assertNotIn("leak", [finding["id"] for finding in report["findings"]])

    def refuses(self, content, cause):
        self.recording.write_bytes(content)
        reporter = self.start([BACKSTALL, "report", "run.bst"], stdout=subprocess.DEVNULL)
        with reporter.stderr:
            self.assertIn(cause, reporter.stderr.read())
        _, status, usage = os.wait4(reporter.pid, 0)
        reporter.returncode = os.waitstatus_to_exitcode(status)
        self.assertEqual(reporter.returncode, 1)
        self.assertLess(usage.ru_maxrss, 1 << 20)

    def test_past_the_limits(self):
        manifest = content_of(FORMAT_2, MANIFEST)
        start, end = FILE_HEADER + chunk(MANIFEST, manifest), chunk(END, b"")
        self.refuses(start + chunk(BLOCKS, bytes(8 << 20)) * 4000 + end, "100 times its size")
        self.refuses(FILE_HEADER + chunk(MANIFEST, b"[" * 1000000) + end, "nested more than 32 deep")
        self.refuses(FILE_HEADER + chunk(MANIFEST, b"[" + b"{}," * 3000000) + end, "more than 2,000,000 values")

    def test_from_a_newer_version(self):
        newer = VERSION + 1
        self.refuses(FILE_HEADER[:8] + bytes([newer]) + FORMAT_2.read_bytes()[9:], f"format version {newer}")
        self.refuses(FILE_HEADER + chunk(MANIFEST, b'{"format": %d}' % (VERSION + 1)), f"format version {VERSION + 1}")
