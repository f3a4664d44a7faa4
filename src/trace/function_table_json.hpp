// The table of functions as JSON, which is how a recording stores it.

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "trace/format/function_table.hpp"

namespace backstall::trace {

std::string serialise(const FunctionTable& table);

// Returns nothing if the text is damaged. Traits that this build does not know are ignored, so that a later
// one may add some. Throws std::runtime_error if the text is past the limits of bounded_json.hpp.
std::optional<FunctionTable> parse_function_table(std::string_view text);

}  // namespace backstall::trace
