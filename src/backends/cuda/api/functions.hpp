// The CUDA functions that pass through Backstall's layers, with the operation of each.

#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "trace/format/functions.hpp"

namespace backstall::cuda::api {

using trace::Operation;

// The enumerators are spelt as the driver's exports are.
enum class Function : std::uint16_t {
#define FUNCTION(name, ...) name,
#include "backends/cuda/api/functions.def"
  kNone
};
inline constexpr auto kFunctionCount = static_cast<std::size_t>(Function::kNone);

struct FunctionInfo {
  std::string_view name;
  Operation operation;
};

inline constexpr std::array<FunctionInfo, kFunctionCount> kFunctions{{
#define FUNCTION(name, operation, ...) {#name, Operation::operation},
#include "backends/cuda/api/functions.def"
}};

// The exported name, such as cuMemcpyHtoD_v2_ptds.
constexpr std::string_view name_of(Function function) {
  return kFunctions[static_cast<std::size_t>(function)].name;
}
// The name that a program's source has, such as cuMemcpyHtoD.
constexpr std::string_view source_name_of(Function function) {
  return name_of(function).substr(0, name_of(function).find('_'));
}
constexpr Operation operation_of(Function function) {
  return kFunctions[static_cast<std::size_t>(function)].operation;
}

inline constexpr trace::ApiId kApiId = 3;
inline constexpr trace::FunctionId kFirstId = 641;
constexpr trace::FunctionId id_of(Function function) {
  return static_cast<trace::FunctionId>(kFirstId + static_cast<std::size_t>(function));
}

}  // namespace backstall::cuda::api
