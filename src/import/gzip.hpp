// Unpacks gzipped files.

#pragma once

#include <string_view>

#include "platform/temporary_file.hpp"

namespace backstall::imports {

inline bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

// The result is a file because a recording need not fit in memory. Throws std::runtime_error with the cause.
platform::TemporaryFile gunzip(std::string_view bytes);

}  // namespace backstall::imports
