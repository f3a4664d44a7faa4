// Parsers for what Linux tells in /proc and /sys, kept apart so that they can be tested and fuzzed.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "platform/process_tree.hpp"

namespace backstall::platform {

// Parses /proc/PID/stat.
std::optional<ProcessImage> parse_process_status(std::string_view text);
// Parses /proc/loadavg, which ends with the most recent process number.
ProcessId parse_newest_process(std::string_view text);

// Computes available_memory() from the texts of /proc/meminfo and of the cgroup's memory.max.
std::uint64_t available_memory_by(const std::string& meminfo, const std::string& cgroup_limit);

// The tightest CPU quota, in cores, from a cgroup up to the root, under either version of cgroups; INT_MAX if
// there is none. `membership` is the text of /proc/self/cgroup.
int cores_in_cgroup(const std::string& mount, const std::string& membership);

}  // namespace backstall::platform
