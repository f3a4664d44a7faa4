#include "scenario_io.hpp"

namespace scenario {
namespace {

std::vector<std::string> words;

}  // namespace

std::string take_arguments(int count, char** arguments) {
  words.assign(arguments + 1, arguments + count);
  return words.empty() ? "" : words.front();
}

const std::string& word(std::size_t position) { return words.at(position + 1); }
std::size_t number(std::size_t position) { return std::stoul(word(position)); }

void say(const char* what, long long value) {
  std::printf("%s %lld\n", what, value);
  std::fflush(stdout);
}

void say_hash(const char* what, std::span<const char> bytes) {
  say(what, static_cast<long long>(std::hash<std::string_view>()({bytes.data(), bytes.size()}) >> 1));
}

std::vector<char> pattern(std::size_t size, unsigned seed) {
  std::vector<char> bytes(size);
  for (char& byte : bytes) {
    seed = seed * 1664525 + 1013904223;
    // The top two bits are clear, so that no float is a NaN.
    byte = static_cast<char>((seed >> 24) & 0x3f);
  }
  return bytes;
}

}  // namespace scenario
