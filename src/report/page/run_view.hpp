#pragma once

#include "report/merged.hpp"

namespace backstall::report {

// What the page draws of a run beyond its JSON report, as src/page/types.d.ts describes it.
// The `sharers` runs of a page share its room.
JsonObject run_view_json(const Member& member, std::size_t run_count);

}  // namespace backstall::report
