// Tests that the paths of a recording from Windows are understood on any system.

#include "model/stack_frames.hpp"

#include <gtest/gtest.h>

#include "base/file_name.hpp"

namespace backstall::model {
namespace {

using FrameOrigin = NamedFrame::Origin;

// The frames of one stack through these modules, innermost first.
std::vector<NamedFrame> frames_through(std::vector<Module> modules) {
  model::Run run;
  run.manifest.system.library_prefixes = {"kernel32.dll"};
  run.manifest.system.installed_folders = {R"(C:\Program Files\)"};
  run.modules = std::move(modules);
  std::vector<Frame>& stack = run.stacks.emplace_back();
  for (Index module = 0; module < run.modules.size(); ++module) stack.push_back({module, 16});
  return named_frames_of(run, static_cast<Index>(run.stacks.size() - 1));
}

std::vector<FrameOrigin> origins_of(const std::vector<NamedFrame>& frames) {
  std::vector<FrameOrigin> origins(frames.size());
  std::ranges::transform(frames, origins.begin(), &NamedFrame::origin);
  return origins;
}

TEST(RecordedPaths, AreSplitByTheirOwnForm) {
  EXPECT_EQ(file_name_of(R"(C:\a b/c\App.exe)"), "App.exe");
  EXPECT_EQ(file_name_of(R"(\\host\share\app.exe)"), "app.exe");
  EXPECT_EQ(file_name_of(R"(/home/a\b)"), R"(a\b)");
  EXPECT_EQ(program_name_of(R"(bin\App.EXE)"), "App");
  EXPECT_EQ(comparable_path(R"(\\?\C:\Dir\X)"), comparable_path("c:/dir/x"));
  EXPECT_EQ(comparable_path("/Dir/X"), "/Dir/X");
}

TEST(RecordedPaths, ModulesOfWindowsAreComparedInAnyCase) {
  const std::vector<NamedFrame> frames = frames_through({{R"(c:\PROGRAM FILES\Vendor\blas.dll)"},
                                                         {R"(D:\work\Solver.DLL)"},
                                                         {R"(D:\work\librarian.exe)"},
                                                         {R"(C:\Windows\System32\KERNEL32.DLL)"}});
  EXPECT_EQ(origins_of(frames),
            (std::vector{FrameOrigin::kLibrary, FrameOrigin::kOwnLibrary, FrameOrigin::kOwnProgram}));
  EXPECT_EQ(frames.at(1).text, "Solver.DLL+0x10");
}

TEST(RecordedPaths, PythonsFoldersOnWindowsAreNotTheUsers) {
  EXPECT_EQ(origins_of(frames_through({{R"(D:\py\DLLs\_ctypes.pyd)"},
                                       {R"(D:\py\Lib\site-packages\pyopencl\array.py)", "", "get"},
                                       {R"(D:\work\lib\step.py)", "", "step"},
                                       {R"(D:\py\Lib\threading.py)", "", "run"},
                                       {R"(D:\py\Lib\site-packages\tool\cli.py)", "", "main"},
                                       {R"(D:\py\Scripts\tool.exe\__main__.py)", "", "<module>"}})),
            (std::vector{FrameOrigin::kLibrary, FrameOrigin::kPackage, FrameOrigin::kOwnLine,
                         FrameOrigin::kLibrary, FrameOrigin::kPackageOfProgram, FrameOrigin::kLibrary}));
}

}  // namespace
}  // namespace backstall::model
