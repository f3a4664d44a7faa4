// How a recording refers to an API and its functions. function_table.hpp has what it says about them.

#pragma once

#include <cstddef>
#include <cstdint>

namespace backstall::trace {

// Both kinds of id mean what the recording's own table says, and 0 means none.
using ApiId = std::uint8_t;
using FunctionId = std::uint16_t;
inline constexpr FunctionId kNoFunction = 0;
// The backends of this build number their functions below this. A reader accepts any id.
inline constexpr std::size_t kMaxFunctions = 1024;

enum class Operation : std::uint8_t {
  kQuick,     // Neither blocks nor allocates.
  kSetup,     // May load drivers and start their threads.
  kManage,    // Other host work that can take long.
  kBuild,     // Compiles or links.
  kAllocate,  // Makes a memory object.
  kRelease,   // May free something that queued work still needs.
  kWait,      // Does nothing but wait.
  // The rest enqueue commands.
  kLaunch,       // Runs kernels or draws.
  kTransfer,     // Copies between host memory and a memory object.
  kMap,          // Makes a memory object accessible to the host.
  kPointerCopy,  // Copies between two pointers, either of which may be the device's.
  kOrder,        // Only orders other commands, as a marker or a barrier does.
  kCommand,      // Any other work on the device, such as a fill.
};

constexpr bool enqueues(Operation operation) { return operation >= Operation::kLaunch; }

}  // namespace backstall::trace
