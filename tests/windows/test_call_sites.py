"""Call sites come from DWARF or a PDB, and else are a module and an offset. A script's come from Python's frames."""

import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

import test_call_sites as linux
from windows.support import BIN, Case, windows_path

SOURCE = Path(__file__).resolve().parent / "call_sites/sites.cpp"
INSTALLER = SOURCE.parents[3] / "scripts/install-conda-environment"
FUNCTIONS = {1: "exported", 2: "hidden", 3: "image::Filter::apply", 4: "inner", 5: "image::with_lambda"}
ADDRESS = r"sites\.exe\+0x[0-9a-f]+"


def site(function, marker):
    text = SOURCE.read_text()
    return f"{function} (sites.cpp:{text[:text.index(marker)].count(chr(10)) + 1})"


class CompiledCase(Case):
    def setUp(self):
        super().setUp()
        self.program = self.folder / "мои 程序/sites.exe"
        self.program.parent.mkdir()

    def sites(self):
        self.whole = self.record([self.program])
        return {row["bytes"]: row["where"] for row in self.whole["transfers"]}

    def assert_has_lines(self):
        self.assertEqual(self.sites(), {size: site(name, f"READ({size})") for size, name in FUNCTIONS.items()})
        [allocation] = self.whole["peak_allocations"]
        self.assertEqual([allocation["where"], *allocation["callers"]],
                         [site("allocate", "// allocates"), site("set_up", "// calls allocate"),
                          site("main", "// calls set_up")])

    def assert_has_only_offsets(self):
        sites = self.sites()
        self.assertEqual(sites.keys(), FUNCTIONS.keys())
        for where in sites.values():
            self.assertRegex(where, f"^{ADDRESS}$")


class Dwarf(CompiledCase):
    def compile(self, *options, output=None):
        self.run_on_linux(["x86_64-w64-mingw32-g++-posix", "-O2", "-static", *options, SOURCE,
                           BIN.parent / "third_party/libOpenCL_imported.a", "-o", output or self.program])

    def test_versions_4_and_5(self):
        for option in ("-gdwarf-4", "-gdwarf-5"):
            with self.subTest(option):
                self.compile(option)
                self.assert_has_lines()

    def test_symbols_alone_name_only_their_own_functions(self):
        self.compile()
        self.run_on_linux(["x86_64-w64-mingw32-strip", "--wildcard", "--strip-symbol=*hidden*", self.program])
        sites = self.sites()
        self.assertRegex(sites[2], f"^{ADDRESS}$")
        self.assertRegex(sites[3], rf"^image::Filter::apply \({ADDRESS}\)$")

    def test_an_export_names_nothing(self):
        self.compile("-s")
        self.assert_has_only_offsets()

    def test_a_program_that_is_rebuilt_meanwhile_is_not_read(self):
        self.compile("-g")
        self.compile("-g", "-O1", output=self.folder / "rebuilt.exe")
        (self.folder / "run.bat").write_text("@sites.exe\n@move /y ..\\rebuilt.exe sites.exe >nul\n")
        self.run_command(self.recorder() + ["cmd.exe", "/c", "..\\run.bat"], cwd=self.program.parent)
        self.assertFalse((self.folder / "rebuilt.exe").exists())
        self.assertEqual({re.sub(ADDRESS, "", row["where"]) for row in self.report()["transfers"]}, {""})


class Pdb(CompiledCase):
    def compile(self, *options):
        imports = "\n".join(set(re.findall(r"\bcl[A-Z]\w+", SOURCE.read_text())))
        (self.folder / "OpenCL.def").write_text(f"LIBRARY OpenCL.dll\nEXPORTS\n{imports}\n")
        self.run_on_linux(["lld-link", "/machine:x64", "/def:OpenCL.def", "/out:OpenCL.lib"])
        self.run_on_linux(["clang++", "--target=x86_64-pc-windows-msvc", "-O2", "-g", "-gcodeview", *options,
                           "-c", SOURCE, "-o", "sites.obj"])
        self.run_on_linux(["lld-link", "/debug", "/entry:main", "/subsystem:console", "/nodefaultlib", "sites.obj",
                           "OpenCL.lib", "/pdbaltpath:sites.pdb", f"/out:{self.program}"])
        return self.program.with_suffix(".pdb")

    def test_beside_the_program_or_in_the_debug_folder(self):
        pdb = self.compile()
        self.assert_has_lines()
        (self.folder / "symbols").mkdir()
        shutil.move(pdb, self.folder / "symbols")
        self.assert_has_only_offsets()
        self.environment["BACKSTALL_DEBUG_DIR"] = windows_path(self.folder / "symbols")
        self.assert_has_lines()

    def test_another_builds_is_not_read(self):
        other = self.compile("-O1").read_bytes()
        self.compile().write_bytes(other)
        self.assert_has_only_offsets()


@unittest.skipUnless(shutil.which("micromamba"), "Python for Windows comes from conda-forge, which needs micromamba")
class Python(Case, linux.PythonCase):
    """BACKSTALL_WINDOWS_PYTHONS may list other packages to try, such as "python=3.10 python-freethreading=3.14"."""

    def run_command(self, command, status=0, **options):
        # Under Wine, Python does not start if its output is a file that Linux has opened.
        return super().run_command(command, status, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)

    def test_every_kind_of_frame(self):
        self.environment["PYTHONPATH"] = windows_path(self.packages)
        for package in os.environ.get("BACKSTALL_WINDOWS_PYTHONS", "python=3.12").split():
            with self.subTest(package):
                folder = BIN.parent / "pythons" / package
                subprocess.run([INSTALLER, folder, package, "--platform=win-64"], check=True)
                self.assert_frames_are_the_interpreters_own(folder / "python.exe")
