#!/usr/bin/env python3
"""Runs clang-tidy on the units of the Linux build, and on the files that only the Windows build has.

A unit is what the compiler gets, mostly a folder's files. Both build folders must be configured.
"""

import argparse
import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass
class Unit:
    file: Path
    sources: list[Path]
    command: list[str]


def units_of(build: Path) -> list[Unit]:
    """One that is built several ways counts once."""
    units: dict[tuple[Path, ...], Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        names = re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE) if "Unity" in file.parts else [file]
        sources = [Path(name).resolve() for name in names]
        units[tuple(sources)] = Unit(file, sources, shlex.split(entry["command"]))
    return list(units.values())


@functools.cache
def flags_to_stand_in_for(compiler: str) -> list[str]:
    """Clang does not find MinGW's C++ headers by itself, and older versions ignore the attribute gcc_struct."""
    def answer(question: str) -> str:
        return subprocess.run([compiler, question], check=True, capture_output=True, text=True).stdout.strip()

    target, headers = answer("-dumpmachine"), answer("-print-file-name=include/c++")
    # Clang's cpuid.h, which OpenCL's headers reach, clashes with MinGW's intrinsics, so its guard is defined.
    return [f"--target={target}", "-isystem", headers, "-isystem", f"{headers}/{target}", "-mno-ms-bitfields",
            "-D__CPUID_H"]


def windows_jobs(build: Path, linted: set[Path], scratch: Path) -> Iterator[tuple[list[Path], list[str]]]:
    """The sources and the arguments of each run. A run gets a unit of its own, without the files that are linted."""
    for number, unit in enumerate(units_of(build)):
        sources = [source for source in unit.sources if source not in linted and build not in source.parents]
        linted.update(sources)
        if sources:
            file = scratch / f"{number}.cpp"
            file.write_text("".join(f'#include "{source}"\n' for source in sources))
            compiler, *flags = unit.command[:unit.command.index("-o")]
            yield sources, [str(file), "--", *flags_to_stand_in_for(compiler), *flags]


def passes(arguments: list[str]) -> bool:
    tidy = shutil.which("clang-tidy-22") or "clang-tidy"
    done = subprocess.run([tidy, f"--config-file={ROOT / '.clang-tidy'}", "--quiet", *arguments],
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    print(re.sub(r"(?m)^\d+ warnings? generated\.\n", "", done.stdout), end="", flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the units with a file whose path has this")
    pattern = parser.parse_args().pattern
    linux = units_of(ROOT / "build")
    jobs = [(unit.sources, ["-p", str(ROOT / "build"), str(unit.file)]) for unit in linux]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        linted = {source for unit in linux for source in unit.sources}
        jobs += windows_jobs(ROOT / "build-windows", linted, Path(scratch))
        # The largest go first, to keep all cores busy.
        jobs.sort(key=lambda job: sum(source.stat().st_size for source in job[0]), reverse=True)
        chosen = [arguments for sources, arguments in jobs if any(pattern in str(source) for source in sources)]
        return 0 if all(list(pool.map(passes, chosen))) else 1


if __name__ == "__main__":
    sys.exit(main())
