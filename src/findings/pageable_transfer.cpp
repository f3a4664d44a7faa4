#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "findings/finding.hpp"
#include "findings/transfer_facts.hpp"

namespace backstall::findings {

using namespace model;

namespace {

// Transfers to one device, or from it.
struct Lane {
  std::vector<Index> pageable;
  std::uint64_t bytes = 0;
  Nanos time = 0;
  std::uint64_t pinned_bytes = 0;
  Nanos pinned_time = 0;
};

// By the device's figures, or else by the program's own pinned transfers. 0 if neither is there.
double pinned_rate(const Run& run, Index device, bool upload, const Lane& lane) {
  if (const std::optional<DeviceCalibration> figures = run.calibration_of(device)) {
    const auto pinned =
        static_cast<double>(upload ? figures->pinned_write_bytes_per_s : figures->pinned_read_bytes_per_s);
    const auto pageable = static_cast<double>(upload ? figures->pageable_write_bytes_per_s
                                                     : figures->pageable_read_bytes_per_s);
    // Where pinning gains nothing, a slow transfer has some other cause.
    return staging_pays(pageable, pinned) ? pinned : 0;
  }
  return device != kNone && run.devices[device].is_gpu()
             ? share_of(lane.pinned_bytes, to_seconds(lane.pinned_time))
             : 0;
}

}  // namespace

void find_pageable_transfers(const AnalysisContext& context, Findings& findings) {
  constexpr double kFarBelow = 2;
  const Run& run = context.run;
  std::map<std::pair<Index, bool>, Lane> lanes;
  for (Index index = 0; index < run.transfers.size(); ++index) {
    const Transfer& transfer = run.transfers[index];
    if (!is_large(transfer)) continue;
    Lane& lane = lanes[{device_of(run, transfer), transfer.is_upload()}];
    (transfer.pinned ? lane.pinned_bytes : lane.bytes) += transfer.host.bytes();
    (transfer.pinned ? lane.pinned_time : lane.time) += copy_time(run, transfer);
    if (!transfer.pinned) lane.pageable.push_back(index);
  }

  std::vector<std::pair<Index, double>> factors;
  CallSiteWeights places;
  std::uint64_t bytes = 0;
  std::uint64_t page_faults = 0;
  Nanos time = 0;
  Nanos pinned_time = 0;
  Nanos blocking_time = 0;
  for (const auto& [way, lane] : lanes) {
    const double rate = pinned_rate(run, way.first, way.second, lane);
    if (rate * to_seconds(lane.time) < kFarBelow * static_cast<double>(lane.bytes)) continue;
    for (const Index index : lane.pageable) {
      const Transfer& transfer = run.transfers[index];
      const Nanos taken = copy_time(run, transfer);
      const Nanos needed = std::min(taken, from_seconds(static_cast<double>(transfer.host.bytes()) / rate));
      factors.emplace_back(transfer.command, share_of(needed, taken));
      places.add(run.calls[transfer.call], taken - needed);
      bytes += transfer.host.bytes();
      page_faults += transfer.page_faults;
      time += taken;
      pinned_time += needed;
      if (run.commands[transfer.command].blocking) blocking_time += taken;
    }
  }
  if (!matters_in(run, time - pinned_time)) return;

  const double rate = share_of(bytes, to_seconds(time));
  const double reachable_rate = share_of(bytes, to_seconds(pinned_time));
  const bool many_faults = page_faults * 4096 > bytes / 10;
  findings.push_back({
      .id = "pageable-transfer",
      .title = fmt::format("{} moved {} at {}, where pinned memory reaches {}{}",
                           count_text(factors.size(), "transfer"), bytes_text(bytes), rate_text(rate),
                           rate_text(reachable_rate),
                           many_faults ? "; they took " + count_text(page_faults, "page fault") : ""),
      .advice = fmt::format(
          "Keep the host's data in memory that you map once from a CL_MEM_ALLOC_HOST_PTR buffer.{}",
          many_faults ? " Reuse destinations too: the first touch of a page is slow." : ""),
      .fix = blocking_time > time / 2 ? "transfers" : "",
      .where = places.heaviest(run),
      .moments = places.moments(),
      .evidence = {{"count", factors.size()},
                   {"bytes", bytes},
                   {"copy_s", to_seconds(time)},
                   {"bytes_per_s", rate},
                   {"pinned_bytes_per_s", reachable_rate},
                   {"page_faults", page_faults}},
      .what_if =
          [&run, factors = std::move(factors)](WhatIf& changes) {
            for (const auto& [command, factor] : factors) {
              changes.scale_command(command, factor);
              changes.scale_call(run.commands[command].call, factor);
            }
          },
  });
}

}  // namespace backstall::findings
