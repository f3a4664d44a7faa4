// Tells what a file that cannot be imported is, and what to do instead. Each function throws
// std::runtime_error with that.

#pragma once

#include <string_view>

namespace backstall::imports {

// Returns if the file does not begin like a known binary format, or another program's document. Such a file
// may hold lines of a log, but those would be misread.
void refuse_known_format(std::string_view bytes);

// For a file in which no importer found anything. `path` may be empty.
[[noreturn]] void refuse_unknown_format(std::string_view bytes, std::string_view text, std::string_view path);

}  // namespace backstall::imports
