// Names the range that a set of calls was made in.

#pragma once

#include "model/run.hpp"

namespace backstall::model {

// A moment of one thread, or with kNone of any.
struct CallMoment {
  Nanos time = 0;
  Index thread = kNone;
};

// The innermost of the ranges that hold the most of these moments; empty if none holds a real share.
std::string range_around(const Run& run, std::vector<CallMoment> moments);

}  // namespace backstall::model
