"""Python's frames on the interpreters that scripts/install-pythons gets from conda-forge, and the real NVTX."""

import os
from pathlib import Path

from support import named
from test_call_sites import PythonCase

FOLDER = Path(os.environ["BACKSTALL_PYTHONS"])
NVTX_SCRIPT = """
import nvtx, tiny_cl

@nvtx.annotate("decorated", domain="mine")
def work():
    tiny_cl.read(100)

with nvtx.annotate("outer"):
    work()
    work()
started = nvtx.start_range("started")
tiny_cl.read(7)
nvtx.end_range(started)
"""


def python(version):
    return str(FOLDER / version / "bin/python")


class Pythons(PythonCase):
    def test_known_versions(self):
        for version in ("3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t"):
            with self.subTest(version):
                self.assert_frames_are_the_interpreters_own(python(version))

    def test_an_unknown_version_gets_native_frames(self):
        report = self.record([python("3.9"), "sharpen.py"])
        self.assertNotEqual(report["transfers"], [])
        for row in report["transfers"]:
            self.assertRegex(row["where"], r"\+0x[0-9a-f]+|\.[cS]:\d+")

    def test_ranges_of_the_nvtx_package(self):
        ranges = self.record([python("3.11"), "-c", NVTX_SCRIPT])["ranges"]
        figures = {name: (named(ranges, name)["count"], named(ranges, name)["transfer_bytes"])
                   for name in ("outer", "decorated", "started")}
        self.assertEqual(figures, {"outer": (1, 200), "decorated": (2, 200), "started": (1, 7)})
