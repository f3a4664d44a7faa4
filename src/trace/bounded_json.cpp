#include "trace/bounded_json.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace backstall::trace {

nlohmann::json parse_bounded_json(std::string_view text, std::string_view part) {
  constexpr int kMaxValues = 2'000'000;
  constexpr int kMaxDepth = 32;
  int values = 0;
  int depth = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '"') quoted = !quoted;
    if (quoted) {
      i += letter == '\\' ? 1 : 0;
      continue;
    }
    const bool opens = letter == '[' || letter == '{';
    if (letter == ']' || letter == '}') --depth;
    if (opens && ++depth > kMaxDepth)
      throw std::runtime_error(fmt::format("its {} is nested more than 32 deep", part));
    if ((opens || letter == ',') && ++values > kMaxValues)
      throw std::runtime_error(fmt::format("its {} has more than 2,000,000 values", part));
  }
  return nlohmann::json::parse(text);
}

nlohmann::json flag_names(std::uint32_t flags, Names names) {
  nlohmann::json list = nlohmann::json::array();
  for (std::size_t bit = 0; bit < names.size(); ++bit) {
    if ((flags >> bit & 1) != 0) list.push_back(names[bit]);
  }
  return list;
}

std::uint32_t named_flags(const nlohmann::json& list, Names names) {
  std::uint32_t flags = 0;
  for (const nlohmann::json& name : list) {
    const std::size_t bit = named_enumerator(name, names, names.size());
    if (bit < names.size()) flags |= 1U << bit;
  }
  return flags;
}

}  // namespace backstall::trace
