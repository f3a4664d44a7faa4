#include "platform/binaries/function_name.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string_view>

namespace backstall::platform {

std::string short_name(const char* symbol) {
  if (symbol == nullptr) return {};
  const bool is_mangled = std::string_view(symbol).starts_with("_Z");
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      is_mangled ? abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr) : nullptr, std::free);
  std::string whole = demangled ? demangled.get() : symbol;
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  for (std::size_t place = 0; (place = whole.find(kAnonymous)) != std::string::npos;)
    whole.erase(place, kAnonymous.size());
  std::string name;
  int depth = 0;
  for (const char letter : whole.substr(0, std::min(whole.find(" [clone"), whole.find('@')))) {
    if (letter == '<' || letter == '(') ++depth;
    if (depth == 0) name += letter;
    if (letter == '>' || letter == ')') depth = std::max(depth - 1, 0);
  }
  for (std::size_t place = 0; (place = name.find(" const")) != std::string::npos;) name.erase(place, 6);
  if (name.ends_with("operator")) name += "()";
  // A template's name comes with its return type.
  return name.substr(name.rfind(' ', name.find("operator")) + 1);
}

}  // namespace backstall::platform
