"""Runs the tests of the Windows build under Wine. From tests/: python3 -m windows.run [NAME...]

A name is a module of this folder, or a class or a test in one, such as test_fixes.Pool. Without names, all run.
The Wine prefix is kept in the build folder. The display and the wineserver last for one run.
"""

import argparse
import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from windows.support import BIN, WINE_VARIABLES

FOLDER = Path(__file__).resolve().parent
MODULE_TIME_LIMIT_S = 900


def quietly(*command, check=True):
    """Wine's services inherit the output of the first program, and would keep a pipe open."""
    subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                   check=check, timeout=300)


def prepare_prefix():
    quietly("wine", "wineboot")
    # A new prefix claims to be Windows 7.
    quietly("wine", "reg", "add", r"HKCU\Software\Wine", "/v", "Version", "/d", "win10", "/f")
    # The registry's values would override those that each test sets. One that is gone already is no error.
    for key, name in (("Volatile Environment", "LOCALAPPDATA"), ("Environment", "TEMP"), ("Environment", "TMP")):
        quietly("wine", "reg", "delete", rf"HKCU\{key}", "/v", name, "/f", check=False)
    for name in ("TEMP", "TMP"):
        quietly("wine", "reg", "delete", r"HKLM\System\CurrentControlSet\Control\Session Manager\Environment",
                "/v", name, "/f", check=False)


@contextlib.contextmanager
def wine_session():
    """Starts a display and a wineserver, names them in this process's environment, and ends them afterwards."""
    prefix = BIN.parent / "wine-prefix"
    prefix.mkdir(exist_ok=True)
    with contextlib.ExitStack() as cleanup:
        home = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="backstall-home-"))
        display = subprocess.Popen(["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "800x600x24"],
                                   stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        cleanup.callback(display.communicate)
        cleanup.callback(display.terminate)
        os.environ.update(WINE_VARIABLES, WINEPREFIX=str(prefix), HOME=home,
                          DISPLAY=":" + display.stdout.readline().strip())
        # These concern only the wineserver of this prefix, which an interrupted run may have left.
        quietly("wineserver", "--kill", check=False)
        quietly("wineserver", "--wait")
        cleanup.callback(quietly, "wineserver", "--wait")
        cleanup.callback(quietly, "wineserver", "--kill", check=False)
        quietly("wineserver", "--persistent")
        prepare_prefix()
        yield


def runs_alone(name):
    return re.search(r"(?m)^RUN_SERIAL = True", (FOLDER / f"{name.split('.')[0]}.py").read_text()) is not None


def passes(name):
    start = time.monotonic()
    with tempfile.TemporaryFile("a+", errors="replace") as output:
        try:
            passed = subprocess.run([sys.executable, "-m", "unittest", f"windows.{name}"], cwd=FOLDER.parent,
                                    stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                                    timeout=MODULE_TIME_LIMIT_S).returncode == 0
        except subprocess.TimeoutExpired:
            passed = False
        output.seek(0)
        details = "" if passed else "\n" + output.read()
    print(f"{name:<32} {'passed' if passed else 'FAILED'} {time.monotonic() - start:6.1f} s{details}", flush=True)
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=sorted(path.stem for path in FOLDER.glob("test_*.py")))
    names = [name.removeprefix("windows.") for name in parser.parse_args().names]
    alone = [name for name in names if runs_alone(name)]
    paired = [name for name in names if name not in alone]
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    with wine_session(), ThreadPoolExecutor(2) as pool:
        results = [*pool.map(passes, paired), *map(passes, alone)]
    failed = [name for name, passed in zip(paired + alone, results) if not passed]
    if failed:
        sys.exit("failed: " + " ".join(failed))


if __name__ == "__main__":
    main()
