"""Checks Backstall's own declarations of CUDA against NVIDIA's headers. `make cuda-headers` installs those."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

TESTS = Path(__file__).resolve().parent
SOURCE = TESTS.parent / "src"
API = SOURCE / "backends/cuda/api"
# NVIDIA's header calls these fields reserved, except in the description of a copy between peers.
NVIDIAS_NAMES = {"CUDA_MEMCPY3D": "CUDA_MEMCPY3D_PEER"}

PRINTER = """
#include <cstddef>
#include <cstdio>
#include <type_traits>
template <class T> long size_of_parameter() { return std::is_pointer_v<T> ? -1 : long{sizeof(T)}; }
template <class... T> void print(const char* name, CUresult (*)(T...)) {
  std::printf("%s", name);
  (std::printf(" %ld", size_of_parameter<T>()), ...);
  std::puts("");
}
#define VALUE(...) std::printf("%s %lld\\n", #__VA_ARGS__, (long long)(__VA_ARGS__));
#define PARAMETERS(name) print(#name, decltype(&name){});
"""


def own_structures(header):
    """The name of each structure, with the names of the fields that lie directly in it."""
    for name, body in re.findall(r"^struct (\w+) \{\n(.*?)^\};", header, re.MULTILINE | re.DOTALL):
        lines = re.findall(r"^  \w.*;$", body, re.MULTILINE)
        yield NVIDIAS_NAMES.get(name, name), re.findall(r"(\w+)[,;]", re.sub(r"<.*>|//.*", "", "\n".join(lines)))


def questions(known_words):
    header = (API / "cuda.hpp").read_text()
    errors = re.findall(r"(?m)^CUDA_ERROR\((\w+)", (API / "errors.def").read_text())
    constants = {*re.findall(r"\bCU_[A-Z0-9_]+", header), *("CUDA_ERROR_" + name for name in errors)}
    yield from (f"VALUE({name})" for name in sorted(constants & known_words))
    for name, fields in own_structures(header):
        if name in known_words:
            yield f"VALUE(sizeof({name}))"
            yield from (f"VALUE(offsetof({name}, {field}))" for field in fields)
    functions = re.findall(r"(?m)^(?:FUNCTION|CALLED)\((\w+)", (API / "functions.def").read_text())
    yield from (f"PARAMETERS({name})" for name in functions if name in known_words)


def answers(include, options, lines):
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "print")
        subprocess.run(["c++", "-std=c++20", "-w", *options, "-o", program, "-xc++", "-"], check=True, text=True,
                       input=f'#include "{include}"\n{PRINTER}int main() {{\n' + "\n".join(lines) + "\n}")
        return subprocess.check_output([program], text=True).splitlines()


class Headers(unittest.TestCase):
    def test_constants_layouts_and_parameters_are_nvidias(self):
        headers = sorted(Path(os.environ["BACKSTALL_CUDA_HEADERS"]).glob("*/targets/*/include/cuda.h"))
        self.assertGreaterEqual(len(headers), 2)
        # With this macro the header declares each function under its exported name.
        options = ["-D__CUDA_API_VERSION_INTERNAL"]
        for header in headers:
            with self.subTest(header):
                text = subprocess.check_output(["c++", "-E", "-dD", *options, header], text=True)
                code = re.sub(r"(?m)^#(?!define CU_).*", "", text)
                lines = list(questions(set(re.findall(r"\w+", code))))
                self.assertGreater(len(lines), 400)
                self.assertCountEqual(answers(TESTS / "cuda/prototypes.hpp", [f"-I{SOURCE}"], lines),
                                      answers(header, options, lines))
