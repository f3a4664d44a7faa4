#include "library/plan/cost_model.hpp"

namespace backstall::plan {
namespace {

// Rates are in bytes per second, and times in seconds.
constexpr double kKernelRate = 1.5e12;
constexpr double kBusRate = 40e9;  // In each direction.
// The copies through pinned memory share the host's cores and memory, whatever their direction.
constexpr double kHostCopyRate = 100e9;
constexpr double kPageFaultRate = 10e9;
constexpr double kCommandTime = 10e-6;
// From the end of a step until a step of another list that waits for it is under way. A transfer's time
// includes the copy of its first chunk.
constexpr double kLaunchLatency = 100e-6;
constexpr double kTransferLatency = 500e-6;

double seconds_of(const PassGraph& graph, const Strip& strip) {
  const PassShape& pass = graph.passes[strip.pass];
  std::uint64_t row_bytes = 0;
  for (const PlaneRead& read : pass.reads) row_bytes += graph.planes[read.plane].row_bytes;
  for (const std::uint32_t plane : pass.writes) row_bytes += graph.planes[plane].row_bytes;
  return kCommandTime + static_cast<double>(row_bytes * (strip.bottom - strip.top)) / kKernelRate;
}

// For each list, the time at which each count of its steps has ended.
class Timeline {
 public:
  explicit Timeline(const Schedule& schedule) : schedule_(schedule) {
    // Every step waits only for steps that can end before it, so this ends with all steps done.
    for (bool advanced = true; advanced;) {
      advanced = advance(schedule.uploads, uploads_);
      advanced = advance(schedule.launches, launches_) || advanced;
      advanced = advance(schedule.downloads, downloads_) || advanced;
    }
  }

  [[nodiscard]] double end() const { return std::max(launches_.back(), downloads_.back()); }

 private:
  template <class Step>
  bool advance(const std::vector<Step>& steps, std::vector<double>& ends) {
    const std::size_t before = ends.size();
    while (ends.size() <= steps.size() && is_known(steps[ends.size() - 1].after))
      ends.push_back(end_of(steps[ends.size() - 1], ends.back()));
    return ends.size() != before;
  }

  [[nodiscard]] bool is_known(const StepCounts& counts) const {
    return counts.uploads < uploads_.size() && counts.launches < launches_.size() &&
           counts.downloads < downloads_.size();
  }

  [[nodiscard]] double end_of(const PagedLaunch& launch, double previous) const {
    const double ready = std::max(uploads_[launch.after.uploads], downloads_[launch.after.downloads]);
    return std::max(previous, ready + kLaunchLatency) + seconds_of(schedule_.grid.graph(), launch.strip);
  }

  [[nodiscard]] double end_of(const PageTransfer& transfer, double previous) const {
    const StepCounts& after = transfer.after;
    const double ready =
        std::max({uploads_[after.uploads], launches_[after.launches], downloads_[after.downloads]});
    return std::max(previous, ready + kTransferLatency) + kCommandTime +
           static_cast<double>(schedule_.bytes_of(transfer)) / kBusRate;
  }

  const Schedule& schedule_;
  std::vector<double> uploads_{0};
  std::vector<double> launches_{0};
  std::vector<double> downloads_{0};
};

}  // namespace

double predicted_seconds(const Schedule& schedule) {
  const std::uint64_t moved = schedule.bytes_of(schedule.uploads) + schedule.bytes_of(schedule.downloads);
  return Timeline(schedule).end() + static_cast<double>(moved) / kHostCopyRate +
         static_cast<double>(schedule.spill_bytes) / kPageFaultRate;
}

}  // namespace backstall::plan
