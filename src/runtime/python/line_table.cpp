#include "runtime/python/line_table.hpp"

#include <algorithm>

namespace backstall::runtime::python {
namespace {

// Six bits a byte, lowest first, and the sign in the lowest bit.
int signed_varint(std::span<const std::uint8_t> bytes) {
  unsigned value = 0;
  for (std::size_t i = 0; i < std::min<std::size_t>(bytes.size(), 5); ++i) {
    value |= (bytes[i] & 63U) << (6 * i);
    if ((bytes[i] & 64U) == 0) break;
  }
  const auto size = static_cast<int>(value >> 1);
  return (value & 1U) != 0 ? -size : size;
}

}  // namespace

// Pairs of a length in bytes and a change of the line. See Objects/lnotab_notes.txt in CPython 3.10.
int line_in_table_310(std::span<const std::uint8_t> table, int first_line, std::int64_t instruction) {
  constexpr std::int8_t kNoLine = -128;
  int line = first_line;
  for (std::int64_t end = 0; table.size() >= 2 && end <= 2 * instruction; table = table.subspan(2)) {
    end += table[0];
    if (const auto change = static_cast<std::int8_t>(table[1]); change != kNoLine) line += change;
  }
  return line;
}

// Only the first byte of an entry has its top bit set. It holds a form, and how many instructions the entry
// covers. See InternalDocs/code_objects.md in CPython 3.14.
int line_in_location_table(std::span<const std::uint8_t> table, int first_line, std::int64_t instruction) {
  constexpr int kSameLine = 10;
  constexpr int kNoColumns = 13;
  constexpr int kLongForm = 14;
  int line = first_line;
  for (std::int64_t end = 0; !table.empty() && end <= instruction; table = table.subspan(1)) {
    if (table[0] < 128) continue;
    end += (table[0] & 7) + 1;
    const int form = table[0] >> 3 & 15;
    if (form > kSameLine && form < kNoColumns) line += form - kSameLine;
    if (form == kNoColumns || form == kLongForm) line += signed_varint(table.subspan(1));
  }
  return line;
}

}  // namespace backstall::runtime::python
