#include "report/ranges.hpp"

#include <algorithm>
#include <map>

#include "model/busy_times.hpp"
#include "model/selection.hpp"
#include "report/timeline.hpp"
#include "report/totals.hpp"

namespace backstall::report {
namespace {

using namespace model;
using Scope = RangeScopes::Scope;

// Sums since the start of the run. A range's share is the difference between those at its ends.
struct RunningSums {
  Nanos waited = 0;
  Nanos device_time = 0;
  std::int64_t launches = 0;
  std::int64_t transfers = 0;
  std::int64_t transfer_bytes = 0;
  std::int64_t allocated_bytes = 0;

  void add(const RunningSums& other, std::int64_t sign = 1) {
    for (const auto field :
         {&RunningSums::waited, &RunningSums::device_time, &RunningSums::launches, &RunningSums::transfers,
          &RunningSums::transfer_bytes, &RunningSums::allocated_bytes})
      this->*field += sign * other.*field;
  }
};

struct Boundary {
  Nanos time;
  const RunningSums* sums;
  Index name;
  int sign;
};

// What each call adds to the sums. Give it the calls in the order of their starts.
class CallAmounts {
 public:
  CallAmounts(const Run& run, const MemoryUse& memory) : run_(run), transfers_(run.transfers) {
    for (Index index = 0; index < run.allocations.size(); ++index)
      allocations_.push_back({run.allocations[index].created, memory.owned[index].bytes});
    std::ranges::sort(allocations_, {}, &Made::call);
  }

  RunningSums of(Index index) {
    const Call& call = run_.calls[index];
    RunningSums sums{.waited = call.nested ? 0 : call.waited};
    for (const Command& command : run_.commands_of(call)) {
      sums.device_time += is_device_work(run_, command) ? command.duration() : 0;
      sums.launches += run_.counts_as_launch(command) ? 1 : 0;
    }
    for (; !transfers_.empty() && transfers_.front().call == index; transfers_ = transfers_.subspan(1)) {
      if (!moves_bytes(transfers_.front())) continue;
      ++sums.transfers;
      sums.transfer_bytes += static_cast<std::int64_t>(transfers_.front().host.bytes());
    }
    for (const Made* made = std::ranges::lower_bound(allocations_, index, {}, &Made::call);
         made != allocations_.end() && made->call == index; ++made)
      sums.allocated_bytes += static_cast<std::int64_t>(made->bytes);
    return call.outside ? RunningSums{} : sums;
  }

 private:
  struct Made {
    Index call;
    std::uint64_t bytes;
  };
  const Run& run_;
  std::span<const Transfer> transfers_;
  ReallocVector<Made> allocations_;
};

std::uint64_t peak_during(const Levels& levels, const TimeSet& times) {
  std::uint64_t peak = 0;
  for (const Interval& time : times.intervals()) {
    const Level* level = std::ranges::upper_bound(levels, time.begin, {}, &Level::time);
    if (level != levels.begin()) --level;
    for (; level != levels.end() && level->time < time.end; ++level) peak = std::max(peak, level->bytes);
  }
  return peak;
}

}  // namespace

void RangeTotals::add(const RangeTotals& other) {
  count += other.count;
  wall = std::max(wall, other.wall);
  waited += other.waited;
  device_time += other.device_time;
  launch_count += other.launch_count;
  transfer_count += other.transfer_count;
  transfer_bytes += other.transfer_bytes;
  allocated_bytes += other.allocated_bytes;
  peak_device_bytes = std::max(peak_device_bytes, other.peak_device_bytes);
}

std::vector<RangeTotals> range_totals_of(const Run& run, const MemoryUse& memory) {
  if (run.ranges.empty()) return {};
  const Levels levels = levels_of(memory.held);
  std::vector<RangeTotals> rows(run.range_names.size());
  std::map<Scope, RunningSums> running;
  ReallocVector<Boundary> boundaries;
  for (const std::span<const Range> ranges : ranges_by_name(run)) {
    const Index name = ranges.front().name;
    TimeSet open;
    for (const Range& range : ranges) open.add(range.time);
    open.close();
    rows[name] = {.name = run.range_names[name],
                  .count = ranges.size(),
                  .wall = open.total(),
                  .peak_device_bytes = peak_during(levels, open)};
    for (const auto& [scope, times] : RangeScopes::times_of(ranges)) {
      for (const Interval& time : times.intervals())
        boundaries.append(std::array{Boundary{time.begin, &running[scope], name, -1},
                                     Boundary{time.end, &running[scope], name, 1}});
    }
  }
  std::ranges::sort(boundaries, {}, &Boundary::time);

  std::vector<RunningSums> sums(rows.size());
  std::span<const Boundary> later = boundaries;
  const auto pass_boundaries = [&](Nanos time) {
    for (; !later.empty() && later.front().time <= time; later = later.subspan(1))
      sums[later.front().name].add(*later.front().sums, later.front().sign);
  };
  const RangeScopes scopes(run);
  CallAmounts amounts(run, memory);
  for (const Index index : run.calls_by_start) {
    const Thread& thread = run.threads[run.calls[index].thread];
    pass_boundaries(run.calls[index].start);
    const RunningSums amount = amounts.of(index);
    for (const Scope& scope : scopes.of_thread(thread.process, thread.id)) running[scope].add(amount);
  }
  pass_boundaries(INT64_MAX);

  for (std::size_t name = 0; name < rows.size(); ++name) {
    RangeTotals& row = rows[name];
    row.waited = sums[name].waited;
    row.device_time = sums[name].device_time;
    row.launch_count = static_cast<std::uint64_t>(sums[name].launches);
    row.transfer_count = static_cast<std::uint64_t>(sums[name].transfers);
    row.transfer_bytes = static_cast<std::uint64_t>(sums[name].transfer_bytes);
    row.allocated_bytes = static_cast<std::uint64_t>(sums[name].allocated_bytes);
  }
  std::erase_if(rows, [](const RangeTotals& row) { return row.count == 0; });
  std::ranges::stable_sort(rows, std::greater(), &RangeTotals::wall);
  return rows;
}

}  // namespace backstall::report
