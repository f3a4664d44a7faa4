#include "platform/process_tree.hpp"

#include <sstream>
#include <system_error>

#include "platform/file.hpp"
#include "platform/linux/system_files.hpp"

namespace backstall::platform {
namespace {

std::string folder_of(ProcessId process) { return "/proc/" + std::to_string(process); }

}  // namespace

std::optional<ProcessImage> image_of(ProcessId process) {
  return parse_process_status(read_small_file(folder_of(process) + "/stat").value_or(""));
}

std::string process_name_for(const std::filesystem::path& file) {
  constexpr std::size_t kMaxNameBytes = 15;
  return file.filename().string().substr(0, kMaxNameBytes);
}

std::vector<ProcessId> children_of(ProcessId process) {
  std::vector<ProcessId> children;
  std::error_code gone;
  for (std::filesystem::directory_iterator thread(folder_of(process) + "/task", gone), end; thread != end;
       thread.increment(gone)) {
    std::istringstream list(read_small_file(thread->path() / "children").value_or(""));
    for (ProcessId child = 0; list >> child;) children.push_back(child);
  }
  return children;
}

std::filesystem::path executable_of(ProcessId process) { return folder_of(process) + "/exe"; }

std::optional<std::string> environment_of(ProcessId process) {
  std::optional<std::string> entries = read_small_file(folder_of(process) + "/environ");
  if (!entries || entries->size() >= kSmallFileBytes) return std::nullopt;
  // Some programs overwrite their environment with the title that `ps` shows.
  std::istringstream list(*entries);
  for (std::string entry; std::getline(list, entry, '\0');) {
    if (entry.find('=') == std::string::npos) return std::nullopt;
  }
  return entries;
}

ProcessId newest_process() { return parse_newest_process(read_small_file("/proc/loadavg").value_or("")); }

}  // namespace backstall::platform
