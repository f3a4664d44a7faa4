#include "base/statistics.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace backstall {
namespace {

// Student's t, two-sided at 95%.
double t_factor(std::size_t degrees_of_freedom) {
  constexpr std::array kFirst{12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262};
  if (degrees_of_freedom <= kFirst.size()) return kFirst.at(degrees_of_freedom - 1);
  return 1.96 + 2.4 / (static_cast<double>(degrees_of_freedom) - 1);
}

}  // namespace

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

bool Ratio::is_measurable() const {
  return interval && (interval->first > 1 || interval->second < 1) && std::abs(value - 1) >= 0.01;
}

Ratio paired_ratio(std::span<const double> before, std::span<const double> after) {
  // Stands for a time that was too short for the system to count, as 0 has no logarithm.
  constexpr double kMin = 1e-6;
  std::vector<double> logs(before.size());
  for (std::size_t i = 0; i < logs.size(); ++i)
    logs[i] = std::log(std::max(after[i], kMin) / std::max(before[i], kMin));
  const auto count = static_cast<double>(logs.size());
  const double mean = std::accumulate(logs.begin(), logs.end(), 0.0) / count;
  if (logs.size() < 2) return {std::exp(mean), std::nullopt};
  double squares = 0;
  for (const double each : logs) squares += (each - mean) * (each - mean);
  const double margin = t_factor(logs.size() - 1) * std::sqrt(squares / (count - 1) / count);
  return {std::exp(mean), std::pair(std::exp(mean - margin), std::exp(mean + margin))};
}

}  // namespace backstall
