#include "platform/system_description.hpp"

#include "platform/environment.hpp"

namespace backstall::platform {

SystemDescription describe_system() {
  // Windows counts page faults only for a whole process, and does not tell a sleep from a preemption.
  SystemDescription system{
      .name = "Windows",
      .measures = SystemDescription::kThreadCpu | SystemDescription::kPeakHostMemory,
      .library_prefixes = {"ntdll.dll", "kernel32.dll", "kernelbase.dll", "msvcrt.dll", "ucrtbase",
                           "vcruntime", "msvcp1", "libstdc++", "libc++", "libgcc_s", "libwinpthread"}};
  for (const char* variable : {"SystemRoot", "ProgramFiles", "ProgramFiles(x86)"}) {
    if (const std::string folder = environment_variable(variable); !folder.empty())
      system.installed_folders.push_back(folder + "\\");
  }
  return system;
}

}  // namespace backstall::platform
