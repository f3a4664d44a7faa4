#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "trace/format/functions.hpp"

namespace backstall::api {

using trace::Operation;
// OpenCL's functions are numbered from 0, and OpenGL's from here, so that both lists can grow.
inline constexpr std::uint16_t kFirstGlFunction = 320;

// The enumerators are spelt as the functions are.
enum class Function : std::uint16_t {
#define CORE(name, operation, parameters, version) name,
#define EXTENSION(name, operation) name,
#define PROVISIONAL(name) name,
#include "backends/opencl/api/functions.def"
  kEndOfOpenCl,
  kBeforeGl = kFirstGlFunction - 1,
#define GL(name, operation, effect) name,
#include "backends/opengl/api/functions.def"
  kNone
};
static_assert(Function::kEndOfOpenCl < Function::kBeforeGl);

// With the unused numbers between the two lists.
inline constexpr auto kFunctionCount = static_cast<std::size_t>(Function::kNone);

struct FunctionInfo {
  std::string_view name = "unknown function";
  Operation operation = Operation::kQuick;
};

inline constexpr auto kFunctions = [] {
  std::array<FunctionInfo, kFunctionCount + 1> all;
  std::size_t number = 0;
#define CORE(name, operation, parameters, version) all[number++] = {#name, Operation::operation};
#define EXTENSION(name, operation) all[number++] = {#name, Operation::operation};
#define PROVISIONAL(name) all[number++] = {#name, Operation::kQuick};
#include "backends/opencl/api/functions.def"
  number = kFirstGlFunction;
#define GL(name, operation, effect) all[number++] = {#name, Operation::operation};
#include "backends/opengl/api/functions.def"
  return all;
}();

constexpr bool is_gl(Function function) {
  return function > Function::kBeforeGl && function < Function::kNone;
}
constexpr Function function_numbered(std::size_t number) {
  const auto function = static_cast<Function>(number < kFunctionCount ? number : kFunctionCount);
  return function < Function::kEndOfOpenCl || is_gl(function) ? function : Function::kNone;
}
constexpr std::string_view name_of(Function function) {
  return kFunctions[static_cast<std::size_t>(function)].name;
}
constexpr Operation operation_of(Function function) {
  return kFunctions[static_cast<std::size_t>(function)].operation;
}

// OpenGL's calls return no status. A recording gives these to the calls that told the program of a failure.
inline constexpr int kGlOutOfMemory = 0x505;
inline constexpr int kGlBuildFailure = 0x7000;

// The name of an error code; empty if it has none.
std::string_view error_name(int code);

}  // namespace backstall::api
