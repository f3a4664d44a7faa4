// The notes that a report gives on how a run was recorded.

#pragma once

#include <string>
#include <vector>

#include "model/run.hpp"

namespace backstall::model {

// The manifest's own notes, and sentences on the processes that Backstall could not record.
std::vector<std::string> notes_of(const Run& run);

}  // namespace backstall::model
