"""Tests scripts/check_layering.py on small source trees."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parent.parent / "scripts/check_layering.py"
HEAD = "// Its job.\n"
CLEAN_TREE = {
    "src/base/CMakeLists.txt": "add_folder()\n",
    "src/platform/CMakeLists.txt": "add_folder(DEPENDS base)\n",
    "src/platform/clock.hpp": HEAD,
    "src/platform/linux/clock.cpp": '#include "platform/clock.hpp"\n#include <unistd.h>\n',
    "src/platform/windows/clock.cpp": '#include "platform/windows/handle.hpp"\n#include <windows.h>\n',
    "src/model/CMakeLists.txt": "add_folder(DEPENDS platform\n           LIBRARIES fmt::fmt)\n",
    "src/model/run.hpp": HEAD + '#include "base/time.hpp"\n',
    "src/model/run.cpp": '#include "model/run.hpp"\n',
    "src/backends/opengl/CMakeLists.txt": "add_folder(DEPENDS model)\n",
    "src/backends/opengl/calls.hpp": HEAD + "void glFinish();\n",
}


def check(changes):
    """The script's exit status and lines for the clean tree with these files added or replaced."""
    with tempfile.TemporaryDirectory() as root:
        for name, text in (CLEAN_TREE | changes).items():
            path = Path(root, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        done = subprocess.run([sys.executable, SCRIPT, "--root", root, "src"], capture_output=True, text=True)
    return done.returncode, (done.stdout + done.stderr).splitlines()


class Layering(unittest.TestCase):
    def assert_problem(self, changes, pattern):
        status, lines = check(changes)
        self.assertEqual((status, len(lines)), (1, 1), lines)
        self.assertRegex(lines[0], pattern)

    def test_a_clean_tree_passes(self):
        self.assertEqual(check({}), (0, []))

    def test_the_core_names_no_api_and_no_system(self):
        names = ["is_gl", "GL_TRUE", "GLuint", "EGLDisplay", "glFinish", "kGlError", "GlTask", "cl_mem", "OpenCL",
                 "CUDA", "errno", "SIGKILL", "pid_t", '"/proc/self"', "#include <unistd.h>", "_WIN32", "DWORD",
                 "GetLastError"]
        status, lines = check({"src/model/names.hpp": HEAD + "\n".join(names)})
        self.assertEqual(status, 1)
        self.assertEqual([names[int(line.split(":")[1]) - 2] for line in lines], names)

    def test_words_that_only_start_like_an_api_pass(self):
        words = "GLIDE_MS CLOCK_RATE glide close kGlobal Clock single cycle signal"
        self.assertEqual(check({"src/model/words.hpp": HEAD + words}), (0, []))

    def test_an_include_must_be_declared(self):
        self.assert_problem({"src/base/time.hpp": HEAD + '#include "model/run.hpp"\n'},
                            "src/base/time.hpp:2: base does not declare that it depends on model")

    def test_a_folder_of_a_system_has_the_dependencies_of_its_parent(self):
        self.assertEqual(check({"src/model/windows/run.cpp": '#include "platform/windows/handle.hpp"\nDWORD x;\n'}),
                         (0, []))
        self.assert_problem({"src/platform/windows/clock.cpp": '#include "model/run.hpp"\n'},
                            "platform does not declare that it depends on model")

    def test_only_the_files_of_a_system_include_its_headers(self):
        for name in "src/backends/opengl/calls.cpp", "src/platform/linux/clock.cpp":
            self.assert_problem({name: '#include "platform/windows/handle.hpp"\n'},
                                "only that system's files may include platform/windows")

    def test_folders_do_not_depend_on_each_other(self):
        self.assert_problem({"src/base/CMakeLists.txt": "add_folder(DEPENDS model)\n"},
                            "these folders depend on each other: .*base")

    def test_the_core_depends_on_no_backend(self):
        self.assert_problem({"src/report/CMakeLists.txt": "add_folder(DEPENDS backends/opengl)\n"},
                            "report: a folder of the core depends on backends/opengl")

    def test_a_header_or_a_source_without_one_says_its_job(self):
        for name in "src/model/new.hpp", "src/model/new.cpp":
            self.assert_problem({name: "int x;\n"}, f"{name}:1: the file does not start with a comment")
