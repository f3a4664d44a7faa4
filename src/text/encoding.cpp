#include "text/encoding.hpp"

#include <unicode/ucnv.h>

#include <cstdint>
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

std::string utf8_from_utf16(std::string_view bytes, bool big_endian) {
  constexpr std::size_t kMaxBytes = 256 << 20;
  if (bytes.size() > kMaxBytes) throw std::runtime_error("it is UTF-16 and larger than 256 MiB");
  // A file that was cut short may end in half a code unit, which is left out.
  bytes.remove_suffix(bytes.size() % 2);
  // This size is right for ASCII. For other text, the first conversion says which size the second needs.
  std::string text(bytes.size() / 2, '\0');
  UErrorCode status = U_BUFFER_OVERFLOW_ERROR;
  while (status == U_BUFFER_OVERFLOW_ERROR) {
    status = U_ZERO_ERROR;
    text.resize(static_cast<std::size_t>(ucnv_convert(
        "UTF-8", big_endian ? "UTF-16BE" : "UTF-16LE", text.data(), static_cast<std::int32_t>(text.size()),
        bytes.data(), static_cast<std::int32_t>(bytes.size()), &status)));
  }
  if (U_FAILURE(status))
    throw std::runtime_error(std::string("its UTF-16 cannot be converted: ") + u_errorName(status));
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
