// The rule round-trip: data that is read back to the host, and then uploaded again unchanged.

#include <fmt/core.h>

#include <algorithm>

#include "findings/rules.hpp"
#include "findings/transfer_facts.hpp"
#include "findings/upload_provenance.hpp"

namespace backstall::findings {

using namespace model;

void find_round_trips(const AnalysisContext& context, Findings& findings) {
  const Run& run = context.run;
  ReallocVector<Index> transfers;
  CallSiteWeights places;
  Nanos time = 0;
  std::uint64_t proven = 0;
  std::uint64_t bytes = 0;
  std::uint64_t bytes_between_apis = 0;
  Diagnosis diagnosis{Cause::kRoundTripWithinApi};
  const trace::ApiInfo* compute = nullptr;
  const trace::ApiInfo* graphics = nullptr;
  for (const Provenance& provenance : trace_uploads(run)) {
    if (provenance.download == kNone) continue;
    proven += provenance.is_proven ? 1 : 0;
    for (const Index index : {provenance.download, provenance.upload}) {
      const Transfer& transfer = run.transfers[index];
      transfers.push_back(index);
      places.add(run.calls[transfer.call], copy_time(run, transfer));
      time += copy_time(run, transfer);
    }
    const Transfer& upload = run.transfers[provenance.upload];
    const trace::ApiInfo& from = run.api_of(run.calls[run.transfers[provenance.download].call]);
    const trace::ApiInfo& to = run.api_of(run.calls[upload.call]);
    bytes += upload.host.bytes();
    if (from.has(trace::ApiInfo::kGraphics) == to.has(trace::ApiInfo::kGraphics)) {
      diagnosis.api = to.name;
      continue;
    }
    bytes_between_apis += upload.host.bytes();
    compute = from.has(trace::ApiInfo::kGraphics) ? &to : &from;
    graphics = from.has(trace::ApiInfo::kGraphics) ? &from : &to;
  }
  if (!time_matters(run, time)) return;
  if (compute != nullptr && bytes_between_apis > bytes / 2) {
    // It is the compute API that offers sharing.
    diagnosis = {Cause::kRoundTripBetweenApis,
                 compute->name,
                 {{"compute_api", compute->name}, {"graphics_api", graphics->name}},
                 run.manifest.system.name};
  }
  const std::uint64_t trips = transfers.size() / 2;
  findings.push_back({
      .title =
          fmt::format("{} went to the host and came back unchanged, in {} that took {}{}", bytes_text(bytes),
                      count_text(trips, "trip"), time_text(time), proofs_text(proven, trips)),
      .diagnoses = {std::move(diagnosis)},
      .where = places.heaviest(run),
      .moments = places.moments(),
      .evidence = {{"count", trips},
                   {"proven", proven},
                   {"inferred", trips - proven},
                   {"bytes", bytes},
                   {"bytes_between_apis", bytes_between_apis},
                   {"copy_s", to_seconds(time)}},
      .what_if =
          [&run, transfers = std::move(transfers)](WhatIf& changes) {
            for (const Index transfer : transfers) remove_transfer(run, run.transfers[transfer], changes);
          },
      .cost = time,
  });
}

}  // namespace backstall::findings
