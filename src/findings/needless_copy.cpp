// The rule needless-copy: copies to and from a device that could use the host's memory in place.

#include <fmt/core.h>

#include "findings/rules.hpp"
#include "findings/transfer_facts.hpp"

namespace backstall::findings {

using namespace model;

namespace {

bool could_be_mapped(const Run& run, const Transfer& transfer) {
  constexpr std::uint64_t kMinBytes = 64 << 10;
  const Index device = device_of(run, transfer);
  // A driver may keep an image in a layout of its own, so mapping one may copy it too.
  return (transfer.is_upload() || transfer.is_download()) && transfer.host.bytes() >= kMinBytes &&
         device != kNone && run.devices[device].has(trace::Device::kSharesHostMemory) &&
         transfer.allocation != kNone &&
         run.allocations[transfer.allocation].type == trace::Allocation::kBuffer;
}

}  // namespace

void find_needless_copies(const AnalysisContext& context, Findings& findings) {
  const Run& run = context.run;
  ReallocVector<Index> copies;
  CallSiteWeights places;
  Nanos time = 0;
  std::uint64_t bytes = 0;
  for (Index index = 0; index < run.transfers.size(); ++index) {
    const Transfer& transfer = run.transfers[index];
    if (!could_be_mapped(run, transfer)) continue;
    copies.push_back(index);
    places.add(run.calls[transfer.call], copy_time(run, transfer));
    time += copy_time(run, transfer);
    bytes += transfer.host.bytes();
  }
  const Nanos min_time = std::max(real_share(context, 0.2), run.active_time() / 10);
  // Loading the input and fetching the result once is worth a word only if it takes long.
  if (time < min_time || (copies.size() < 4 && time < 250 * kMillisecond)) return;
  const Device& device = run.devices[device_of(run, run.transfers[copies.front()])];
  findings.push_back({
      .title = fmt::format("{} copied {} in {}, though the device shares the host's memory",
                           count_text(copies.size(), "transfer"), bytes_text(bytes), time_text(time)),
      .diagnoses = {{Cause::kDeviceSharesHostMemory, run.api_of(device).name}},
      .where = places.heaviest(run),
      .moments = places.moments(),
      .evidence =
          {{"count", copies.size()}, {"bytes", bytes}, {"copy_s", to_seconds(time)}, {"device", device.name}},
      .what_if =
          [&run, copies = std::move(copies)](WhatIf& changes) {
            for (const Index copy : copies) scale_transfer(run, run.transfers[copy], 0, changes);
          },
      .cost = time,
      // Copies that an earlier finding removes altogether need no mapping.
      .min_saving = min_time / 2,
  });
}

}  // namespace backstall::findings
