#include "findings/beat.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <vector>

#include "base/statistics.hpp"
#include "text/units.hpp"

namespace backstall::findings {
namespace {

using Waits = std::span<const model::Interval>;

// The nominal period was measured briefly, or rounded to whole hertz.
constexpr double kPeriodTolerance = 0.015;
constexpr std::size_t kMinWaitsInStretch = 10;

// Splits the waits into stretches that are short enough for one period to hold throughout, and picks a few
// from all over the run.
std::vector<Waits> stretches_of(Waits waits, Nanos period) {
  constexpr std::size_t kMaxWaitsInStretch = 48;
  constexpr Nanos kMaxPeriodsInPause = 32;
  constexpr std::size_t kMaxStretches = 16;
  std::vector<Waits> all;
  for (std::size_t first = 0, next = 1; first < waits.size(); ++next) {
    if (next < waits.size() && next - first < kMaxWaitsInStretch &&
        waits[next].end - waits[next - 1].end <= kMaxPeriodsInPause * period)
      continue;
    if (next - first >= kMinWaitsInStretch) all.push_back(waits.subspan(first, next - first));
    first = next;
  }
  std::vector<Waits> picked(std::min(all.size(), kMaxStretches));
  for (std::size_t i = 0; i < picked.size(); ++i) picked[i] = all[i * all.size() / picked.size()];
  return picked;
}

// The phases of one edge of a stretch's waits, in periods.
class Phases {
 public:
  Phases(Waits waits, Nanos model::Interval::*edge, double period) {
    for (const model::Interval& wait : waits) {
      phases_.push_back(static_cast<double>(wait.*edge - waits.front().end) / period);
      sum_ += std::polar(1.0, 2 * std::numbers::pi * phases_.back());
    }
  }

  // The mean resultant length of circular statistics: 1 if all phases are equal, and near 0 if they scatter.
  [[nodiscard]] double concentration() const { return std::abs(sum_) / static_cast<double>(phases_.size()); }
  // How much later than usual this edge came, from -0.5 to 0.5.
  [[nodiscard]] double lateness(std::size_t wait) const {
    return std::remainder(phases_[wait] - std::arg(sum_) / (2 * std::numbers::pi), 1.0);
  }

 private:
  std::vector<double> phases_;
  std::complex<double> sum_;
};

// The period near the nominal one on which the stretch's waits end; nothing if chance could explain the fit.
std::optional<double> fit_period(Waits waits, double nominal) {
  constexpr double kMinConcentration = 0.6;
  constexpr double kMinRayleighStatistic = 7;  // Random phases pass once in e^7 tries.
  constexpr int kStepsPerPeak = 16;
  const auto concentration = [waits](double period) {
    return Phases(waits, &model::Interval::end, period).concentration();
  };
  // Over a longer stretch, more periods within the tolerance can be told apart.
  const double peaks =
      1 + 2 * kPeriodTolerance * static_cast<double>(waits.back().end - waits.front().end) / nominal;
  double best = nominal;
  double best_concentration = concentration(best);
  double reach = kPeriodTolerance * nominal;
  for (const int steps : {static_cast<int>(peaks * kStepsPerPeak / 2), kStepsPerPeak, kStepsPerPeak}) {
    const double centre = best;
    for (int step = -steps; step <= steps; ++step) {
      const double period = centre + reach * step / steps;
      if (const double found = concentration(period); found > best_concentration) {
        best = period;
        best_concentration = found;
      }
    }
    reach /= steps;
  }
  const double statistic = static_cast<double>(waits.size()) * best_concentration * best_concentration;
  const bool fits = std::abs(best - nominal) < kPeriodTolerance * nominal &&
                    best_concentration >= kMinConcentration &&
                    statistic >= kMinRayleighStatistic + std::log(peaks);
  return fits ? std::optional(best) : std::nullopt;
}

// Each value's rank, less the mean rank. Equal values share theirs.
std::vector<double> centred_ranks(const std::vector<double>& values) {
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  std::vector<double> ranks;
  ranks.reserve(values.size());
  for (const double value : values) {
    const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), value);
    ranks.push_back(static_cast<double>((first - sorted.begin()) - (sorted.end() - last)) / 2);
  }
  return ranks;
}

// How late waits began and ended. Work of a fixed length ends as late as it began, and a wait for the beat
// ends on time.
class LatenessPairs {
 public:
  void add(double begin, double end) {
    // Below a ten-thousandth of a period, differences come from rounding and from the fit.
    const auto rounded = [](double lateness) { return std::round(lateness * 1e4); };
    begins_.push_back(rounded(begin));
    excesses_.push_back(rounded(end) - rounded(begin) / 2);
  }

  // Whether the ends clearly take over less than half of the beginnings' lateness, by Spearman's test.
  [[nodiscard]] bool ends_ignore_beginnings() const {
    constexpr double kMinCorrelation = 0.25;
    constexpr double kMinStandardErrors = 2.5;
    const std::vector<double> begins = centred_ranks(begins_);
    const std::vector<double> excesses = centred_ranks(excesses_);
    const auto dot = [](const std::vector<double>& left, const std::vector<double>& right) {
      return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
    };
    const double scale = std::sqrt(dot(begins, begins) * dot(excesses, excesses));
    if (scale == 0) return false;
    const double standard_error = 1 / std::sqrt(static_cast<double>(begins.size() - 1));
    return -dot(begins, excesses) / scale >= std::max(kMinCorrelation, kMinStandardErrors * standard_error);
  }

 private:
  std::vector<double> begins_;
  std::vector<double> excesses_;
};

// A wait for a beat takes up to one period, or a few if the driver waits several times.
bool lengths_fit(Waits waits, double period) {
  std::vector<double> lengths;
  for (const model::Interval& wait : waits) lengths.push_back(static_cast<double>(wait.length()));
  const double length = median(lengths);
  return length >= period / 8 && length <= 3 * period;
}

}  // namespace

std::optional<Beat> find_beat(std::span<const model::Interval> waits, Nanos period) {
  // A copy that slowly gets longer can fool the first of these, and a loop that takes about one period by
  // chance can fool the second.
  LatenessPairs lateness;
  LatenessPairs change_of_lateness;
  std::vector<double> periods;
  std::size_t examined = 0;
  std::size_t fitted = 0;
  std::size_t on_beat = 0;
  for (const Waits stretch : stretches_of(waits, period)) {
    examined += stretch.size();
    const auto nominal = static_cast<double>(period);
    const std::optional<double> fit =
        lengths_fit(stretch, nominal) ? fit_period(stretch, nominal) : std::nullopt;
    if (!fit) continue;
    fitted += stretch.size();
    periods.push_back(*fit);
    const Phases begins(stretch, &model::Interval::begin, *fit);
    const Phases ends(stretch, &model::Interval::end, *fit);
    for (std::size_t i = 0; i < stretch.size(); ++i) {
      if (std::abs(ends.lateness(i)) <= 0.1) ++on_beat;
      lateness.add(begins.lateness(i), ends.lateness(i));
      if (i > 0)
        change_of_lateness.add(begins.lateness(i) - begins.lateness(i - 1),
                               ends.lateness(i) - ends.lateness(i - 1));
    }
  }
  if (fitted == 0 || 2 * fitted < examined || !lateness.ends_ignore_beginnings() ||
      !change_of_lateness.ends_ignore_beginnings())
    return std::nullopt;
  return Beat{std::llround(median(periods)), share_of(on_beat, examined)};
}

}  // namespace backstall::findings
