#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace backstall::opencl::fpga {

// Marks where kernels begin and end, and hands the subscripts of channel arrays to the prelude. No line
// moves. What it cannot see, such as included files, is still counted by the prelude's macros, under plainer
// names.
std::string with_marks(std::string_view source);

// A source that is the given one, unless it is built with BACKSTALL_COUNTERS and BACKSTALL_BUILD defined.
// Nothing if it can have no channel, or has words of its own that the prelude needs.
std::optional<std::string> countable_source(std::string_view source);

// The inverse of that; nothing for any other source.
std::optional<std::string> original_source(std::string_view source);

// Whether an expression gives the same each time, and changes nothing.
bool can_be_repeated(std::string_view expression);

}  // namespace backstall::opencl::fpga
