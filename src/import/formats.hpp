// Declares the reader of each imported format. A reader takes decoded text, and throws std::runtime_error.

#pragma once

#include "import/cells.hpp"
#include "import/counter_map.hpp"
#include "model/run.hpp"

namespace backstall::imports {

// Tells a profile.mon, which has no header, from any other table of names and numbers.
class MonDetector {
 public:
  void add(const Row& row);
  [[nodiscard]] bool is_likely() const { return fitting_rows_ > 0 && fitting_rows_ >= other_rows_; }
  [[nodiscard]] bool is_certain() const { return fitting_rows_ >= 16 && is_likely(); }

 private:
  std::size_t fitting_rows_ = 0;
  std::size_t other_rows_ = 0;
  std::size_t header_width_ = 0;
};

model::Run read_intel_mon(std::string_view text, const CounterMap* map);

model::Run read_intel_json(std::string_view text);

bool is_vitis_header(const Row& row);
model::Run read_vitis_summary(std::string_view text);

bool is_darktable_line(std::string_view line);
model::Run read_darktable_log(std::string_view text);

}  // namespace backstall::imports
