// The program's side of NVTX, whose headers are not packaged for every system: it loads the tool that the
// environment names, and calls what the tool fills in. pythons.py tests the real thing.

#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>

#include "process_state.hpp"

namespace scenario::nvtx {

using Function = void (*)();
inline constexpr unsigned kFunctionCount = 16;
inline constexpr int kCore = 1;
inline constexpr int kDomains = 5;

inline std::array<std::array<Function, kFunctionCount>, kDomains + 1> functions{};

inline int get_module_functions(int module, Function*** table, unsigned* highest) {
  static std::array<std::array<Function*, kFunctionCount>, kDomains + 1> slots{};
  for (unsigned id = 1; id < kFunctionCount; ++id) slots.at(module).at(id) = &functions.at(module).at(id);
  *table = slots.at(module).data();
  *highest = kFunctionCount - 1;
  return 1;
}

inline bool load_tool() {
  struct Callbacks {
    std::size_t size = sizeof(Callbacks);
    decltype(&get_module_functions) get = get_module_functions;
  };
  static constexpr Callbacks kCallbacks;
  const char* path = std::getenv("NVTX_INJECTION64_PATH");
  void* entry = path != nullptr ? function_of_library(path, "InitializeInjectionNvtx2") : nullptr;
  if (entry == nullptr) return false;
  const auto initialise = reinterpret_cast<int (*)(const void* (*)(std::uint32_t))>(entry);
  return initialise([](std::uint32_t id) -> const void* { return id == 1 ? &kCallbacks : nullptr; }) != 0;
}

template <class Result, class... Arguments>
Result call(int module, unsigned id, Arguments... arguments) {
  static const bool kHasTool = load_tool();
  return kHasTool ? reinterpret_cast<Result (*)(Arguments...)>(functions.at(module).at(id))(arguments...)
                  : Result();
}

inline std::uint64_t start(const wchar_t* name) { return call<std::uint64_t>(kCore, 6, name); }
inline void end(std::uint64_t range) { call<void>(kCore, 7, range); }

class Range {
 public:
  explicit Range(const char* name) { call<int>(kCore, 9, name); }
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  ~Range() { call<int>(kCore, 11); }
};

}  // namespace scenario::nvtx
