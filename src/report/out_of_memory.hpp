// Tells the user what to do when an analysis runs out of memory.

#pragma once

#include <functional>
#include <string>
#include <vector>

namespace backstall::report {

// About how much memory a report needs, for each byte of the unpacked recording.
inline constexpr double kMemoryPerByte = 1.5;
inline constexpr double kMemoryPerByteWithTimeline = 2.5;

// Runs `analyse`, which loads and summarises `files`: recordings, spool folders or other tools' files. If
// memory runs out, throws std::runtime_error with one line that names the files, their unpacked size and what
// to do. The runs must be local to `analyse`, as their memory is needed to measure the files.
void explain_out_of_memory(const std::vector<std::string>& files, const std::function<void()>& analyse,
                           double memory_per_byte = kMemoryPerByte);

}  // namespace backstall::report
