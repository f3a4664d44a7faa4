// The table of functions for recordings of format 1, which carry none.
//
// Format 1 numbered a function by its place in the lists of that release. functions.json pins those lists,
// with each number raised by one, and must not follow changes to the backends' lists.

#pragma once

#include <string_view>

namespace backstall::trace::format1 {

std::string_view function_table_json();

}  // namespace backstall::trace::format1
