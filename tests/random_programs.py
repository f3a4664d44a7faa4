"""Runs seeded random OpenCL programs plain, recorded and with each fix forced on, and compares what they print.

It also checks that the figures of their reports add up.
"""

import argparse
import functools
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from invariants import broken_invariants
from support import ALL_FIXES, BACKSTALL, own_home, scenario

BATCH = 25


class Programs(NamedTuple):
    """One API's random programs. The command takes the first seed and a count."""
    command: list
    fixes: str
    more_launchers: dict = {}


OPENCL = Programs(scenario("random_programs"), ALL_FIXES)


def launchers(recording, programs):
    return {"recorded": [BACKSTALL, "run", "-o", recording, "--"],
            **{fix: [BACKSTALL, "fix", "--only", fix, "--"] for fix in programs.fixes.split(",")},
            "recorded with all fixes": [BACKSTALL, "run", "-o", recording, f"--fix={programs.fixes}", "--"],
            **programs.more_launchers}


def differences(first, count, environment=None, run=None, programs=OPENCL):
    """If given, `run(command, timeout=SECONDS)` runs each command, and returns a CompletedProcess."""
    run = run or functools.partial(subprocess.run, env=environment, text=True, capture_output=True)
    # The time limit only catches hangs. It leaves a slow machine enough time to compile every kernel.
    timeout = 60 + 20 * count

    def lines_under(launcher):
        done = run(launcher + programs.command + [str(first), str(count)], timeout=timeout)
        return done.stdout.splitlines() + [f"status {done.returncode}"]

    plain = lines_under([])
    if plain[-1] != "status 0" or len(plain) <= count:
        return [f"plain: ended with {plain[-2:]}"]
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder, "run.bst")
        outcomes, broken = {}, []
        for name, launcher in launchers(str(recording), programs).items():
            outcomes[name] = lines_under(launcher)
            if recording.exists():
                report = run([BACKSTALL, "report", recording, "--format", "json"], timeout=timeout).stdout
                broken += [f"{name}: it is not so that {rule}" for rule in broken_invariants(json.loads(report))]
                recording.unlink()
    # A program whose results vary without Backstall says nothing about Backstall. Some do so on Mesa's Clover.
    if any(lines != plain for lines in outcomes.values()) and lines_under([]) != plain:
        return ["plain: two runs differ"]
    return broken + [f"{name}: {[line for line in lines if line not in plain][:10]}"
                     for name, lines in outcomes.items() if lines != plain]


def main(programs=OPENCL, description=__doc__):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--first", type=int, default=1000, help="the first seed")
    parser.add_argument("--count", type=int, default=500)
    arguments = parser.parse_args()
    end = arguments.first + arguments.count
    found = [each for first in range(arguments.first, end, BATCH)
             for each in differences(first, min(BATCH, end - first), programs=programs)]
    ways = 1 + len(launchers("", programs))
    print(*found, f"{arguments.count} programs, each run {ways} ways: {len(found)} differences", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    with own_home():
        sys.exit(main())
