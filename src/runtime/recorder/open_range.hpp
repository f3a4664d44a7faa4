// A range that has begun and has not yet ended.

#pragma once

#include <string>
#include <vector>

#include "trace/format/records.hpp"

namespace backstall::runtime {

struct OpenRange {
  trace::Range record{};
  std::string name;
};

// Ranges that nest.
struct RangeStack {
  std::vector<OpenRange> ranges;
  std::size_t depth = 0;  // It exceeds the number of ranges if the deepest were not recorded.
};

}  // namespace backstall::runtime
