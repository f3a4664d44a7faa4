"""Each way of getting Backstall, used outside the checkout, by an ordinary user, from a folder with a space in it."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import BACKSTALL, BIN, TESTS, Case, built_with, environment_for_tests, ids, named

NOBODY = 65534
COMMANDS = ("run", "fix", "report", "diff", "compare", "doctor")
LIBRARY_PROGRAMS = ("backstall-diffuse", "backstall-isosurface") if built_with("BACKSTALL_LIBRARY") else ()


class Installations(Case):
    @classmethod
    def setUpClass(cls):
        packages = tempfile.TemporaryDirectory()
        cls.addClassCleanup(packages.cleanup)
        cls.packages = Path(packages.name)
        cls.packages.chmod(0o777)
        subprocess.run(["cpack", "-B", cls.packages], cwd=BIN.parent, env=environment_for_tests(cls.packages),
                       check=True, stdout=subprocess.DEVNULL)

    def setUp(self):
        super().setUp()
        self.folder.chmod(0o777)
        self.prefix = self.folder / "the prefix"
        for name in ("libtest-driver.so", "link-GL", "../examples/spin-wait-wasteful", "cuda-scenarios",
                     "test-cuda/libcuda.so.1"):
            shutil.copy(TESTS / name, self.folder)
        self.use_driver("gpu,spin")
        self.use_library(self.folder / "libtest-driver.so")
        self.environment |= {"HOME": str(self.folder), "LIBGL_ALWAYS_SOFTWARE": "1",
                             "POCL_CACHE_DIR": str(self.packages / "kernel-cache"),
                             "MESA_SHADER_CACHE_DIR": str(self.packages / "shader-cache")}
        self.user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}

    def check_recording_and_fixes(self, backstall):
        def record(*words):
            done = self.run_command([backstall, "run", "-o", self.recording, *words], **self.user)
            self.assertIn("Saved", done.stderr)
            return self.report()

        self.assertIn("spin-wait", ids(record("--", "./spin-wait-wasteful")))
        self.assertGreater(named(record("--fix", "--", "./spin-wait-wasteful")["fixes"], "waits")["acted"], 0)
        self.assertEqual(named(record("--", "./link-GL")["calls"], "glFinish")["count"], 1)
        self.run_command([backstall, "fix", "--", "./link-GL"], **self.user)
        self.run_command([backstall, "report", self.recording, "--format", "html", "-o", "page.html"], **self.user)
        self.assertIn("glFinish", (self.folder / "page.html").read_text())
        self.environment["LD_LIBRARY_PATH"] = str(self.folder)
        self.assertEqual(record("--", "./cuda-scenarios", "memory_loop", "each-round")["launch_count"], 40)

    def check_installation(self, prefix):
        self.check_recording_and_fixes(prefix / "bin/backstall")
        for program in LIBRARY_PROGRAMS:
            self.assertIn("--budget", self.run_command([prefix / "bin" / program, "--help"], **self.user).stdout)
        for name in ("man/man1/backstall.1", "bash-completion/completions/backstall", "doc/backstall/docs/fixes.md",
                     "zsh/site-functions/_backstall"):
            self.assertTrue((prefix / "share" / name).is_file(), name)

    def test_cmake_install(self):
        self.run_command(["cmake", "--install", BIN.parent, "--prefix", self.prefix])
        self.check_installation(self.prefix)

    def test_tarball_moved_and_reached_by_a_link(self):
        self.prefix.mkdir()
        self.run_command(["tar", "xf", *self.packages.glob("*.tar.gz"), "-C", self.prefix, "--strip-components=1"])
        self.check_installation(self.prefix)
        (self.folder / "link").symlink_to(self.prefix / "bin/backstall")
        self.run_command(["./link", "fix", "--", "true"], **self.user)

    def test_deb(self):
        [package] = self.packages.glob("*.deb")
        self.run_command(["dpkg-deb", "--extract", package, self.prefix])
        self.check_installation(self.prefix / "usr")
        depends = self.run_command(["dpkg-deb", "--field", package, "Depends"]).stdout
        for library in "libzstd", "libutf8proc", "zlib1g":
            self.assertIn(library, depends)
        self.assertIn("Inst backstall", self.run_command(["apt-get", "--simulate", "install", package]).stdout)

    def test_the_injected_libraries_do_not_load_the_unicode_library(self):
        """Loading it would slow the program's start, and add its tables to the program's memory map."""
        self.run_command(["cmake", "--install", BIN.parent, "--prefix", self.prefix])
        libraries = list(self.prefix.glob("**/backstall/*.so*"))
        self.assertNotEqual(libraries, [])
        for library in libraries:
            self.assertNotIn("libutf8proc", self.run_command(["readelf", "-d", library]).stdout, library)

    def test_build_folder(self):
        if self.run_command(["test", "-x", BACKSTALL], None, **self.user).returncode != 0:
            self.skipTest("the checkout is closed to other users")
        self.check_recording_and_fixes(BACKSTALL)


class Help(Case):
    """The manual page and the completions, against what the commands themselves say."""

    ROOT = Path(__file__).resolve().parent.parent
    BUILT = BIN.parent / "packaging"

    def options_of(self, command):
        text = self.run_command([BACKSTALL, command, "--help"]).stdout
        return set(re.findall(r"^ +(?:-\w,)?(--[a-z-]+)", text, re.MULTILINE))

    def bash_offers(self, *words):
        script = (f"source {shlex.quote(str(self.BUILT / 'backstall'))}; COMP_WORDS=(backstall {shlex.join(words)}); "
                  f"COMP_CWORD={len(words)}; _backstall; echo \"${{COMPREPLY[@]}}\"")
        return set(self.run_command(["bash", "-c", script]).stdout.split())

    def zsh_specifications(self, command):
        """What it would hand to zsh's own parser."""
        script = (f"_arguments() print -l -- $@; words=(backstall {command} -); CURRENT=3; "
                  f"source {shlex.quote(str(self.BUILT / '_backstall'))}")
        return self.run_command(["zsh", "-fc", script]).stdout

    def test_every_option_is_in_the_manual_page_and_both_completions(self):
        manual = (self.ROOT / "packaging/backstall.1").read_text().replace("\\-", "-")
        self.assertLessEqual(set(COMMANDS), self.bash_offers(""))
        for command in COMMANDS:
            options = self.options_of(command)
            self.assertIn("--help", options)
            self.assertEqual(self.bash_offers(command, "--") - {"--"}, options)
            self.assertEqual(set(re.findall(r"--[a-z-]+(?=[=[])", self.zsh_specifications(command))), options)
            self.assertEqual([option for option in options if option not in manual], [])

    def test_bash_completes_lists_and_the_program(self):
        self.assertEqual(self.bash_offers("fix", "--only", "waits,p"), {"waits,pool"})
        self.assertEqual(self.bash_offers("run", "--fix", "=", "sh"), {"sharing"})
        self.assertEqual(self.bash_offers("fix", "--only", "w"), {"waits"})
        self.assertEqual(self.bash_offers("report", "--fail-on", "til"), {"tile-overlap"})
        self.assertIn("printf", self.bash_offers("run", "--", "print"))


if __name__ == "__main__":
    unittest.main()
