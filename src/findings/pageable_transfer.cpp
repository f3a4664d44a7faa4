// The rule pageable-transfer: large copies from or to ordinary host memory, which pinned memory would speed
// up.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "findings/fix_reach.hpp"
#include "findings/rules.hpp"
#include "findings/transfer_facts.hpp"

namespace backstall::findings {

using namespace model;

namespace {

// The large transfers of one device in one direction.
struct TransferGroup {
  std::vector<Index> pageable;
  std::uint64_t bytes = 0;
  Nanos time = 0;
  std::uint64_t pinned_bytes = 0;
  Nanos pinned_time = 0;
};

// The rate of pinned transfers, from the program's own on a GPU, or else from the device's calibration. It is
// 0 if neither is there.
double pinned_rate(const Run& run, Index device, bool upload, const TransferGroup& group) {
  if (device != kNone && run.devices[device].is_gpu() && group.pinned_time > 0)
    return share_of(group.pinned_bytes, to_seconds(group.pinned_time));
  const std::optional<DeviceCalibration> calibration = run.calibration_of(device);
  if (!calibration) return 0;
  const auto pinned = static_cast<double>(upload ? calibration->pinned_write_bytes_per_s
                                                 : calibration->pinned_read_bytes_per_s);
  const auto pageable = static_cast<double>(upload ? calibration->pageable_write_bytes_per_s
                                                   : calibration->pageable_read_bytes_per_s);
  // Where pinning gains nothing, a slow transfer has some other cause.
  return staging_pays(pageable, pinned) ? pinned : 0;
}

// The program's memory is still pageable in a run with the fix, so the transfers alone do not show the cure.
bool fix_staged_most(const AnalysisContext& context, const FixReach& reach) {
  std::uint64_t count = 0;
  std::uint64_t staged = 0;
  for (const Transfer& transfer : context.run.transfers) {
    if (!is_large_and_pageable(transfer) || !reach.can_stage(transfer)) continue;
    if (staged == 0)
      staged = context.times_fixed(
          {Cause::kCanBeStaged, context.run.api_of(context.run.calls[transfer.call]).name});
    ++count;
  }
  return 2 * staged > count;
}

}  // namespace

void find_pageable_transfers(const AnalysisContext& context, Findings& findings) {
  constexpr double kMinSpeedup = 2;
  const Run& run = context.run;
  const FixReach reach(run);
  const bool were_staged = fix_staged_most(context, reach);
  std::map<std::pair<Index, bool>, TransferGroup> groups;
  for (Index index = 0; index < run.transfers.size(); ++index) {
    const Transfer& transfer = run.transfers[index];
    if (!is_large(transfer) || (were_staged && !transfer.pinned && reach.can_stage(transfer))) continue;
    TransferGroup& group = groups[{device_of(run, transfer), transfer.is_upload()}];
    (transfer.pinned ? group.pinned_bytes : group.bytes) += transfer.host.bytes();
    (transfer.pinned ? group.pinned_time : group.time) += copy_time(run, transfer);
    if (!transfer.pinned) group.pageable.push_back(index);
  }

  std::vector<std::pair<Index, double>> factors;
  CallSiteWeights places;
  std::uint64_t bytes = 0;
  std::uint64_t page_faults = 0;
  Nanos time = 0;
  Nanos pinned_time = 0;
  Nanos fixable_time = 0;
  Index last_call = kNone;
  for (const auto& [key, group] : groups) {
    const double rate = pinned_rate(run, key.first, key.second, group);
    if (rate * to_seconds(group.time) < kMinSpeedup * static_cast<double>(group.bytes)) continue;
    for (const Index index : group.pageable) {
      const Transfer& transfer = run.transfers[index];
      const Nanos taken = copy_time(run, transfer);
      const Nanos needed = std::min(taken, from_seconds(static_cast<double>(transfer.host.bytes()) / rate));
      factors.emplace_back(index, share_of(needed, taken));
      places.add(run.calls[transfer.call], taken - needed);
      bytes += transfer.host.bytes();
      // Each transfer of a call carries the page faults of the whole call.
      if (std::exchange(last_call, transfer.call) != transfer.call) page_faults += transfer.page_faults;
      time += taken;
      pinned_time += needed;
      if (reach.can_stage(transfer)) fixable_time += taken;
    }
  }
  if (!time_matters(run, time - pinned_time)) return;

  const double rate = share_of(bytes, to_seconds(time));
  const double reachable_rate = share_of(bytes, to_seconds(pinned_time));
  const bool many_faults = page_faults * 4096 > bytes / 10;
  const std::string& api = run.api_of(run.calls[last_call]).name;
  std::vector<Diagnosis> diagnoses{{Cause::kPageableMemory, api}};
  if (fixable_time > time / 2) diagnoses.push_back({Cause::kCanBeStaged, api});
  if (many_faults) diagnoses.push_back({Cause::kPageFaults, api});
  findings.push_back({
      .title = fmt::format("{} moved {} at {}, where pinned memory reaches {}{}",
                           count_text(factors.size(), "transfer"), bytes_text(bytes), rate_text(rate),
                           rate_text(reachable_rate),
                           many_faults ? "; they took " + count_text(page_faults, "page fault") : ""),
      .diagnoses = std::move(diagnoses),
      .where = places.heaviest(run),
      .moments = places.moments(),
      .evidence = {{"count", factors.size()},
                   {"bytes", bytes},
                   {"copy_s", to_seconds(time)},
                   {"bytes_per_s", rate},
                   {"pinned_bytes_per_s", reachable_rate},
                   {"page_faults", run.can_measure(platform::SystemDescription::kPageFaults)
                                       ? Value(page_faults)
                                       : Value()}},
      .what_if =
          [&run, factors = std::move(factors)](WhatIf& changes) {
            for (const auto& [transfer, factor] : factors)
              scale_transfer(run, run.transfers[transfer], factor, changes);
          },
      .cost = time,
  });
}

}  // namespace backstall::findings
