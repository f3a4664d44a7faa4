#include "runtime/recorder/source_hashes.hpp"

#include <algorithm>
#include <string>

#include "runtime/recorder/digests.hpp"

namespace backstall::runtime {
namespace {

// The functions of <cctype> depend on the program's locale.
bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_in_word(char letter) {
  const char lower = static_cast<char>(letter | 0x20);
  return is_digit(letter) || letter == '_' || (lower >= 'a' && lower <= 'z');
}

// Leaves out numbers with their signs. The digits of a name such as float4 stay, but not a long run of
// hexadecimal ones at a name's end, with which generators make a name unique.
std::string without_numbers(std::string_view text) {
  constexpr std::size_t kMinUniqueDigits = 16;
  std::string kept;
  kept.reserve(text.size());
  while (!text.empty()) {
    const bool is_number = is_digit(text.front());
    const auto* end = std::ranges::find_if_not(
        text, [&](char letter) { return is_in_word(letter) || (is_number && letter == '.'); });
    const std::string_view word(text.begin(), std::max(end, text.begin() + 1));
    text.remove_prefix(word.size());
    if (is_number) {
      kept.erase(kept.find_last_not_of(".+-") + 1);
    } else {
      const std::size_t stem = word.find_last_not_of("0123456789abcdefABCDEF") + 1;
      kept += word.size() - stem >= kMinUniqueDigits ? word.substr(0, stem) : word;
    }
  }
  return kept;
}

}  // namespace

SourceHashes hash_source(std::string_view text, SourceHashes before) {
  return {hash_of(text, before.exact), hash_of(without_numbers(text), before.skeleton)};
}

}  // namespace backstall::runtime
