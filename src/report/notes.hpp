// The notes at the end of a report, which tell what the recording lacks and how recording affected the run.

#pragma once

#include <string>
#include <vector>

#include "report/summary.hpp"

namespace backstall::report {

std::vector<std::string> notes_on(const Summary& summary);

// Empty unless recording made the run more than 10% longer, and took at least 10 ms.
std::string cost_note(const Summary& summary);

// What to tell the user of a run that found no driver. It starts in lower case and has no full stop.
std::string no_driver_message(const model::Run& run);

}  // namespace backstall::report
