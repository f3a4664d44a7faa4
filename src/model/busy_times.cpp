#include "model/busy_times.hpp"

#include <algorithm>

#include "model/intervals.hpp"

namespace backstall::model {

bool is_device_work(const Run& run, const Command& command) {
  const Call& call = run.calls[command.call];
  if (call.operation != trace::Operation::kCommand) return call.operation != trace::Operation::kOrder;
  const Index device = run.device_of(command);
  return !run.function_of(call).has(trace::FunctionInfo::kRunsOnHost) || device == kNone ||
         !run.devices[device].is_gpu();
}

BusyTimes::BusyTimes(const Run& run) : run_(run) {
  for (Index index = 0; index < run.commands.size(); ++index) {
    const Command& command = run.commands[index];
    if (command.duration() > 0 && is_device_work(run, command)) commands_.push_back(index);
  }
  const auto start_of = [&](Index command) { return run.commands[command].start; };
  if (!std::ranges::is_sorted(commands_, {}, start_of)) std::ranges::stable_sort(commands_, {}, start_of);
  UnionLength busy;
  std::size_t kept = 0;
  for (const Index command : commands_) {
    busy.add(time_of(command));
    if (busy.total() > std::exchange(total_, busy.total())) commands_[kept++] = command;
  }
  commands_.truncate(kept);
}

Interval BusyTimes::span() const {
  return commands_.empty() ? Interval{}
                           : Interval{time_of(commands_.front()).begin, time_of(commands_.back()).end};
}

Nanos BusyTimes::within(Interval window) const {
  UnionLength busy(window.begin);
  const auto end_of = [this](Index command) { return time_of(command).end; };
  for (const Index* each = std::ranges::upper_bound(commands_, window.begin, {}, end_of);
       each != commands_.end() && time_of(*each).begin < window.end; ++each) {
    busy.add({time_of(*each).begin, std::min(end_of(*each), window.end)});
  }
  return busy.total();
}

Nanos BusyTimes::total_with_calls() const {
  UnionLength either;
  const Index* next = commands_.begin();
  const auto add_commands_before = [&](Nanos time) {
    for (; next != commands_.end() && time_of(*next).begin < time; ++next) either.add(time_of(*next));
  };
  for (const Index index : run_.calls_by_start) {
    const Call& call = run_.calls[index];
    add_commands_before(call.start);
    either.add({call.start, call.end()});
  }
  add_commands_before(INT64_MAX);
  return either.total();
}

}  // namespace backstall::model
