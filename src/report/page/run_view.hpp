// The data from which the page draws one run's timeline, memory chart and frames.

#pragma once

#include "report/merged.hpp"

namespace backstall::report {

// What the page draws of a run beyond its JSON report, as src/page/types.d.ts describes it.
// The page's size limits are divided among its `run_count` runs.
JsonObject run_view_json(const Member& member, std::size_t run_count);

}  // namespace backstall::report
