#pragma once

#include <cstdint>
#include <string>

namespace backstall::platform {

// How much more this process could fill without being killed for it, as far as the system tells.
// Allocating more succeeds, as a rule, so that is no test.
std::uint64_t available_memory();
// The same, from the texts of /proc/meminfo and memory.max.
std::uint64_t available_memory_by(const std::string& figures, const std::string& cgroup_limit);

}  // namespace backstall::platform
