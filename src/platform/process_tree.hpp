// Looking at this user's other processes from outside. Any of them may end at any moment.

#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "platform/process.hpp"

namespace backstall::platform {

// The program that a process is running.
struct ProcessImage {
  std::string name;
  // Changes when the process replaces its program. 0 until a program is loaded, and once it has ended.
  std::uint64_t instance = 0;
  bool only_forked = false;  // It is a copy of its parent, and has loaded no program of its own.
  bool ended = false;
  bool stopped = false;  // Suspended, other than by a debugger.
  // Tells the process from a later one with the same number. 0 where numbers are not reused soon.
  std::uint64_t birth = 0;
};

// Nothing if there is no such process.
std::optional<ProcessImage> image_of(ProcessId process);
// The ProcessImage::name of a process that runs this file. The system may shorten the file's name.
std::string process_name_for(const std::filesystem::path& file);

std::vector<ProcessId> children_of(ProcessId process);
// A path by which the process's executable can be read.
std::filesystem::path executable_of(ProcessId process);
// The environment that the process started with, as entries that each end in a NUL. Nothing if that is
// hidden, or if the program has overwritten it.
std::optional<std::string> environment_of(ProcessId process);

// The paths of the files that the process has mapped, its libraries among them, each once.
std::vector<std::string> files_mapped_by(ProcessId process);
// These two are false where that cannot be found out.
bool runs_as_other_user(ProcessId process);
// Whether a path that exists here leads nowhere in the process, as in a sandbox.
bool is_hidden_from(ProcessId process, const std::string& path);
// All processes, wherever they are in the tree, that started with this entry in their environment.
std::vector<ProcessId> processes_with_environment(const std::string& entry);

// Changes whenever any process or thread starts. 0 where the system does not tell.
ProcessId newest_process();

}  // namespace backstall::platform
