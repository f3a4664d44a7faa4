// Declares the reader of each imported format. A reader takes decoded text, and throws std::runtime_error.

#pragma once

#include "import/cells.hpp"
#include "import/counter_map.hpp"
#include "model/run.hpp"

namespace backstall::imports {

bool is_mon_row(const Row& row);
model::Run read_intel_mon(std::string_view text, const CounterMap* map);

model::Run read_intel_json(std::string_view text);

bool is_vitis_header(const Row& row);
model::Run read_vitis_summary(std::string_view text);

bool is_darktable_line(std::string_view line);
model::Run read_darktable_log(std::string_view text);

}  // namespace backstall::imports
