// The message that an instrumented kernel sends to the counters.

#pragma once

#include <array>
#include <cstdint>

namespace backstall::opencl::fpga {

// The code in prelude.hpp fills this in as an array of 64-bit words, and uses the enumerators' numbers.
// Change both together.
struct Message {
  enum Event : std::uint64_t { kEnter, kLeave, kMayCount, kMoved, kFailed };
  enum Access : std::uint64_t { kWrites = 1, kBlocks = 2 };

  Event event;
  std::uint64_t answer;  // Set by the host for kMayCount: 1 if this use can be counted.
  std::uint64_t build;   // Numbers the process's calls of clBuildProgram.
  const char* function;
  std::uint64_t subscript_count;  // For kEnter, the subscripts are the kernel's compute ids.
  std::array<std::int64_t, 4> subscripts;
  const char* expression;  // The channel as the call site names it, without those subscripts.
  const char* file;
  std::uint64_t line;
  std::uint64_t access;
  std::uint64_t item_bytes;
  const void* channel;
};

}  // namespace backstall::opencl::fpga
