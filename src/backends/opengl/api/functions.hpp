// The OpenGL, GLX, EGL and WGL functions that Backstall knows, with the operation of each.

#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "trace/format/functions.hpp"

namespace backstall::opengl::api {

using trace::Operation;

// The enumerators are spelt as the functions are.
enum class Function : std::uint16_t {
#define GL(name, operation, effect) name,
#include "backends/opengl/api/functions.def"
  kNone
};
inline constexpr auto kFunctionCount = static_cast<std::size_t>(Function::kNone);

struct FunctionInfo {
  std::string_view name = "unknown function";
  Operation operation = Operation::kQuick;
};

inline constexpr auto kFunctions = [] {
  std::array<FunctionInfo, kFunctionCount + 1> all;
  std::size_t index = 0;
#define GL(name, operation, effect) all[index++] = {#name, Operation::operation};
#include "backends/opengl/api/functions.def"
  return all;
}();

constexpr std::string_view name_of(Function function) {
  return kFunctions[static_cast<std::size_t>(function)].name;
}
constexpr Operation operation_of(Function function) {
  return kFunctions[static_cast<std::size_t>(function)].operation;
}

// Each backend has an id and a range of function ids to itself.
inline constexpr trace::ApiId kApiId = 2;
inline constexpr trace::FunctionId kFirstId = 321;
constexpr trace::FunctionId id_of(Function function) {
  return static_cast<trace::FunctionId>(kFirstId + static_cast<std::size_t>(function));
}

// OpenGL's calls return no status. A recording gives these to the calls that told the program of a failure.
inline constexpr int kGlOutOfMemory = 0x505;
inline constexpr int kGlBuildFailure = 0x7000;

}  // namespace backstall::opengl::api
