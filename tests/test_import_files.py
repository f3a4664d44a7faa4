"""Gzipped files, and what is said of files that cannot be imported."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import test_imports as imports
from support import BACKSTALL, scenario
from test_imports import FIXTURES, MAP

BINARY = bytes(range(32)) * 8


class Gzip(imports.ImportCase):
    def result(self, *files):
        report = self.read(*files)
        return [report[key] for key in ("wall_s", "findings", "kernels", "pipeline", "warnings", "notes")]

    def test_every_kind_of_import(self):
        for names in ["tiles-4.2.log"], ["streams.csv"], ["window.json"], ["slow-stage.mon", MAP.name]:
            with self.subTest(names):
                packed = [self.save(gzip.compress((FIXTURES / name).read_bytes()), name) for name in names]
                self.assertEqual(self.result(*packed), self.result(*(FIXTURES / name for name in names)))

    def test_joined_padded_and_twice_packed_files(self):
        text = (FIXTURES / "streams.csv").read_bytes() + b"\n" * 600_000
        for content in (gzip.compress(text[:99]) + gzip.compress(text[99:]), gzip.compress(text, 0) + bytes(512),
                        gzip.compress(gzip.compress(text))):
            self.assertEqual(self.result(self.save(content)), self.result(FIXTURES / "streams.csv"))

    def test_a_recording(self):
        self.record(scenario("launches", 20, 0))
        packed = self.save(gzip.compress(self.recording.read_bytes()), "packed.bst.gz")
        self.assertEqual(self.result(packed), self.result(self.recording))
        self.run_command([BACKSTALL, "diff", self.recording, packed])
        cut = self.save(gzip.compress(self.recording.read_bytes()[:30]), "cut.bst.gz")
        self.assertRegex(self.refusal(cut), "cut.bst.gz: .*cut short")

    def test_what_cannot_be_unpacked(self):
        whole = gzip.compress((FIXTURES / "streams.csv").read_bytes())
        for content, cause in ((whole[:2], "gzip file that is cut short"), (whole[:-30], "gzip.* cut short"),
                               (whole[:-8] + bytes(8), "gzip.* damaged"), (gzip.compress(b""), "it is empty"),
                               (gzip.compress(bytes(1 << 20)) * 513, "unpacks to more than 512 MiB")):
            with self.subTest(cause):
                self.assertRegex(self.refusal(self.save(content)), "saved: .*" + cause)


class Refusals(imports.ImportCase):
    def assert_refused(self, *cases):
        for content, message in cases:
            with self.subTest(message):
                self.assertRegex(self.refusal(self.save(content)), message)

    def test_other_profilers(self):
        self.assert_refused(*((content, tool + ".*backstall run --") for content, tool in (
            (b"NVIDIA Tegra Profiler Report 2024" + BINARY, "Nsight Systems"),
            (b"NVR\0" + BINARY, "Nsight Compute"),
            (b"SQLite format 3\0" + BINARY + b"CUPTI_ACTIVITY_KIND_KERNEL", "nvprof"),
            (b"PERFILE2" + BINARY, "perf report"),
            (b"RDOC" + BINARY, "RenderDoc"),
            (b"at" + BINARY, "apitrace"),
            (b"tr\xfdP" + BINARY, "Tracy"),
            (b"\n" + BINARY + b"track_event", "Perfetto"),
            ('{"schemaVersion": 1, "traceEvents": [' + '{"nodes": 1},' * 100_000 + "{}]}", "PyTorch"),
            ('[{"ph": "X", "pid": 1}]', "Chrome"),
            ('"Index","KernelName","gpu-id","BeginNs"\n0,"add",0,17\n', "rocprof"),
            ("==7== NVPROF is profiling process 7\n", "nvprof"),
            ("Number of platforms   1\n  Platform Name   Example\n", "clinfo"))))
        self.assertIn("by its name, it is an Nsight Systems", self.refusal(self.save(BINARY, "run.qdstrm")))

    def test_archives(self):
        log = FIXTURES / "tiles-4.2.log"
        zipped, tarred = io.BytesIO(), io.BytesIO()
        with zipfile.ZipFile(zipped, "w") as archive:
            archive.writestr("log", log.read_text())
        with tarfile.open(fileobj=tarred, mode="w:gz") as archive:
            archive.add(log, "log")
        self.assert_refused((zipped.getvalue(), "zip archive; .*unzip"), (tarred.getvalue(), "tar archive; .*tar -xf"),
                            (lzma.compress(b"log"), "unxz"), (bz2.compress(b"log"), "bunzip2"),
                            (b"\x28\xb5\x2f\xfd" + BINARY, "unzstd"))

    def test_documents_and_posts(self):
        self.assert_refused(
            (b"\x89PNG\r\n\x1a\n" + BINARY, "PNG image; give the log"), (b"%PDF-1.7\n", "PDF"),
            ("<!DOCTYPE html><html>" + "<p>Hello</p>" * 100_000, "HTML page.*download the raw file"),
            ("", "empty; make"), ("\r\n \n", "empty but for blanks"), (BINARY, "binary data"),
            ('{"nodes": []}', "JSON of another kind"),
            ("Hi,\ndarktable keeps falling back to CPU, see the attachment.\n", "has no log in it.*darktable -d"),
            ("at last it works\n", "no log in it"))

    def test_backstall_s_own_reports(self):
        for form in "text", "json", "html":
            report = self.run_command([BACKSTALL, "report", FIXTURES / "fallback.log", "--format", form]).stdout
            self.assert_refused((report, "that Backstall wrote"))

    def test_other_tables_are_not_taken_for_a_profile(self):
        self.assert_refused(*((table, "it is a table, but") for table in (
            "n,shop,town,low,high,mean\n0,17,Oslo,2.75,4.5,3.5\n1,18,Rome,6.0,8.0,7.0\n",
            "n,shop,town,low,high,lost\n0,17,Oslo,2,4,0\n1,18,Rome,6,8,0\n",
            "0,17,Oslo,2,4,0\n1,18,Rome,6,8,5\n2,19,Bern,9,3,1\n")))
