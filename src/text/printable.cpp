#include "text/printable.hpp"

#include <fmt/core.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <cstdint>

namespace backstall {
namespace {

struct Character {
  UChar32 code = 0;  // Negative if the bytes are not valid UTF-8.
  std::string_view bytes;
};

Character take_character(std::string_view& text) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  std::size_t length = 0;
  UChar32 code = 0;
  U8_NEXT(bytes, length, text.size(), code);  // NOLINT(bugprone-inc-dec-in-conditions)
  const Character character{code, text.substr(0, length)};
  text.remove_prefix(length);
  return character;
}

bool is_plain_ascii(UChar32 code) { return code >= ' ' && code <= '~'; }

bool is_safe_to_print(UChar32 code) {
  // Bidirectional embeddings, overrides and isolates reorder the text that follows them.
  const bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return is_plain_ascii(code) || (code >= 0 && !u_isISOControl(code) && !reorders);
}

std::size_t character_width(UChar32 code) {
  if (code < 0 || is_plain_ascii(code)) return 1;
  if ((U_GET_GC_MASK(code) & (U_GC_MN_MASK | U_GC_ME_MASK | U_GC_CF_MASK)) != 0) return 0;
  const std::int32_t width = u_getIntPropertyValue(code, UCHAR_EAST_ASIAN_WIDTH);
  return width == U_EA_WIDE || width == U_EA_FULLWIDTH ? 2 : 1;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const Character character = take_character(text);
    if (is_safe_to_print(character.code)) {
      safe += character.bytes;
    } else if (character.code == '\t') {
      safe += ' ';
    } else {
      for (const unsigned char byte : character.bytes) safe += fmt::format("\\x{:02x}", byte);
    }
  }
  return safe;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) width += character_width(take_character(text).code);
  return width;
}

}  // namespace backstall
