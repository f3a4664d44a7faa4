// Turns the symbol of a C++ kernel into its signature, and into a name that fits a line.

#pragma once

#include <string>
#include <string_view>

namespace backstall::model {

struct DemangledName {
  // Without the return type and the parameters. A long one is shortened, and then ends in a tag such as
  // " #3fa2c1". It depends on the symbol alone, so that two runs give a kernel the same name.
  std::string name;
  std::string signature;  // Empty if the symbol is no mangled function.
};

DemangledName demangle(const std::string& symbol);

// Tells apart texts that were shortened to the same name.
std::string tag_of(std::string_view text);

}  // namespace backstall::model
