// Writing to the standard streams.

#pragma once

#include <string>
#include <string_view>

namespace backstall::cli {

// Prints "backstall: " and the message to standard error.
void print_error(const std::string& message);
// Throws std::system_error if the text cannot all be written.
void print_output(std::string_view text);

}  // namespace backstall::cli
