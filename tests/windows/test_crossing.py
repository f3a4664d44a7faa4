"""A recording or another tool's file gives the same report, byte for byte, on Linux and on Windows."""

import gzip
import shutil

import support as linux
from recording_file import FIXTURES
from windows.support import BACKSTALL, Case, scenario

FORMATS = ("text", "json", "html", "perfetto")


class Crossing(Case):
    def setUp(self):
        super().setUp()
        shutil.copytree(FIXTURES, self.folder, dirs_exist_ok=True)

    def assert_same(self, *words):
        """Compares standard output, which also shows that Windows' line ends get into none of the formats."""
        outputs = []
        for backstall in linux.BACKSTALL, BACKSTALL:
            with open(self.folder / "output", "w+b") as output:
                command = [backstall, *words]
                process = linux.Case.start(self, command if backstall != BACKSTALL else self.under_wine(command),
                                           stdout=output, stderr=None)
                self.assertEqual(process.wait(90), 0)
                output.seek(0)
                outputs.append(output.read())
        self.assertGreater(len(outputs[0]), 100)
        self.assertEqual(outputs[0].splitlines(keepends=True), outputs[1].splitlines(keepends=True), words)

    def assert_same_reports(self, *files, formats=FORMATS):
        for name in formats:
            self.assert_same("report", *files, "--format", name)

    def test_the_released_formats(self):
        for fixture in sorted(self.folder.glob("*.bst")):
            self.assert_same_reports(fixture.name)
        # The two builds find the width of a letter with different libraries.
        shutil.copy(self.folder / "format-2-windows.bst", self.folder / "記録 e\u0301😀.bst")
        self.assert_same_reports("記録 e\u0301😀.bst", "format-1.bst")
        self.assert_same("diff", "format-1.bst", "format-2.bst")

    def test_a_new_recording_of_windows(self):
        self.use_driver("gpu,slow-pageable")
        self.set_calibration()
        self.record(scenario("phases"))
        self.assert_same_reports("run.bst")
        self.assert_same("report", "run.bst", "--range", "step")
        self.assert_same("diff", "format-2.bst", "run.bst", "--format", "json")

    def test_other_tools_files(self):
        (self.folder / "tiles.gz").write_bytes(gzip.compress((FIXTURES / "imports/tiles-5.4.log").read_bytes()))
        self.assert_same_reports("imports/slow-stage.mon", "imports/slow-stage.xml")
        for file in "tiles.gz", *(f"imports/{name}" for name in ("fallback.log", "tiles-3.8.log", "tiles-4.2.log",
                                                                 "streams.csv", "window.json")):
            self.assert_same_reports(file, formats=("text", "html"))
