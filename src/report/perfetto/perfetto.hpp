// Exports runs as a trace for the Perfetto viewer.

#pragma once

#include "report/merged.hpp"
#include "text/sink.hpp"

namespace backstall::report {

void write_perfetto(const Merged& merged, const Sink& sink);

}  // namespace backstall::report
