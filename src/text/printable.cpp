#include "text/printable.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <cstdint>

namespace backstall {
namespace {

using CodePoint = utf8proc_int32_t;

struct Character {
  CodePoint code = 0;  // Negative for a byte that is not valid UTF-8.
  std::string_view bytes;
};

Character take_character(std::string_view& text) {
  CodePoint code = 0;
  const utf8proc_ssize_t length =
      utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(text.data()), std::ssize(text), &code);
  const Character character = length > 0 ? Character{code, text.substr(0, static_cast<std::size_t>(length))}
                                         : Character{-1, text.substr(0, 1)};
  text.remove_prefix(character.bytes.size());
  return character;
}

bool is_plain_ascii(CodePoint code) { return code >= ' ' && code <= '~'; }

bool is_safe_to_print(CodePoint code) {
  // Bidirectional embeddings, overrides and isolates reorder the text that follows them.
  const bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return is_plain_ascii(code) || (code >= 0 && utf8proc_category(code) != UTF8PROC_CATEGORY_CC && !reorders);
}

std::size_t character_width(CodePoint code) {
  if (code < 0 || is_plain_ascii(code)) return 1;
  const utf8proc_category_t category = utf8proc_category(code);
  if (category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
      category == UTF8PROC_CATEGORY_CF)
    return 0;
  return utf8proc_charwidth(code) == 2 ? 2 : 1;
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
