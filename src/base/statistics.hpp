// The statistics by which measurements are summarised and compared.

#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace backstall {

// There must be at least one value.
double median(std::vector<double> values);

struct Ratio {
  double value = 1;
  std::optional<std::pair<double, double>> interval;  // The 95% confidence interval; needs two pairs.

  // Whether the ratio differs from 1 by more than chance would explain, and by at least 1%.
  [[nodiscard]] bool is_measurable() const;
};

// The geometric mean of after[i] / before[i]. Pairing cancels what drifts slowly, such as a machine's load.
Ratio paired_ratio(std::span<const double> before, std::span<const double> after);

}  // namespace backstall
