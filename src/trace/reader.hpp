// Opens recordings. Failures throw std::runtime_error with the cause.

#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "trace/recording.hpp"

namespace backstall::trace {

// Opens a file or a folder. If a launcher died before it could write `path`, this opens the folder that the
// launcher left. The error names the path.
std::unique_ptr<Recording> open_recording(const std::string& path);

// The file or the folder that `open_recording` would open.
std::string find_recording(const std::string& path);

// `bytes` is the content of a file, and must outlive the result.
std::unique_ptr<Recording> open_recording_in_memory(std::string_view bytes);

// Opens just that file, whatever lies beside it.
std::unique_ptr<Recording> open_packed_file(const std::string& path);

}  // namespace backstall::trace
