// Writes one screen of `backstall watch`: the last seconds of a run, as rates and shares.

#pragma once

#include "report/summary.hpp"
#include "text/screen.hpp"

namespace backstall::report {

// `summary` is of an excerpt. Without `knows_all_objects`, the memory is unknown.
void write_live_view(const Summary& summary, bool knows_all_objects, std::size_t top, Screen& screen);

}  // namespace backstall::report
