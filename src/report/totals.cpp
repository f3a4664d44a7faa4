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
std::string key_of(const RangeTotals& row) { return row.name; }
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

std::vector<std::int64_t> used_axes(const auto& sizes) {
  return {sizes.begin(), std::ranges::find(sizes, 0U)};
}

KernelSetup setup_of(const Run& run, const Command& launch) {
  KernelSetup setup{.global_size = used_axes(run.work_items_of(launch))};
  const KernelVariant* variant = run.variant_of(launch);
  if (variant == nullptr) return setup;
  setup.local_size = used_axes(variant->local_size);
  // A size that the kernel itself requires always has three axes.
  if (!setup.global_size.empty())
    setup.local_size.resize(std::min(setup.local_size.size(), setup.global_size.size()));
  if (variant->has(trace::KernelVariant::kHasMemorySizes)) {
    setup.local_bytes = variant->local_bytes;
    setup.private_bytes = variant->private_bytes;
  }
  if (const Build* build = run.build_of(launch)) setup.build_options = build->options;
  return setup;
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
  if (times && other.times) {
    // The single times are gone, so the median is that of the run with more of them.
    times = {std::min(times->min, other.times->min),
             other.timed > timed ? other.times->median : times->median,
             std::max(times->max, other.times->max)};
  } else if (other.times) {
    times = other.times;
  }
  if (other.device_time > device_time) setup = other.setup;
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
  launch_count += other.launch_count;
  transfer_bytes += other.transfer_bytes;
  device_times_sampled = device_times_sampled || other.device_times_sampled;
  add_rows(calls, other.calls, &CallTotals::wall);
  add_rows(kernels, other.kernels, &KernelTotals::device_time);
  add_rows(transfers, other.transfers, &TransferTotals::time);
  add_rows(ranges, other.ranges, &RangeTotals::wall);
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

std::vector<KernelTotals> kernel_totals_of(const Run& run) {
  std::vector<KernelTotals> kernels;
  kernels.reserve(run.kernel_names.size());
  for (const std::string& name : run.kernel_names) kernels.push_back({name});
  for (std::size_t index = 0; index < run.kernel_signatures.size(); ++index)
    kernels[index].signature = run.kernel_signatures[index];
  std::vector<ReallocVector<Nanos>> durations(kernels.size());
  std::vector<Nanos> shape_times(run.shapes.size());
  std::vector<const Command*> typical(kernels.size());
  for (const Command& command : run.commands) {
    if (command.kernel == kNone) continue;
    KernelTotals& kernel = kernels[command.kernel];
    ++kernel.count;
    kernel.device_time += command.duration();
    if (command.timed) durations[command.kernel].push_back(command.duration());
    if (command.shape == kNone) continue;
    shape_times[command.shape] += command.duration();
    const Command*& launch = typical[command.kernel];
    if (launch == nullptr || shape_times[command.shape] > shape_times[launch->shape]) launch = &command;
  }
  for (std::size_t index = 0; index < kernels.size(); ++index) {
    ReallocVector<Nanos>& times = durations[index];
    std::ranges::sort(times);
    kernels[index].timed = times.size();
    if (!times.empty()) kernels[index].times = {times.front(), times[(times.size() - 1) / 2], times.back()};
    if (typical[index] != nullptr) kernels[index].setup = setup_of(run, *typical[index]);
  }
  std::erase_if(kernels, [](const KernelTotals& kernel) { return kernel.count == 0; });
  std::ranges::stable_sort(kernels, std::greater(), &KernelTotals::device_time);
  return kernels;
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
