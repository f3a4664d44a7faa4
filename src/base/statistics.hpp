#pragma once

#include <optional>
#include <span>
#include <vector>

namespace backstall {

// Of at least one value.
double median(std::vector<double> values);

struct Ratio {
  double value = 1;
  std::optional<std::pair<double, double>> interval;  // At 95%; one pair gives none.

  // Beyond chance, and at least 1%.
  [[nodiscard]] bool is_measurable() const;
};

// The geometric mean of after[i] / before[i]. Pairing cancels what drifts slowly, such as a machine's load.
Ratio paired_ratio(std::span<const double> before, std::span<const double> after);

}  // namespace backstall
