// The limits that `report --budget` sets on a report's totals.

#pragma once

#include <string>
#include <vector>

#include "report/merged.hpp"

namespace backstall::cli {

class Budget {
 public:
  // Reads a text such as "peak_device_bytes<=1GiB". Throws UsageError.
  explicit Budget(const std::string& text);

  // Says on standard error why it does not. Throws UsageError if the report has no such total.
  [[nodiscard]] bool holds_for(const report::Merged& merged, const JsonObject& report) const;

 private:
  [[nodiscard]] std::string amount_text(double amount) const;

  std::string text_;
  std::string total_;  // Its field in the JSON report, with dots between the levels.
  bool is_upper_limit_ = true;
  double limit_ = 0;
};

}  // namespace backstall::cli
