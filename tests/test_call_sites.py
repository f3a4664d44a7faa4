"""Findings lead to the user's own line, in Python and in compiled code, and the headline names their program."""

import json
import shutil
from pathlib import Path

from support import Case, said, scenario, shell

SCRIPTS = Path(__file__).resolve().parent / "python_scripts"
SYSTEM_PYTHON = "/usr/bin/python3"


class PythonCase(Case):
    def setUp(self):
        super().setUp()
        self.packages = self.folder / "site-packages"
        self.packages.mkdir()
        shutil.copy(SCRIPTS / "tiny_cl.py", self.packages)
        shutil.copy(SCRIPTS / "sharpen.py", self.folder)
        self.environment |= {"PYTHONPATH": str(self.packages), "PYTHONDONTWRITEBYTECODE": "1"}

    def assert_frames_are_the_interpreters_own(self, python):
        report = self.record([python, "sharpen.py", "daemon"])
        expected = {int(size): frames[0] for size, frames in json.loads(self.last.stdout).items()}
        by_site = {}
        for size, site in expected.items():
            by_site[site] = by_site.get(site, 0) + size
        self.assertGreater(len(by_site), 10)
        self.assertEqual({row["where"]: row["bytes"] for row in report["transfers"]}, by_site)
        self.assertEqual(report["program"], "sharpen.py")


class PythonFrames(PythonCase):
    def test_every_kind_of_frame(self):
        self.assert_frames_are_the_interpreters_own(SYSTEM_PYTHON)

    def test_an_allocation_has_its_callers(self):
        (self.folder / "script.py").write_text("def start():\n    import tiny_cl\n\n\nstart()\n")
        [allocation] = self.record([SYSTEM_PYTHON, "script.py"])["peak_allocations"]
        self.assertEqual((allocation["where"], allocation["callers"]),
                         ("start (script.py:2)", ["<module> (script.py:5)"]))

    def test_an_installed_program_leads_with_its_own_package(self):
        (self.packages / "editor").mkdir()
        (self.packages / "editor/__main__.py").write_text("import tiny_cl\ntiny_cl.read(8)\n")
        report = self.record([SYSTEM_PYTHON, "-m", "editor"])
        self.assertEqual((report["program"], report["transfers"][0]["where"]), ("editor", "<module> (__main__.py:2)"))

    def test_the_headline_skips_wrappers_and_options(self):
        (self.folder / "my script.py").write_text("import tiny_cl\n")
        self.record(["timeout", "80", *shell('"$1" -u -X utf8 "./my script.py"; true', SYSTEM_PYTHON)])
        self.assertRegex(self.last.stderr, r"^Backstall: my script\.py on ")


class CompiledFrames(Case):
    def test_a_lambda_is_named_by_the_function_around_it(self):
        report = self.record(["timeout", "80", *scenario("reads_in_a_lambda")])
        line = said(self.last.stdout)["line"]
        self.assertRegex(report["transfers"][0]["where"],
                         rf"^(scenario::)?reads_in_a_lambda \(phase_scenarios\.cpp:{line}\)$")
        self.assertEqual(report["program"], "scenarios")
