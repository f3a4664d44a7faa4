// Rewrites OpenCL C source so that its channels are counted, and recovers the original.

#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace backstall::opencl::fpga {

// Marks where kernels begin and end, and passes the subscripts of channel arrays to the prelude's macros.
// Line numbers do not change. Code that this cannot see, such as an included file, is still counted by those
// macros, but with less exact names.
std::string with_marks(std::string_view source);

// A source with two halves: the instrumented one, for a build that defines BACKSTALL_COUNTERS and
// BACKSTALL_BUILD, and the original one. Empty if the source can have no channels, or if it uses names that
// the prelude needs.
std::optional<std::string> countable_source(std::string_view source);

// The inverse of countable_source(). Empty for any other source.
std::optional<std::string> original_source(std::string_view source);

// Whether an expression has no side effects, and so may be evaluated several times.
bool can_be_repeated(std::string_view expression);

}  // namespace backstall::opencl::fpga
