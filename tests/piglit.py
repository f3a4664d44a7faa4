"""Runs piglit's tests and mesa-utils' programs plain, recorded and fixed, and compares their verdicts."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from support import ALL_FIXES, BACKSTALL, ids, own_home

# The tests of compute shaders and buffer objects, and of the fences and queries that Backstall itself uses.
GL_PROGRAMS = ("arb_compute_shader-*", "arb_shader_storage_buffer_object-*", "arb_buffer_storage-*",
               "arb_clear_buffer_object-*", "arb_copy_buffer-*", "arb_map_buffer_range-*", "arb_vertex_buffer_object-*",
               "vbo-*", "pbo-*", "arb_sync-*", "arb_timer_query-*", "ext_timer_query-*", "arb_query_buffer_object-c*",
               "arb_occlusion_query2-api", "occlusion_query_lifetime")
GL_SCRIPTS = "tests/spec/arb_compute_shader/execution/*.shader_test*"


def verdict(command):
    """The test's own result, with those of its subtests."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=400)
    except subprocess.TimeoutExpired:
        return "timeout", ()
    result = re.findall(r'PIGLIT: \{"result": "(\w+)"', done.stdout)
    without_result = "crash" if done.returncode < 0 else f"status {done.returncode}"
    return result[-1] if result else without_result, tuple(re.findall(r'PIGLIT: \{"subtest".*', done.stdout))


def compare(title, tests, launchers):
    verdicts = {way: [verdict([*launcher, *test]) for test in tests] for way, launcher in launchers.items()}
    print(title)
    for way, results in verdicts.items():
        counts = Counter(each[0] for each in results)
        print(f"  {way}: " + ", ".join(f"{count} {name}" for name, count in sorted(counts.items())))
    changed = [(test, results) for test, *results in zip(tests, *verdicts.values()) if len(set(results)) > 1]
    for test, results in changed:
        print(f"  {' '.join(test)}: " + ", ".join(each[0] for each in results))
    print(f"  {len(tests)} tests, {len(changed)} with different verdicts", flush=True)
    return len(tests) > 0 and not changed


def compare_mesa_utils(launchers, recording):
    def output(command):
        return subprocess.run(command, capture_output=True, text=True, timeout=60).stdout

    # Free memory changes from run to run.
    infos = {re.sub(r"\d+ MB", "", output([*launcher, "glxinfo", "-l"])) for launcher in launchers.values()}
    print("glxinfo:", "the same output" if len(infos) == 1 else f"{len(infos)} different outputs")
    frames = {}
    for program in "glxgears", "es2gears_x11":
        # These programs never end by themselves, and a slow machine may need longer for its first frames.
        for seconds in "2", "20":
            output([BACKSTALL, "run", "-o", recording, "--fix=waits", "--", "timeout", seconds, program])
            report = json.loads(output([BACKSTALL, "report", recording, "--format", "json"]))
            frames[program] = (report["frames"] or {"count": 0})["count"]
            if frames[program] > 0:
                break
        print(f"{program}: {frames[program]} frames in {seconds} s; findings: {ids(report)}")
    return len(infos) == 1 and "OpenGL renderer" in infos.pop() and min(frames.values()) > 0


def gl_tests(folder):
    programs = [[str(path)] for pattern in GL_PROGRAMS for path in sorted(folder.glob(f"bin/{pattern}"))]
    scripts = [[str(folder / "bin/shader_runner"), str(path)] for path in sorted(folder.glob(GL_SCRIPTS))]
    return [[*test, "-auto", "-fbo"] for test in programs + scripts]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=next(Path("/usr/lib").glob("*/piglit"), None),
                        help="where piglit's bin and tests are")
    parser.add_argument("--only", nargs="+", choices=["opencl", "opengl"], default=["opencl", "opengl"])
    arguments = parser.parse_args()
    folder = arguments.folder or sys.exit("piglit was not found")
    os.environ |= {"PIGLIT_SOURCE_DIR": str(folder), "PIGLIT_PLATFORM": "glx"}
    same = []
    with tempfile.TemporaryDirectory() as scratch:
        recording = f"{scratch}/run.bst"
        launchers = {"plain": [], "recorded": [BACKSTALL, "run", "-o", recording, "--"],
                     "fixed": [BACKSTALL, "fix", "--only", ALL_FIXES, "--"]}
        if "opencl" in arguments.only:
            tests = sorted([*folder.glob("bin/cl-api-*"), *folder.glob("bin/cl-custom-*")])
            same.append(compare("OpenCL", [[str(test)] for test in tests], launchers))
        if "opengl" in arguments.only:
            same += [compare_mesa_utils(launchers, recording), compare("OpenGL", gl_tests(folder), launchers)]
    return 0 if all(same) else 1


if __name__ == "__main__":
    with own_home():
        sys.exit(main())
