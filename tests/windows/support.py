"""Runs the Windows build under Wine as a user would, on Wine's own opencl.dll or on the test driver.

From tests/, `python3 -m windows.run [NAMES]` sets Wine up and runs the tests. With WINEPREFIX and DISPLAY naming a
prefix that run.py has prepared and a running display, `python3 -m unittest windows.test_x` works too.

Case has all that tests/support.py's has: run_command, start, record, report, finding, same_with, use_driver,
set_calibration and so on. A command is a list of words, such as `[BACKSTALL, "doctor"]` or `program("thing", 3)`:

- If the first word ends in .exe or .bat, Wine runs it. Otherwise it is a Linux command.
- A Path, or a word that starts with the scratch folder `self.folder` or a build folder, becomes a Windows path.
- A program of the Linux build stands for its Windows twin, so `class X(test_fixes.Pool, Case)` runs Linux's tests here.
  `@only` chooses among them. `run_on_linux` runs a command as it is.
- Wine cuts an exit status to 8 bits. Output is decoded as UTF-8, with "\\n" for "\\r\\n".

Programs get `self.cache` as LOCALAPPDATA and `self.temp` as TEMP. A module that needs the machine to itself, because
it judges how much of a core a thread uses, has the line `RUN_SERIAL = True`.
"""

import atexit
import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import schemas
import support as linux
from support import ALL_FIXES, ids, named, said, wait_until  # noqa: F401

BIN = Path(os.environ.get("BACKSTALL_WINDOWS_BIN", Path(__file__).resolve().parents[2] / "build-windows/bin"))
BACKSTALL = str(BIN / "backstall.exe")
TESTS = BIN / "tests"
TEST_DRIVER = TESTS / "driver/OpenCL.dll"
# Without its override, Wine ignores an OpenCL.dll beside a program. The others keep it from offering downloads,
# adding menu entries, and starting a debugger at a crash.
WINE_VARIABLES = {"WINEDEBUG": "-all", "LC_ALL": "C.UTF-8",
                  "WINEDLLOVERRIDES": "mscoree=;mshtml=;winemenubuilder.exe=;winedbg.exe=;opencl=n,b"}

# linux/keep_signals.cpp says why Wine needs the library. LD_PRELOAD cannot name a path that has a space.
WINE = ["env", f"LD_LIBRARY_PATH={TESTS}", "LD_PRELOAD=libkeep-signals.so", "POCL_SIGFPE_HANDLER=0", "wine"]


def windows_path(path):
    """The name that a Windows program has for an absolute Linux path."""
    return "Z:" + str(path).replace("/", "\\")


def program(name, *words):
    """A command that runs a program made by add_test_program."""
    return [str(TESTS / f"{name}.exe"), *(word if isinstance(word, Path) else str(word) for word in words)]


def scenario(*words):
    return program("scenarios", *words)


def example(name):
    return [str(BIN / "examples" / f"{name}.exe")]


def only(*names):
    """Decorates a class that inherits tests, and keeps of them only those named."""
    def decorate(case):
        inherited = {name for name in dir(case) if name.startswith("test_") and name not in vars(case)}
        assert inherited >= set(names), set(names) - inherited
        for name in inherited - set(names):
            setattr(case, name, None)
        return case
    return decorate


@functools.cache
def bin_with_driver():
    """A copy of the build's programs, made of hard links, with the test driver beside each program."""
    root = Path(tempfile.mkdtemp(prefix="with-driver-", dir=BIN.parent))
    atexit.register(shutil.rmtree, root)
    for name in ("bin", "lib"):
        if (BIN.parent / name).exists():
            shutil.copytree(BIN.parent / name, root / name, copy_function=os.link,
                            ignore=shutil.ignore_patterns("*-cache"))
    for folder in {path.parent for path in root.glob("bin/**/*.exe")}:
        if not (folder / TEST_DRIVER.name).exists():
            os.link(TEST_DRIVER, folder / TEST_DRIVER.name)
    return root / "bin"


class Case(linux.Case):
    device_keys = {}

    def setUp(self):
        super().setUp()
        if not {"WINEPREFIX", "DISPLAY"} <= os.environ.keys():
            self.fail("Wine is not set up: run `python3 -m windows.run` in tests/")
        self.bin = BIN
        self.cache = Path(self.environment["XDG_CACHE_HOME"])
        self.temp = Path(self.environment["HOME"], "Temp")
        self.temp.mkdir()
        self.environment |= WINE_VARIABLES | {
            "DISPLAY": os.environ["DISPLAY"], "LOCALAPPDATA": windows_path(self.cache),
            # Wine takes TEMP and TMP from these.
            "WINETEMP": windows_path(self.temp), "WINETMP": windows_path(self.temp),
            "TEST_DRIVER_LOG": windows_path(self.folder / "driver.json"),
            "POCL_CACHE_DIR": str(TESTS / "kernel-cache"), "MESA_SHADER_CACHE_DIR": str(TESTS / "shader-cache")}

    def use_driver(self, behaviours=""):
        """Gives every program of the build the test driver. For one elsewhere, copy TEST_DRIVER beside it."""
        self.bin = bin_with_driver()
        self.environment["TEST_DRIVER"] = behaviours
        if "gpu" in behaviours.split(","):
            self.environment["EXAMPLE_STEPS_PER_MS"] = "1000000"

    def start_display(self):
        """Wine always has a display."""

    def windows_word(self, word):
        text = str(word)
        if text.startswith(f"{linux.BIN}/"):
            text = f"{BIN / Path(text).relative_to(linux.BIN)}.exe"
        if text.startswith(f"{BIN}/"):
            return windows_path(self.bin / Path(text).relative_to(BIN))
        is_path = isinstance(word, Path) and word.is_absolute()
        return windows_path(text) if is_path or text.startswith(str(self.folder)) else text

    def under_wine(self, command):
        words = [self.windows_word(word) for word in command]
        return [*WINE, *words] if words[0].endswith((".exe", ".bat")) else command

    def start(self, command, **options):
        return super().start(self.under_wine(command), **{"stdin": subprocess.DEVNULL, "encoding": "utf-8"} | options)

    def run_on_linux(self, command, status=0, **options):
        return super().run_command(command, status, **options)

    def run_once(self, command, options):
        # Wine's own processes inherit the output and outlive the program, so a pipe might not end.
        with (tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace") as out,
              tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace") as err):
            usual = {"env": self.environment, "cwd": self.folder, "stdout": out, "stderr": err, "timeout": 90}
            no_input = {} if "input" in options else {"stdin": subprocess.DEVNULL}
            done = subprocess.run(self.under_wine(command), encoding="utf-8", **usual | no_input | options)
            out.seek(0)
            err.seek(0)
            done.stdout, done.stderr = done.stdout or out.read(), done.stderr or err.read()
        return done

    def run_command(self, command, status=0, **options):
        done = self.run_once(command, options)
        # Very rarely Wine loses its connection to the wineserver before it has started the program.
        if done.returncode == 1 and not done.stdout and done.stderr.startswith("wine client error:0: recvmsg"):
            done = self.run_once(command, options)
        if status is not None:
            self.assertEqual(done.returncode, status, done.stderr)
        return done

    def recorder(self, *options):
        return [BACKSTALL, *super().recorder(*options)[1:]]

    def report(self):
        return schemas.validate(super().report())
