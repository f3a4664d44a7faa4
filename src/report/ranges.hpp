// What happened in each of the ranges that the program named.

#pragma once

#include "model/memory.hpp"

namespace backstall::report {

// A range includes those that are nested in it. Its commands are those that it enqueued, whenever they ran.
struct RangeTotals {
  std::string name;
  std::uint64_t count = 0;
  Nanos wall = 0;  // While one of this name was open.
  Nanos waited = 0;
  Nanos device_time = 0;
  std::uint64_t launch_count = 0;
  std::uint64_t transfer_count = 0;
  std::uint64_t transfer_bytes = 0;
  std::uint64_t allocated_bytes = 0;
  std::uint64_t peak_device_bytes = 0;  // Of the whole run, while it was open.

  // Adds those of a run in parallel.
  void add(const RangeTotals& other);
};

// Longest first.
std::vector<RangeTotals> range_totals_of(const model::Run& run, const model::MemoryUse& memory);

}  // namespace backstall::report
