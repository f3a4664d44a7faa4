// Reads the JSON parts of a recording, which may come from anyone, within limits on their size and values.

#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>
#include <span>
#include <string_view>

namespace backstall::trace {

// Parsed JSON takes many times the memory of its text. So this throws std::runtime_error, which names the
// `part`, if the text is very deep or has very many values. A syntax error throws nlohmann::json::exception.
nlohmann::json parse_bounded_json(std::string_view text, std::string_view part);

// A member that should be a whole number, or 0 if it is not. The default limit keeps sums from overflowing.
template <class Number>
Number whole_number(const nlohmann::json& object, const char* name,
                    Number max = std::numeric_limits<Number>::max() / 2) {
  const nlohmann::json& value = object.at(name);
  return value.is_number_unsigned()
             ? static_cast<Number>(std::min<std::uint64_t>(value.get<std::uint64_t>(), max))
             : 0;
}

// Enumerators and flags are stored by name. `names` is in the order of the enumerators, or of the bits.
using Names = std::span<const char* const>;

template <class Enum>
const char* enumerator_name(Enum value, Names names) {
  return names[std::min(static_cast<std::size_t>(value), names.size() - 1)];
}

template <class Enum>
Enum named_enumerator(const nlohmann::json& name, Names names, Enum otherwise) {
  const auto found = std::ranges::find(names, std::string_view(name.get_ref<const std::string&>()));
  return found != names.end() ? static_cast<Enum>(found - names.begin()) : otherwise;
}

nlohmann::json flag_names(std::uint32_t flags, Names names);
// Ignores the names that it does not know.
std::uint32_t named_flags(const nlohmann::json& list, Names names);

}  // namespace backstall::trace
