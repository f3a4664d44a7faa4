#include "platform/host_memory.hpp"

#include <algorithm>
#include <cstdlib>

#include "platform/file.hpp"

namespace backstall::platform {

std::uint64_t available_memory_by(const std::string& figures, const std::string& cgroup_limit) {
  const auto bytes_after = [&](std::string_view label) -> std::uint64_t {
    const std::size_t start = figures.find(label);
    return start == std::string::npos ? 0 : std::strtoull(&figures[start + label.size()], nullptr, 10) * 1024;
  };
  const std::uint64_t in_container = std::strtoull(cgroup_limit.c_str(), nullptr, 10);
  const auto known = [](std::uint64_t bytes) { return bytes != 0 ? bytes : UINT64_MAX / 2; };
  return std::min(known(bytes_after("MemAvailable:")), known(in_container)) + bytes_after("SwapFree:");
}

std::uint64_t available_memory() {
  return available_memory_by(read_small_file("/proc/meminfo").value_or(""),
                             read_small_file("/sys/fs/cgroup/memory.max").value_or(""));
}

}  // namespace backstall::platform
