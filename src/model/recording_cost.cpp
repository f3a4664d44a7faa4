#include "model/recording_cost.hpp"

#include <algorithm>

#include "model/plausibility.hpp"
#include "model/replay.hpp"

namespace backstall::model {

Nanos recording_cost(const Run& run) {
  // About what it takes to count a call without timing it.
  constexpr Nanos kUntimedCallCost = 15;
  Nanos in_calls = 0;
  for (const Call& call : run.calls) in_calls += call.overhead;
  Nanos cost = in_calls;
  // A replay takes long, and could only lower a figure that is already too small to matter.
  if (in_calls > run.wall / 50) {
    const WhatIf unchanged(run);
    cost = std::clamp<Nanos>(unchanged.replay(WhatIf::Overhead::kKept).end - unchanged.replay().end, 0, cost);
  }
  for (const FunctionTotals& totals : run.totals)
    cost = bounded(cost + scaled(kUntimedCallCost, static_cast<double>(totals.untimed)));
  return std::min(cost, run.wall - run.wall / 100);
}

}  // namespace backstall::model
