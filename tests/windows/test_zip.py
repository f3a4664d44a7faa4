"""Tests the zip that `make windows` gives, as a user unpacks it."""

import re
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from windows.support import BACKSTALL, BIN, Case

PROGRAM, INJECTED = "bin/backstall.exe", "lib/backstall/backstall-inject.dll"
# The injected library is loaded before all others, so it may need only those that load no more.
LOWEST_DLLS = {"kernel32.dll", "ntdll.dll", "msvcrt.dll", "advapi32.dll", "api-ms-win-core-synch-l1-2-0.dll"}
OTHER_DLLS_OF_WINDOWS = {"dbghelp.dll", "gdi32.dll", "opengl32.dll", "shell32.dll", "user32.dll", "winmm.dll"}


def dump(option, path):
    return subprocess.run(["x86_64-w64-mingw32-objdump", option, path], check=True, capture_output=True,
                          text=True, errors="replace").stdout


def imported_dlls(path):
    return set(re.findall(r"dll name: (\S+)", dump("--private-headers", path).lower()))


class Zip(Case):
    @classmethod
    def setUpClass(cls):
        packages = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, packages)
        subprocess.run(["cpack", "-B", packages], cwd=BIN.parent, check=True, stdout=subprocess.DEVNULL)
        [cls.archive] = packages.glob("*.zip")

    def setUp(self):
        super().setUp()
        with zipfile.ZipFile(self.archive) as archive:
            archive.extractall(self.folder / "Мои программы 画像")
        [self.unpacked] = (self.folder / "Мои программы 画像").iterdir()

    def test_it_records_a_program_from_any_folder(self):
        backstall = self.unpacked / PROGRAM
        self.run_command([backstall, "run", "-o", "запись 1.bst", "--", BIN / "backstall-demo.exe"])
        report = self.run_command([backstall, "report", "запись 1.bst", "--format", "json"]).stdout
        self.assertIn("clEnqueueNDRangeKernel", report)

    def test_it_imports_only_what_windows_has(self):
        for name, allowed in (INJECTED, LOWEST_DLLS), (PROGRAM, LOWEST_DLLS | OTHER_DLLS_OF_WINDOWS):
            imported = imported_dlls(self.unpacked / name)
            self.assertIn("kernel32.dll", imported)
            self.assertEqual(imported - allowed, set(), name)

    def test_it_has_two_stripped_binaries_the_manual_and_the_licences(self):
        files = {path.relative_to(self.unpacked).as_posix() for path in self.unpacked.rglob("*") if path.is_file()}
        self.assertEqual({name for name in files if name.startswith(("bin/", "lib/"))}, {PROGRAM, INJECTED})
        self.assertLessEqual({"LICENSE", "README.md", "docs/windows.md", "third-party-licences/libzstd.txt"}, files)
        for name in PROGRAM, INJECTED:
            self.assertIn("no symbols", dump("--syms", self.unpacked / name))

    def test_the_manifest_asks_for_no_administrator(self):
        """Windows refuses to start a program whose manifest is not well-formed; Wine does not."""
        text = re.search(rb"<assembly .*</assembly>", (self.unpacked / PROGRAM).read_bytes(), re.DOTALL)[0]
        manifest = ElementTree.fromstring(text)
        self.assertEqual(manifest.find(".//{*}requestedExecutionLevel").get("level"), "asInvoker")
        self.assertEqual(manifest.findtext(".//{*}longPathAware"), "true")


class CommandLine(Case):
    def test_arguments_arrive_in_any_script_and_unexpanded(self):
        (self.folder / "a.bst").touch()
        for name in "отчёт 画像 😀.bst", "*.bst", "/c":
            self.assertIn(name, self.run_command([BACKSTALL, "report", name], 1).stderr)

    def test_the_parts_that_only_linux_has_say_so(self):
        for words in ["fix", "--with", "sharing"], ["run", "--fix=sharing"], ["run", "--channels"]:
            self.assertIn("works only on Linux", self.run_command([BACKSTALL, *words, "--", "cmd"], 2).stderr)
