#include "model/coarse_cpu.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "base/cpu_evidence.hpp"
#include "model/plausibility.hpp"
#include "text/units.hpp"

namespace backstall::model {
namespace {

// The share of a core that each function's calls used, by their length. A driver may spin in short waits and
// sleep in long ones, so only calls of about the same length are pooled.
class CoreShares {
 public:
  explicit CoreShares(const Run& run) {
    for (const Call& call : run.calls) {
      if (call.cpu < 0) continue;
      Pool& pool = pools_[key_of(call)];
      pool.wall += static_cast<double>(call.duration);
      pool.cpu += static_cast<double>(call.cpu);
      pool.evidence.add(call.duration, cpu_step_of(run));
    }
  }

  [[nodiscard]] std::optional<double> of(const Call& call) const {
    constexpr int kMaxDoublings = 2;
    const auto [function, length] = key_of(call);
    for (int reach = 0; reach <= kMaxDoublings; ++reach) {
      Pool sum;
      const auto end = pools_.upper_bound({function, length + reach});
      for (auto each = pools_.lower_bound({function, length - reach}); each != end; ++each) {
        sum.wall += each->second.wall;
        sum.cpu += each->second.cpu;
        sum.evidence.add(each->second.evidence);
      }
      if (sum.evidence.suffices()) return std::min(sum.cpu / sum.wall, 1.0);
    }
    return std::nullopt;
  }

 private:
  struct Pool {
    double wall = 0;
    double cpu = 0;
    CpuEvidence evidence;
  };
  using Key = std::pair<trace::FunctionId, int>;

  static Key key_of(const Call& call) {
    return {call.function, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(call.duration)))};
  }

  std::map<Key, Pool> pools_;
};

void share_out_cpu(Run& run) {
  // The reading of a call this long is within a few percent.
  const Nanos exact_enough = 4 * kMinStepsInSpan * cpu_step_of(run);
  const CoreShares shares(run);
  std::vector<Nanos> unknown(run.totals.size());
  for (FunctionTotals& totals : run.totals) totals.cpu = 0;
  for (Call& call : run.calls) {
    const bool is_measured = call.cpu >= 0;
    if (!is_measured && call.cpu != trace::Call::kNotSampled) continue;
    if (is_measured && call.duration >= exact_enough) {
      call.cpu = std::min(call.cpu, call.duration);
    } else {
      const std::optional<double> share = shares.of(call);
      call.cpu = share ? scaled(call.duration, *share) : -1;
    }
    if (!is_measured || call.cpu < 0) call.cpu_clock = -1;
    if (call.outside) continue;
    FunctionTotals& totals = run.totals[call.function];
    totals.cpu = bounded(totals.cpu + std::max<Nanos>(call.cpu, 0));
    totals.cpu_estimated += is_measured ? 0 : 1;
    if (call.cpu < 0) unknown[call.function] = bounded(unknown[call.function] + call.duration);
  }
  for (std::size_t function = 0; function < unknown.size(); ++function) {
    FunctionTotals& totals = run.totals[function];
    if (unknown[function] > totals.wall / 10) totals.cpu_measured = totals.cpu_estimated = 0;
  }
}

// The readings that are dropped are then interpolated, like those of calls that were not sampled.
void thin_out_clock_readings(Run& run) {
  struct Stretch {
    Call* last = nullptr;
    Nanos last_reading = -1;  // That call's own, even if it was dropped.
    Nanos pauses = 0;         // Since the latest reading that was kept.
  };
  const Nanos min_pauses = kMinStepsInSpan * cpu_step_of(run);
  std::vector<Stretch> stretches(run.threads.size());
  for (Call& call : run.calls) {
    if (call.nested || call.cpu < 0) continue;
    Stretch& stretch = stretches[call.thread];
    const Nanos pause = stretch.last != nullptr ? call.start - stretch.last->end() : min_pauses;
    // A long pause is measured by itself.
    if (pause >= min_pauses && stretch.last != nullptr) stretch.last->cpu_clock = stretch.last_reading;
    stretch = {&call, call.cpu_clock, bounded(stretch.pauses + pause)};
    if (stretch.pauses < min_pauses) call.cpu_clock = -1;
    if (call.cpu_clock >= 0) stretch.pauses = 0;
  }
}

}  // namespace

void pool_coarse_cpu_times(Run& run) {
  share_out_cpu(run);
  thin_out_clock_readings(run);
}

Nanos waits_with_unknown_cpu(const Run& run) {
  if (cpu_step_of(run) == 0) return 0;
  Nanos sum = 0;
  for (const Call& call : run.calls) {
    if (call.cpu < 0 && call.returned && !call.nested) sum = bounded(sum + call.waited);
  }
  return sum;
}

}  // namespace backstall::model
