#include "policies/gain_meter.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

namespace backstall::policies {
namespace {

// Saving a whole core is worth a slowdown of 2%.
constexpr double kCpuTimePerWallTime = 50;
constexpr int kWinsToLeaveFirstBelief = 4;
constexpr int kWinsToReturnToIt = 3;
constexpr std::size_t kMinSamplesBetweenProbes = 4;
// Measuring takes about a microsecond, so of shorter calls that are let through only some are measured.
constexpr double kMinAlwaysMeasured = 200 * kMicrosecond;
constexpr std::uint32_t kShortCallsPerSample = 16;

}  // namespace

double GainMeter::Cost::total() const { return wall + cpu / kCpuTimePerWallTime; }

void GainMeter::Recent::add(const Cost& cost) {
  costs_.at(count_++ % costs_.size()) = cost;
  auto copy = costs_;
  const std::span sorted = std::span(copy).first(std::min(count_, copy.size()));
  std::ranges::sort(sorted, {}, &Cost::total);
  median_ = sorted[(sorted.size() - 1) / 2];
  lower_quartile_ = sorted[(sorted.size() - 1) / 4];
  scatter_ += (std::abs(cost.wall - median_.wall) - scatter_) / 16;
}

GainMeter::GainMeter(const Prior& prior)
    : pays_at_first_(prior.pays), pays_(prior.pays), min_gain_(prior.min_gain), set_up_(prior.set_up) {
  if (prior.other_wall) probes_.add({*prior.other_wall, *prior.other_wall});
}

// Times scatter, so the first belief is given up only for probes that beat even the better calls. Going back
// to it takes less.
bool GainMeter::beats_usual_way(const Cost& probe) const {
  const double usual = (pays_ == pays_at_first_ ? usual_.lower_quartile() : usual_.median()).total();
  return pays_ ? probe.total() * (1 - min_gain_) < usual : probe.total() < usual * (1 - min_gain_);
}

bool GainMeter::probe_is_due(double probe_units) const {
  if (wins_ > 0) return samples_since_probe_ > 0;
  if (samples_since_probe_ < kMinSamplesBetweenProbes) return false;
  const Cost& usual = usual_.median();
  double loss = usual.wall;
  if (probes_.count() > 0) {
    const Cost& other = probes_.newest();
    // The usual way has become slower than the other way was.
    if (beats_usual_way(other)) return true;
    // Even where both ways cost the same, probes stay rare.
    loss = std::max({other.wall - usual.wall, other.cpu - usual.cpu, usual.wall / 10});
  }
  // Where times scatter widely, a probe may cost much more than expected, and tells little.
  loss = std::max(loss, 3 * usual_.scatter());
  if (!set_up_) return time_since_probe_ >= kTimePerProbeCost * loss * probe_units;
  return time_since_probe_ >= kTimePerFirstProbeCost * (loss * probe_units + static_cast<double>(*set_up_));
}

auto GainMeter::next(double units, double probe_units) -> Step {
  if (probe_is_due(probe_units)) return {!pays_, true, true};
  const double usual_wall = usual_.median().wall * units;
  const bool is_measured = pays_ || wins_ > 0 || samples_since_probe_ < kMinSamplesBetweenProbes ||
                           usual_wall >= kMinAlwaysMeasured || ++short_calls_ % kShortCallsPerSample == 0;
  if (!is_measured) time_since_probe_ += usual_wall;
  return {pays_, false, is_measured};
}

void GainMeter::add(bool acted, const WorkSample& sample) {
  const auto wall = static_cast<double>(sample.wall);
  const Cost cost{wall / sample.units, static_cast<double>(sample.cpu) / sample.units};
  if (acted != pays_) return add_probe(cost);
  usual_.add(cost);
  ++samples_since_probe_;
  time_since_probe_ += wall;
}

void GainMeter::add_probe(const Cost& cost) {
  if (wins_ == 0) probes_ = {};
  probes_.add(cost);
  wins_ = beats_usual_way(cost) ? wins_ + 1 : 0;
  samples_since_probe_ = 0;
  time_since_probe_ = 0;
  set_up_.reset();
  if (wins_ < (pays_ == pays_at_first_ ? kWinsToLeaveFirstBelief : kWinsToReturnToIt)) return;
  pays_ = !pays_;
  std::swap(usual_, probes_);
  wins_ = 0;
}

}  // namespace backstall::policies
