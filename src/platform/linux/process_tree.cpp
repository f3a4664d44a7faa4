#include "platform/process_tree.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <set>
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

std::vector<std::string> files_mapped_by(ProcessId process) {
  std::set<std::string> paths;
  std::istringstream lines(read_small_file(folder_of(process) + "/maps").value_or(""));
  for (std::string line; std::getline(lines, line);) {
    if (const std::size_t path = line.find('/'); path != std::string::npos) paths.insert(line.substr(path));
  }
  return {paths.begin(), paths.end()};
}

bool runs_as_other_user(ProcessId process) {
  const std::string status = read_small_file(folder_of(process) + "/status").value_or("");
  std::istringstream users(status.substr(std::min(status.find("\nUid:"), status.size())));
  std::string label;
  uid_t real = 0;
  uid_t effective = 0;
  return users >> label >> real >> effective && effective != geteuid();
}

bool is_hidden_from(ProcessId process, const std::string& path) {
  // The root of a process that has ended leads nowhere either, so that is tried last.
  const std::string root = folder_of(process) + "/root";
  return access(path.c_str(), F_OK) == 0 && access((root + path).c_str(), F_OK) != 0 && errno == ENOENT &&
         access(root.c_str(), F_OK) == 0;
}

std::vector<ProcessId> processes_with_environment(const std::string& entry) {
  std::vector<ProcessId> found;
  std::error_code gone;
  for (std::filesystem::directory_iterator each("/proc", gone), end; each != end; each.increment(gone)) {
    const auto process = static_cast<ProcessId>(std::strtoul(each->path().filename().c_str(), nullptr, 10));
    if (process != 0 &&
        ('\0' + environment_of(process).value_or("")).find('\0' + entry + '\0') != std::string::npos)
      found.push_back(process);
  }
  return found;
}

ProcessId newest_process() { return parse_newest_process(read_small_file("/proc/loadavg").value_or("")); }

}  // namespace backstall::platform
