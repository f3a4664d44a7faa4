#!/usr/bin/env python3
"""Checks the rules of docs/architecture.md that a compiler does not.

The core names no API and no system, a folder includes only what its CMakeLists.txt declares, no two folders depend
on each other, and every source file says its job at its top.
"""

import argparse
import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

CORE = ("base", "text", "platform", "settings", "calibration", "plan", "trace", "model", "findings", "report", "page",
        "runtime", "policies")
# Format 1 stored OpenCL's and Linux's own values, so the code that upgrades it has to name them.
NOT_CORE = ("trace/format1",)
SYSTEM_FOLDERS = ("linux", "windows")
# These folders are built on Linux alone.
LINUX_ONLY = ("backends/cuda/shim", "backends/opencl/shim", "backends/opengl/shim", "backends/opengl/glx")

# An abbreviation counts only as a whole word of a name: GL_TRUE, glFinish and kGlError do, GLIDE_MS and glide do not.
API_NAMES = re.compile(
    r"(?i:open_?[cg]l|cuda|vulkan)|(?<![A-Za-z])(?:(?:E?GL|GLX|GLES|WGL|CL)(?![A-Z](?![a-z]))|"
    r"(?:e?gl|glx|gles|wgl|cl)(?![a-z]))|(?<![A-Z])(?:Gl|Glx|Cl|Egl|Wgl)(?![a-z])")
SYSTEM_NAMES = re.compile(
    r"(?i:linux|posix|win32|errno|strerror|pthread)|\b(?:Windows|ELF|glibc|SIG[A-Z]{3,}|LD_[A-Z_]+|[pu]id_t|ssize_t|"
    r"sigset_t|mode_t|STD(?:IN|OUT|ERR)_FILENO|E(?:TIME|OVERFLOW|NOSPC|NOENT|NOMEM|FBIG|MFILE|NOTRECOVERABLE))\b|"
    r"\b(?:_WIN64|DWORD|HANDLE|HMODULE|[GS]etLastError)\b|"
    r"/proc/|<(?:sys/\w+|unistd|fcntl|dlfcn|elf|link|signal|sched|windows)\.h>|<csignal>")
SOURCE_SUFFIXES = (".cpp", ".hpp", ".def", ".js", ".ts")


class Tree:
    """The folders of a source tree. A folder's name is its include path, such as model or library/plan."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.dependencies: dict[str, set[str]] = {}
        for lists in [*root.glob("src/**/CMakeLists.txt"), *root.glob("library/**/CMakeLists.txt")]:
            if call := re.search(r"^add_folder\((.*?)\)", lists.read_text(), re.MULTILINE | re.DOTALL):
                declared = re.search(r"DEPENDS(.*?)(?:LIBRARIES|EXCEPT|SOURCES|$)", call[1], re.DOTALL)
                self.dependencies[self.name_of(lists.parent)] = set(declared[1].split() if declared else ())

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix().removeprefix("src/")

    def reachable_from(self, folder: str) -> set[str]:
        found: set[str] = set()
        waiting = [folder]
        while waiting:
            if (next_folder := waiting.pop()) not in found:
                found.add(next_folder)
                waiting.extend(self.dependencies.get(next_folder, ()))
        return found

    def target_folder(self, folder: str) -> str:
        """A system's folder is part of its parent's target, unless it has a target of its own."""
        parent, _, last_name = folder.rpartition("/")
        return parent if last_name in SYSTEM_FOLDERS and folder not in self.dependencies else folder


def is_within(name: str, folders: tuple[str, ...]) -> bool:
    return any(name == folder or name.startswith(folder + "/") for folder in folders)


def systems_of(name: str) -> set[str]:
    return {"linux"} if is_within(name, LINUX_ONLY) else set(name.split("/")).intersection(SYSTEM_FOLDERS)


def is_core(name: str) -> bool:
    return is_within(name, CORE) and not is_within(name, NOT_CORE) and not systems_of(name)


def dependency_problems(tree: Tree) -> Iterator[str]:
    for folder, dependencies in tree.dependencies.items():
        for other in sorted(dependencies):
            if is_within(folder, CORE) and not is_within(other, CORE):
                yield f"{folder}: a folder of the core depends on {other}"
    try:
        graphlib.TopologicalSorter(tree.dependencies).prepare()
    except graphlib.CycleError as error:
        yield "these folders depend on each other: " + " <- ".join(error.args[1])


def file_problems(tree: Tree, path: Path) -> Iterator[str]:
    name = tree.name_of(path)
    shown = path.relative_to(tree.root)
    text = path.read_text()
    has_header = path.suffix == ".cpp" and any(
        (folder / path.name).with_suffix(".hpp").exists() for folder in (path.parent, path.parent.parent))
    if not has_header and not text.startswith(("//", "/*", ";")):
        yield f"{shown}:1: the file does not start with a comment that says its job"

    folder = tree.target_folder(tree.name_of(path.parent))
    allowed = tree.reachable_from(folder)
    for number, line in enumerate(text.splitlines(), start=1):
        if is_core(name) and (found := API_NAMES.search(line) or SYSTEM_NAMES.search(line)):
            yield f"{shown}:{number}: the core names an API or a system: {found[0]}"
        included = re.match(r'#include "(.+)/[^/]+"', line)
        if included and not systems_of(included[1]) <= systems_of(name):
            yield f"{shown}:{number}: only that system's files may include {included[1]}"
        elif included and folder in tree.dependencies and included[1] != "backstall":
            if tree.target_folder(included[1]) not in allowed:
                yield f"{shown}:{number}: {folder} does not declare that it depends on {included[1]}"


def problems_in(root: Path, folders: list[str]) -> list[str]:
    tree = Tree(root)
    files = {path for folder in folders for path in (root / folder).rglob("*")}
    paths = sorted(path for path in files if path.suffix in SOURCE_SUFFIXES)
    return [*dependency_problems(tree), *(problem for path in paths for problem in file_problems(tree, path))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", default=["src", "library"], help="whose files to check")
    parser.add_argument("--root", type=Path, default=Path(__file__).resolve().parent.parent)
    arguments = parser.parse_args()
    for folder in arguments.folders:
        if not (arguments.root / folder).is_dir():
            parser.error(f"there is no folder {folder}")
    problems = problems_in(arguments.root, arguments.folders)
    for problem in problems:
        print(problem)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
