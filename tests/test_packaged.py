"""Programs as they are packaged: bundles, sandboxes and daemons, and the recipes in docs/packaged.md."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from support import BACKSTALL, BIN, TESTS, named, scenario, shell, wait_until
from test_opengl import GlCase

RECIPES = (Path(__file__).resolve().parent.parent / "docs/packaged.md").read_text()
GL_PROGRAM = str(TESTS / "link-GL")
PYTHON = "/usr/bin/python3"
# The launcher looks at processes from outside, so these wait until it has had many chances to.
LINGER = "import time; time.sleep(1)"


def can_sandbox():
    return subprocess.run(["bwrap", "--ro-bind", "/", "/", "true"], capture_output=True).returncode == 0


def recipe(containing):
    return next(block for block in re.findall(r"```\w+\n(.*?)```", RECIPES, re.DOTALL) if containing in block)


class Bundles(GlCase):
    def setUp(self):
        super().setUp()
        self.bundle = self.folder / "AppDir"
        self.bundle.mkdir()
        listing = subprocess.run(["ldd", GL_PROGRAM], capture_output=True, text=True, check=True).stdout
        for path in re.findall(r"=> (\S+/libE?GL\S+)", listing):
            shutil.copy(path, self.bundle)

    def app_run(self, script, first_line="#!/bin/sh"):
        path = self.bundle / "AppRun"
        path.write_text(f'{first_line}\nHERE=$(dirname "$0")\n{script}\n')
        path.chmod(0o755)
        return str(path)

    def test_a_launcher_that_puts_its_libraries_first(self):
        self.environment["BACKSTALL_LOG"] = str(self.folder / "log")
        for first_line, script in (("#!/bin/sh", 'export LD_LIBRARY_PATH="$HERE:$LD_LIBRARY_PATH"; exec "$@"'),
                                   ("#!/usr/bin/env bash", 'LD_LIBRARY_PATH="$HERE" "$@"; true'),
                                   ("#!/bin/sh", 'timeout 80 env LD_LIBRARY_PATH="$HERE" "$@"')):
            with self.subTest(script):
                report = self.record([self.app_run(script, first_line), GL_PROGRAM])
                self.assertEqual(self.last.stdout, "error 0\n")
                self.assertEqual(named(report["calls"], "glFinish")["count"], 1)
                self.assertIn(f"in front of {self.bundle}/libGL.so.1", (self.folder / "log").read_text())
                (self.folder / "log").unlink()

    def test_the_hook_stays_out_of_the_environment(self):
        script = ('echo "${LD_PRELOAD-unset}"; printenv LD_PRELOAD; printenv LD_LIBRARY_PATH | grep -c /exec; '
                  'exec no-such-program')
        for preload in (None, "libm.so.6"):
            with self.subTest(preload):
                self.environment |= {"LD_PRELOAD": preload} if preload else {}
                plain = self.run_command([self.app_run(script)], 127)
                fixed = self.run_command([BACKSTALL, "fix", "--", self.app_run(script)], 127)
                self.assertEqual((fixed.stdout, fixed.stderr), (plain.stdout, plain.stderr))

    def test_a_bundled_library_with_other_functions_keeps_its_place_and_is_named(self):
        shutil.copy(TESTS / "libtest-driver.so", self.bundle / "libGL.so.1")
        source = f"import ctypes; print(hasattr(ctypes.CDLL('libGL.so.1'), 'clGetExtensionFunctionAddress')); {LINGER}"
        report = self.record([self.app_run('LD_LIBRARY_PATH="$HERE:$LD_LIBRARY_PATH" exec "$@"'), PYTHON, "-c", source])
        self.assertEqual(self.last.stdout, "True\n")
        self.assertIn(f"bundled OpenGL library, {self.bundle}/libGL.so.1", report["notes"][0])

    def test_libraries_in_a_programs_rpath(self):
        program = shutil.copy(TESTS / "link-GL-by-rpath", self.bundle)
        self.environment["BACKSTALL_LOG"] = str(self.folder / "log")
        self.assertEqual(named(self.record([program])["calls"], "glFinish")["count"], 1)
        self.assertIn(f"in front of {self.bundle}/libGL.so.1", (self.folder / "log").read_text())


class EmptyRecordings(GlCase):
    def cause(self, command):
        report = self.record(command)
        self.assertEqual(report["call_count"], 0)
        return " ".join(report["warnings"] + report["notes"])

    def test_a_daemon(self):
        cause = self.cause(shell("setsid sleep 80 < /dev/null > /dev/null 2>&1 & sleep 0.2; echo $!"))
        os.kill(int(self.last.stdout), signal.SIGKILL)
        self.assertIn(f"(process {int(self.last.stdout)}), outlived the program", cause)

    def test_another_api(self):
        cause = self.cause([PYTHON, "-c", f"import ctypes; ctypes.CDLL('libvulkan.so.1'); {LINGER}"])
        self.assertIn("another API, Vulkan", cause)
        self.assertNotIn("turned off", cause)

    def test_a_library_that_is_only_loaded(self):
        self.assertIn("loaded OpenCL, but did not use it",
                      self.cause([PYTHON, "-c", f"import ctypes; ctypes.CDLL('libOpenCL.so.1'); {LINGER}"]))

    @unittest.skipUnless(os.geteuid() == 0, "only root can become another user")
    def test_a_dropped_user(self):
        source = "import ctypes, os; cl = ctypes.CDLL('libOpenCL.so.1'); os.setuid(65534); cl.clFinish(None)"
        self.assertIn("change to another user", self.cause([PYTHON, "-c", source]))
        self.assertIn("ran as another user", self.cause(["setpriv", "--reuid", "65534", "sleep", "1"]))

    @unittest.skipUnless(can_sandbox(), "this system allows no sandbox")
    def test_a_sandbox(self):
        command = ["bwrap", "--ro-bind", "/", "/", "--tmpfs", str(BIN.parent), "sleep", "1"]
        self.assertIn("sandbox that hides Backstall's libraries", self.cause(command))


class Recipes(GlCase):
    def setUp(self):
        super().setUp()
        self.log = self.folder / "fix.log"
        self.environment |= {"BACKSTALL_LOG": str(self.log), "PATH": f"{BIN}:{self.environment['PATH']}"}
        self.program = shlex.join(scenario("launches", 3, 0)).replace("'", '"')

    def assert_was_fixed(self):
        wait_until(lambda: self.log.exists() and "OpenCL: in front of" in self.log.read_text())
        self.assertIn("not recording, with the fixes waits", self.log.read_text())

    def test_a_desktop_launcher(self):
        original = self.folder / "installed.desktop"
        original.write_text(f"[Desktop Entry]\nType=Application\nName=Editor\nExec={self.program} %U\n"
                            "DBusActivatable=true\n")
        script = re.sub(r"/usr/share/applications/\S+", shlex.quote(str(original)), recipe(".desktop"))
        self.run_command(shell(script))
        [launcher] = Path(self.environment["HOME"], ".local/share/applications").iterdir()
        self.run_command(["gio", "launch", str(launcher)])
        self.assert_was_fixed()

    def test_a_systemd_unit(self):
        (self.folder / "render.service").write_text(f"[Service]\nExecStart={self.program}\n")
        (self.folder / "render.service.d").mkdir()
        drop_in = recipe("ExecStart").replace("/usr/local/bin/backstall", f'"{BACKSTALL}"')
        drop_in = re.sub(r"/opt/render/server.*", self.program, drop_in)
        (self.folder / "render.service.d/override.conf").write_text(drop_in)
        # A test cannot start a service, so systemd checks the unit, and its command runs in a bare environment.
        self.run_command(["systemd-analyze", "verify", "--man=no", "./render.service"])
        kept = [f"{name}={self.environment[name]}"
                for name in ("BACKSTALL_LOG", "OCL_ICD_VENDORS", "POCL_CACHE_DIR", "PATH")]
        self.run_command(["env", "-i", *kept, *shlex.split(re.findall(r"ExecStart=(.+)", drop_in)[-1])])
        self.assert_was_fixed()

    @unittest.skipUnless(can_sandbox(), "this system allows no sandbox")
    def test_a_sandbox(self):
        (self.folder / "app").mkdir()
        shutil.copy(GL_PROGRAM, self.folder / "app/program")
        self.run_command(shell(recipe("bwrap")))
        self.recording = self.folder / "out/app.bst"
        self.assertEqual(named(self.report()["calls"], "glFinish")["count"], 1)
        self.assertIn("OpenGL: in front of", self.run_command(shell(
            recipe("bwrap").replace("backstall run -o out/app.bst", 'BACKSTALL_LOG="$PWD/out/log" backstall fix')
            + "cat out/log")).stdout)
