// The rule launch-shape: a kernel's work-groups are too small, or too few, to use most of the device.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "findings/rules.hpp"

namespace backstall::findings {

using namespace model;

namespace {

// A warp of 32 work-items that runs a group of 33 uses just over a half.
constexpr double kMaxUsedShare = 0.55;

// How one launch uses its device.
struct Occupancy {
  Cause cause{};
  double group_size = 0;
  double groups = 0;
  double lanes = 0;  // Work-items that the device runs in step.
  double units = 0;
  double used_share = 1;
  // What the kernel's time would be multiplied by, if the same work-items were grouped well.
  double cured_time = 1;
};

// The largest work-group that a driver can choose, as its size must divide the global size on each axis.
double largest_even_group(const Extent& items, std::uint64_t max_size) {
  std::uint64_t group = 1;
  for (const std::uint64_t size : items) {
    std::uint64_t divisor = std::min(std::max<std::uint64_t>(size, 1), max_size / group);
    while (size % divisor != 0) --divisor;
    group *= divisor;
  }
  return static_cast<double>(group);
}

// Nothing if the launch uses the device well, or if too little is known of it.
std::optional<Occupancy> poor_occupancy(const Run& run, const Command& command) {
  const KernelVariant* variant = run.variant_of(command);
  const Extent extent = run.work_items_of(command);
  if (variant == nullptr || extent[0] == 0 || run.device_of(command) == kNone) return std::nullopt;
  const Device& device = run.devices[run.device_of(command)];
  if (device.has(trace::Device::kAccelerator)) return std::nullopt;
  const double items = product_of(extent);
  // Where a driver does not tell, these are what the smallest devices of the kind have.
  const double lanes = device.is_gpu() ? (variant->group_multiple != 0 ? variant->group_multiple : 32) : 8;
  const double units = device.compute_units != 0 ? device.compute_units : (device.is_gpu() ? 8 : 2);
  const bool driver_chooses = variant->has(trace::KernelVariant::kDriverChoosesGroups);
  double group = product_of(variant->local_size);
  if (driver_chooses) {
    group = variant->has(trace::KernelVariant::kUnevenGroups) || variant->max_group_size == 0
                ? lanes
                : largest_even_group(extent, std::min(variant->max_group_size, 4096U));
    // The driver is taken to choose well among the sizes that it can.
    group = std::min(group, lanes);
  }
  const double groups = std::ceil(items / group);
  const auto lane_share = [&](double size) { return size / (std::ceil(size / lanes) * lanes); };
  // A CPU runs the rest of a group in a loop, so only a very small group is slow there.
  const bool wastes_lanes = device.is_gpu() ? lane_share(group) <= kMaxUsedShare : group < 4;
  const double unit_share = std::min(groups / units, 1.0);
  const double used = (wastes_lanes ? lane_share(group) : 1) * unit_share;
  const double cured_time = used / std::min(items / (lanes * units), 1.0);
  if (wastes_lanes && items >= lanes * units) {
    return Occupancy{driver_chooses ? Cause::kGlobalSizeForcesGroups : Cause::kSmallGroups,
                     group,
                     groups,
                     lanes,
                     units,
                     used,
                     cured_time};
  }
  // One work-item on a few cores is how programs run a serial step.
  if (unit_share > 0.5 || (items == 1 && units < 4)) return std::nullopt;
  const bool can_regroup = cured_time <= 0.5;
  return Occupancy{can_regroup ? Cause::kFewGroups : Cause::kFewWorkItems,
                   group,
                   groups,
                   lanes,
                   units,
                   used,
                   can_regroup ? cured_time : 1};
}

// The launches of one kernel that have one cause.
struct PoorLaunches {
  Occupancy longest;
  Index longest_command = kNone;
  Nanos time = 0;
  bool timed = false;
  std::vector<std::pair<Index, float>> cured_times;
  CallSiteWeights places;
};

std::string problem_text(const Occupancy& shape, double items, const ApiTerms& terms) {
  const auto count = [](double number, std::string_view noun) {
    return count_text(static_cast<std::uint64_t>(std::min(number, 1e18)), noun);
  };
  if (shape.cause == Cause::kSmallGroups)
    return fmt::format("in {}s of {}, where the device runs {} at once", terms.work_group, shape.group_size,
                       shape.lanes);
  if (shape.cause == Cause::kGlobalSizeForcesGroups) {
    return fmt::format(
        "over {}, which no work-group larger than {} divides, where the device runs {} at once",
        count(items, "work-item"), shape.group_size, shape.lanes);
  }
  return fmt::format("with {} in {}, too few to occupy the device", count(items, terms.work_item),
                     count(shape.groups, terms.work_group));
}

Finding finding_of(const AnalysisContext& context, PoorLaunches launches) {
  const Run& run = context.run;
  const Occupancy& shape = launches.longest;
  const Command& example = run.commands[launches.longest_command];
  const std::string& kernel = run.kernel_names[example.kernel];
  const double items = product_of(run.work_items_of(example));
  const bool are_small = shape.cause == Cause::kSmallGroups || shape.cause == Cause::kGlobalSizeForcesGroups;
  const char* cause =
      are_small ? (shape.cause == Cause::kSmallGroups ? "small-groups" : "global-size") : "few-groups";
  Finding finding{
      .title = fmt::format(
          "The kernel \"{}\" ran for {} {}", kernel, time_text(launches.time),
          problem_text(shape, items, context.advisor.terms_of(run.api_of(run.calls[example.call]).name))),
      .diagnoses = {{shape.cause,
                     run.api_of(run.calls[example.call]).name,
                     {{"lanes", fmt::format("{}", shape.lanes)}}}},
      .where = launches.places.heaviest(run),
      .moments = launches.places.moments(),
      .evidence = {{"cause", std::string(cause)},
                   {"kernel", kernel},
                   {"count", launches.cured_times.size()},
                   {"device_s", to_seconds(launches.time)},
                   {"work_items", static_cast<std::uint64_t>(std::min(items, 1e18))},
                   {"group_size", static_cast<std::uint64_t>(std::min(shape.group_size, 1e18))},
                   {"used_share", shape.used_share}},
      .cost = launches.time};
  // Whether the work can be cut into more work-items, only the kernel's author knows.
  if (shape.cause == Cause::kFewWorkItems) return finding;
  finding.what_if = [cured = std::move(launches.cured_times)](WhatIf& changes) {
    for (const auto& [command, factor] : cured) changes.scale_running(command, factor);
  };
  return finding;
}

}  // namespace

void find_launch_shapes(const AnalysisContext& context, Findings& findings) {
  // A shorter launch is mostly latency, whatever its shape.
  constexpr Nanos kMinDuration = 100 * kMicrosecond;
  const Run& run = context.run;
  Nanos kernel_time = 0;
  for (const Command& command : run.commands) kernel_time += run.is_launch(command) ? command.duration() : 0;
  const bool kernels_share_device = kernel_time > context.device_busy.total() * 3 / 2;

  std::map<std::pair<Index, Cause>, PoorLaunches> by_kernel;
  std::pair<Index, Index> known_shape{kNone, kNone};
  std::optional<Occupancy> shape;
  for (const Command& command : run.commands) {
    if (command.kernel == kNone || command.is_part || command.duration() < kMinDuration) continue;
    if (const std::pair key{command.shape, command.queue}; std::exchange(known_shape, key) != key)
      shape = poor_occupancy(run, command);
    if (!shape ||
        (kernels_share_device && (shape->cause == Cause::kFewGroups || shape->cause == Cause::kFewWorkItems)))
      continue;
    PoorLaunches& launches = by_kernel[{command.kernel, shape->cause}];
    if (launches.longest_command == kNone ||
        command.duration() > run.commands[launches.longest_command].duration()) {
      launches.longest = *shape;
      launches.longest_command = run.index_of(command);
    }
    launches.time += command.duration();
    launches.timed = launches.timed || command.timed;
    launches.cured_times.push_back(
        {run.index_of(command), static_cast<float>(std::min(shape->cured_time, 1.0))});
    launches.places.add(run.calls[command.call], command.duration());
  }
  for (auto& [key, launches] : by_kernel) {
    if (!launches.timed || launches.time < real_share(context, 0.15)) continue;
    if (std::ranges::any_of(launches.cured_times, [&](const auto& each) {
          return context.frameworks.is_users_launch(run.commands[each.first]);
        }))
      findings.push_back(finding_of(context, std::move(launches)));
  }
}

}  // namespace backstall::findings
