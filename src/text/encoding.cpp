#include "text/encoding.hpp"

#include <algorithm>
#include <array>
#include <locale>
#include <stdexcept>

namespace backstall {
namespace {

// ASCII text in UTF-16 has a zero in every other byte. `offset` is 0 for the even bytes and 1 for the odd.
bool has_zeros_at(std::string_view bytes, std::size_t offset) {
  bytes = bytes.substr(0, 256);
  std::size_t zeros = 0;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2)
    zeros += bytes[i + offset] == 0 && bytes[i + 1 - offset] != 0 ? 1 : 0;
  return zeros > bytes.size() / 3;
}

char16_t code_unit(std::string_view bytes, std::size_t index, bool big_endian) {
  const auto byte = [&](bool second) {
    return static_cast<unsigned char>(bytes[2 * index + (second ? 1 : 0)]);
  };
  return static_cast<char16_t>(byte(!big_endian) << 8 | byte(big_endian));
}

std::string utf8_from_utf16(std::string_view bytes, bool big_endian) {
  constexpr std::size_t kMaxBytes = 256 << 20;
  if (bytes.size() > kMaxBytes) throw std::runtime_error("it is UTF-16 and larger than 256 MiB");
  const auto& converter =
      std::use_facet<std::codecvt<char16_t, char8_t, std::mbstate_t>>(std::locale::classic());
  constexpr std::size_t kUnitsAtOnce = 32;
  std::array<char16_t, kUnitsAtOnce> units{};
  std::array<char8_t, 3 * kUnitsAtOnce> converted{};
  std::string text;
  text.reserve(bytes.size() / 2);  // Enough for ASCII.
  // A file that was cut short may end in half a code unit, which is left out.
  while (const std::size_t count = std::min(bytes.size() / 2, units.size())) {
    for (std::size_t i = 0; i < count; ++i) units[i] = code_unit(bytes, i, big_endian);
    std::mbstate_t state{};
    const char16_t* read = nullptr;
    char8_t* written = nullptr;
    converter.out(state, units.data(), units.data() + count, read, converted.data(),
                  converted.data() + converted.size(), written);
    text.append(reinterpret_cast<const char*>(converted.data()),
                static_cast<std::size_t>(written - converted.data()));
    // The converter stops before half of a surrogate pair. If that comes first, its other half is missing.
    if (read == units.data()) text += "\ufffd";
    bytes.remove_prefix(2 * std::max<std::size_t>(read - units.data(), 1));
  }
  return text;
}

}  // namespace

std::string_view decode_text(std::string_view bytes, std::string& storage) {
  constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
  const bool big_endian = bytes.starts_with("\xfe\xff") || has_zeros_at(bytes, 0);
  if (big_endian || bytes.starts_with("\xff\xfe") || has_zeros_at(bytes, 1))
    bytes = storage = utf8_from_utf16(bytes, big_endian);
  while (bytes.starts_with(kUtf8Mark)) bytes.remove_prefix(kUtf8Mark.size());
  return bytes;
}

}  // namespace backstall
