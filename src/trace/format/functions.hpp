// What the core knows of a function of any API.

#pragma once

#include <cstdint>

namespace backstall::trace {

using FunctionId = std::uint16_t;
inline constexpr FunctionId kNoFunction = 516;
inline constexpr std::size_t kMaxFunctions = 1024;

enum class Operation : std::uint8_t {
  kQuick,     // Neither blocks nor allocates.
  kSetup,     // May load drivers and start their threads.
  kManage,    // Other host work that can take long.
  kBuild,     // Compiles or links.
  kAllocate,  // Makes a memory object.
  kRelease,   // May free something that queued work still needs.
  kWait,      // Does nothing but wait.
  kLaunch,    // From here on: enqueues a command.
  kTransfer,  // Between host memory and a memory object.
  kMap,
  kPointerCopy,  // Between two pointers, either of which may be the device's.
  kOrder,        // Only orders other commands.
  kCommand,
};

constexpr bool enqueues(Operation operation) { return operation >= Operation::kLaunch; }

}  // namespace backstall::trace
