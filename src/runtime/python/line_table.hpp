// Decodes a code object's table of line numbers. The interpreter's own function for that may need a lock
// which the calling thread has given up.

#pragma once

#include <cstdint>
#include <span>

namespace backstall::runtime::python {

// `instruction` counts units of two bytes. An instruction that has no line gets that of the one before.
int line_in_table_310(std::span<const std::uint8_t> table, int first_line, std::int64_t instruction);
// For 3.11 and later.
int line_in_location_table(std::span<const std::uint8_t> table, int first_line, std::int64_t instruction);

}  // namespace backstall::runtime::python
