#include "report/totals.hpp"

#include <algorithm>
#include <map>

#include "findings/transfer_facts.hpp"
#include "model/places.hpp"

namespace backstall::report {
namespace {

using namespace model;

std::string key_of(const CallTotals& row) { return row.name; }
std::string key_of(const KernelTotals& row) { return row.name; }
std::string key_of(const TransferTotals& row) {
  return row.name + ' ' + row.direction + (row.pinned ? " pinned " : " pageable ") + row.where;
}

template <class Row, class Time>
void add_rows(std::vector<Row>& rows, const std::vector<Row>& more, Time time) {
  std::map<std::string, std::size_t> known;
  for (std::size_t i = 0; i < rows.size(); ++i) known.emplace(key_of(rows[i]), i);
  for (const Row& row : more) {
    const auto [entry, is_new] = known.try_emplace(key_of(row), rows.size());
    if (is_new) {
      rows.push_back(row);
    } else {
      rows[entry->second].add(row);
    }
  }
  std::ranges::stable_sort(rows, std::greater(), time);
}

std::optional<Nanos> sum_of_known(std::optional<Nanos> first, std::optional<Nanos> second) {
  return first && second ? *first + *second : std::max(first, second);
}

}  // namespace

void CallTotals::add(const CallTotals& other) {
  count += other.count;
  failures += other.failures;
  untimed += other.untimed;
  cpu_measured += other.cpu_measured;
  cpu_estimated += other.cpu_estimated;
  page_faults += other.page_faults;
  has_page_faults = has_page_faults && other.has_page_faults;
  wall += other.wall;
  cpu += other.cpu;
}

void KernelTotals::add(const KernelTotals& other) {
  count += other.count;
  timed += other.timed;
  device_time += other.device_time;
}

void TransferTotals::add(const TransferTotals& other) {
  count += other.count;
  bytes += other.bytes;
  time += other.time;
}

void Totals::add_parallel(const Totals& other) {
  wall = std::max(wall, other.wall);
  cpu = sum_of_known(cpu, other.cpu);
  device_busy = sum_of_known(device_busy, other.device_busy);
  peak_device_bytes = std::max(peak_device_bytes, other.peak_device_bytes);
  reachable_peak_bytes = std::max(reachable_peak_bytes, other.reachable_peak_bytes);
  call_count += other.call_count;
  device_times_sampled = device_times_sampled || other.device_times_sampled;
  add_rows(calls, other.calls, &CallTotals::wall);
  add_rows(kernels, other.kernels, &KernelTotals::device_time);
  add_rows(transfers, other.transfers, &TransferTotals::time);
}

std::vector<CallTotals> call_totals_of(const Run& run) {
  std::vector<CallTotals> calls;
  for (std::size_t number = 0; number < run.totals.size(); ++number) {
    if (run.totals.at(number).count > 0)
      calls.push_back({run.totals.at(number), run.functions[static_cast<trace::FunctionId>(number)].name,
                       run.can_measure(platform::SystemDescription::kPageFaults)});
  }
  std::ranges::stable_sort(calls, std::greater(), &CallTotals::wall);
  return calls;
}

std::vector<TransferTotals> transfer_totals_of(const Run& run) {
  std::map<std::tuple<trace::FunctionId, trace::Transfer::Direction, bool, Index>, TransferTotals> by_stack;
  for (const Transfer& transfer : run.transfers) {
    const Call& call = run.calls[transfer.call];
    by_stack[{call.function, transfer.direction, transfer.pinned, call.stack}].add(
        {.count = 1, .bytes = transfer.host.bytes(), .time = findings::copy_time(run, transfer)});
  }
  std::vector<TransferTotals> named;
  for (const auto& [key, sum] : by_stack) {
    const auto& [function, direction, pinned, stack] = key;
    named.push_back({run.functions[function].name, direction_name(direction), pinned, place_of(run, stack),
                     sum.count, sum.bytes, sum.time});
  }
  std::vector<TransferTotals> by_place;
  add_rows(by_place, named, &TransferTotals::time);
  return by_place;
}

const char* direction_name(trace::Transfer::Direction direction) {
  switch (direction) {
    case trace::Transfer::kToDevice: return "to-device";
    case trace::Transfer::kToHost: return "to-host";
    case trace::Transfer::kMap: return "map";
    case trace::Transfer::kUnmap: return "unmap";
    default: return "other";
  }
}

}  // namespace backstall::report
