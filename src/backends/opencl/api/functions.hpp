// The OpenCL functions that Backstall knows, with the operation of each.

#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "trace/format/functions.hpp"

namespace backstall::opencl::api {

using trace::Operation;

// The enumerators are spelt as the functions are.
enum class Function : std::uint16_t {
#define CORE(name, operation, parameters, version) name,
#define EXTENSION(name, operation) name,
#define PROVISIONAL(name) name,
#include "backends/opencl/api/functions.def"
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
#define CORE(name, operation, parameters, version) all[index++] = {#name, Operation::operation};
#define EXTENSION(name, operation) all[index++] = {#name, Operation::operation};
#define PROVISIONAL(name) all[index++] = {#name, Operation::kQuick};
#include "backends/opencl/api/functions.def"
  return all;
}();

constexpr std::string_view name_of(Function function) {
  return kFunctions[static_cast<std::size_t>(function)].name;
}
constexpr Operation operation_of(Function function) {
  return kFunctions[static_cast<std::size_t>(function)].operation;
}

// Each backend has an id and a range of function ids to itself.
inline constexpr trace::ApiId kApiId = 1;
inline constexpr trace::FunctionId kFirstId = 1;
constexpr trace::FunctionId id_of(Function function) {
  return static_cast<trace::FunctionId>(kFirstId + static_cast<std::size_t>(function));
}
constexpr bool owns(trace::FunctionId id) { return id >= kFirstId && id < id_of(Function::kNone); }

// The name of an error code; empty if it has none.
std::string_view error_name(int code);

}  // namespace backstall::opencl::api
