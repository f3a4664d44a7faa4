"""The installed library, as its users meet it: moved elsewhere, and found by CMake and by pkg-config."""

import re
from pathlib import Path

import support

MANUAL = Path(__file__).resolve().parent.parent / "docs/library.md"

# It links no OpenCL, and gets as far as asking for OpenGL's functions.
WITHOUT_DRIVERS = """
#include <backstall/opengl_scratch.hpp>
#include <cstdio>
int main() try {
  backstall::OpenGlScratch scratch([](const char*) { return nullptr; });
} catch (const backstall::Error& error) {
  std::puts(error.what());
}
"""


@support.needs("BACKSTALL_LIBRARY")
class Package(support.Case):
    def setUp(self):
        super().setUp()
        for component in "library", "programs":
            self.run_command(["cmake", "--install", support.BIN.parent, "--prefix", "first", "--component", component])
        self.prefix = (self.folder / "first").rename(self.folder / "moved")
        self.library = next(self.prefix.rglob("libbackstall.so"))

    def test_the_manuals_example_builds_with_cmake_and_runs(self):
        blocks = re.findall(r"```(\w+)\n(.*?)```", MANUAL.read_text(), re.DOTALL)
        (self.folder / "CMakeLists.txt").write_text("cmake_minimum_required(VERSION 3.25)\nproject(blur CXX)\n"
                                                    + next(text for language, text in blocks if language == "cmake"))
        (self.folder / "blur.cpp").write_text(next(text for _, text in blocks if "int main" in text))
        self.run_command(["cmake", "-GNinja", "-B", "build", f"-DCMAKE_PREFIX_PATH={self.prefix}"])
        self.run_command(["cmake", "--build", "build"])
        self.assertEqual(self.run_command(["build/blur"]).stdout, "1 2 3 2 1\n")

    def test_pkg_config_finds_it_and_no_driver_is_needed(self):
        self.environment["PKG_CONFIG_PATH"] = str(self.library.parent.relative_to(self.folder) / "pkgconfig")
        flags = self.run_command(["pkg-config", "--cflags", "--libs", "backstall"]).stdout.split()
        (self.folder / "main.cpp").write_text(WITHOUT_DRIVERS)
        self.run_command(["c++", "-std=c++20", "main.cpp", *flags, f"-Wl,-rpath,{self.library.parent}"])
        self.assertIn("OpenGL has no gl", self.run_command(["./a.out"]).stdout)

    def test_it_needs_only_the_runtime_and_exports_only_its_interface(self):
        needed = re.findall(r"NEEDED.*\[(.*?)\.so", self.run_command(["readelf", "-d", self.library]).stdout)
        self.assertLessEqual({name for name in needed if not name.startswith("ld-")},
                             {"libstdc++", "libgcc_s", "libm", "libc"})
        symbols = self.run_command(["nm", "-DC", "--defined-only", "--format=just-symbols", self.library]).stdout
        names = {re.sub(r"^(typeinfo|vtable).* for |[(@[].*", "", line) for line in symbols.splitlines()}
        self.assertEqual({"::".join(name.split("::")[:2]) for name in names} - {"BACKSTALL_0"},
                         {f"backstall::{name}" for name in ("BudgetTooSmall", "Error", "OpenClScratch", "OpenGlScratch",
                                                            "Pipeline", "Scratch", "kernel_prelude")})
        self.assertNotIn("Scratch::Pool::", symbols)
        for program in "backstall-diffuse", "backstall-isosurface":
            self.assertIn("--budget SIZE", self.run_command([self.prefix / "bin" / program, "--help"]).stdout)
