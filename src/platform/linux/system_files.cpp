#include "platform/linux/system_files.hpp"

#include <algorithm>
#include <charconv>
#include <climits>
#include <cstdlib>

#include "platform/file.hpp"

namespace backstall::platform {
namespace {

int cores_in_quota(const std::string& quota, const std::string& period) {
  const long allowed = std::strtol(quota.c_str(), nullptr, 10);
  const long length = std::strtol(period.c_str(), nullptr, 10);
  return allowed > 0 && length > 0 ? static_cast<int>(std::clamp<long>(allowed / length, 1, INT_MAX))
                                   : INT_MAX;
}

// Parses the word at `position`, counted from 0, in words that single spaces separate. 0 if it is no number.
std::uint64_t number_in_word(std::string_view words, int position) {
  for (; position > 0 && !words.empty(); --position)
    words.remove_prefix(std::min(words.find(' '), words.size() - 1) + 1);
  std::uint64_t number = 0;
  std::from_chars(words.data(), words.data() + words.size(), number);
  return number;
}

}  // namespace

std::optional<ProcessImage> parse_process_status(std::string_view text) {
  constexpr int kFlags = 6;
  constexpr int kCodeStart = 23;
  constexpr int kStackStart = 25;
  constexpr std::uint64_t kForkedWithoutExec = 0x40;
  const std::size_t name_start = text.find('(');
  const std::size_t name_end = text.rfind(") ");
  if (name_end == std::string_view::npos || name_start > name_end) return std::nullopt;
  const std::string_view rest = text.substr(name_end + 2);
  // An exec sets the start of the code last. The start of the stack is random, so it tells two programs
  // apart.
  const bool is_loaded = number_in_word(rest, kCodeStart) > 1;
  return ProcessImage{std::string(text.substr(name_start + 1, name_end - name_start - 1)),
                      is_loaded ? number_in_word(rest, kStackStart) : 0,
                      (number_in_word(rest, kFlags) & kForkedWithoutExec) != 0, rest.starts_with('Z'),
                      rest.starts_with('T')};
}

ProcessId parse_newest_process(std::string_view text) {
  return static_cast<ProcessId>(number_in_word(text, 4));
}

std::uint64_t available_memory_by(const std::string& meminfo, const std::string& cgroup_limit) {
  const auto bytes_after = [&](std::string_view label) -> std::uint64_t {
    const std::size_t start = meminfo.find(label);
    return start == std::string::npos ? 0 : std::strtoull(&meminfo[start + label.size()], nullptr, 10) * 1024;
  };
  const std::uint64_t in_container = std::strtoull(cgroup_limit.c_str(), nullptr, 10);
  const auto known = [](std::uint64_t bytes) { return bytes != 0 ? bytes : UINT64_MAX / 2; };
  return std::min(known(bytes_after("MemAvailable:")), known(in_container)) + bytes_after("SwapFree:");
}

int cores_in_cgroup(const std::string& mount, const std::string& membership) {
  int cores = cores_in_quota(read_small_file(mount + "/cpu/cpu.cfs_quota_us").value_or(""),
                             read_small_file(mount + "/cpu/cpu.cfs_period_us").value_or(""));
  const std::string groups = "\n" + membership;
  const std::size_t line = groups.find("\n0::");
  if (line == std::string::npos) return cores;
  std::string group = groups.substr(line + 4, groups.find('\n', line + 1) - line - 4);
  while (true) {
    const std::string limit = read_small_file(mount + group + "/cpu.max").value_or("");
    cores = std::min(cores, cores_in_quota(limit, limit.substr(limit.find(' ') + 1)));
    const std::size_t slash = group.rfind('/');
    if (slash == std::string::npos) return cores;
    group.resize(slash);
  }
}

}  // namespace backstall::platform
