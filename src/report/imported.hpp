// The parts of a report on another tool's profile or log.

#pragma once

#include "model/imported.hpp"
#include "text/json/json_writer.hpp"
#include "text/screen.hpp"

namespace backstall::report {

// These two need a run that was imported.
void write_imported_heading(const model::Run& run, Screen& screen);
void write_imported_totals(const model::Run& run, std::size_t top, Screen& screen);

// Sets "imported", which is null for a recording. For an import it also replaces the totals, "kernels" and
// "calls".
void add_imported(JsonObject& json, const model::Run& run);

}  // namespace backstall::report
