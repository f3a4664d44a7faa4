#pragma once

#include <array>
#include <cstdint>

namespace backstall::opencl::fpga {

// What a kernel tells the counters. The prelude fills it in as an array of words, and uses these numbers.
struct Message {
  enum Event : std::uint64_t { kEnter, kLeave, kMayCount, kMoved, kFailed };
  enum Access : std::uint64_t { kWrites = 1, kBlocks = 2 };

  Event event;
  std::uint64_t answer;
  std::uint64_t build;
  const char* function;
  std::uint64_t subscript_count;  // For kEnter, of compute ids.
  std::array<std::int64_t, 4> subscripts;
  const char* expression;  // The channel as the call site names it, less those subscripts.
  const char* file;
  std::uint64_t line;
  std::uint64_t access;
  std::uint64_t item_bytes;
  const void* channel;
};

}  // namespace backstall::opencl::fpga
