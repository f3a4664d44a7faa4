#include <fmt/core.h>

#include <algorithm>

#include "findings/finding.hpp"
#include "findings/transfer_facts.hpp"

namespace backstall::findings {

using namespace model;

void find_round_trips(const AnalysisContext& context, Findings& findings) {
  const Run& run = context.run;
  ReallocVector<Index> calls;
  CallSiteWeights places;
  Nanos time = 0;
  std::uint64_t bytes = 0;
  std::uint64_t bytes_between_apis = 0;
  for (const Provenance& provenance : trace_uploads(run)) {
    if (provenance.download == kNone) continue;
    for (const Index index : {provenance.download, provenance.upload}) {
      const Transfer& transfer = run.transfers[index];
      calls.push_back(transfer.call);
      places.add(run.calls[transfer.call], copy_time(run, transfer));
      time += copy_time(run, transfer);
    }
    const auto is_gl = [&](Index transfer) {
      return run.is_graphics(run.calls[run.transfers[transfer].call]);
    };
    bytes += run.transfers[provenance.upload].host.bytes();
    if (is_gl(provenance.download) != is_gl(provenance.upload))
      bytes_between_apis += run.transfers[provenance.upload].host.bytes();
  }
  if (!matters_in(run, time)) return;
  findings.push_back({
      .id = "round-trip",
      .title = fmt::format("{} went to the host and came back unchanged, in {} that took {}",
                           bytes_text(bytes), count_text(calls.size() / 2, "trip"), time_text(time)),
      .advice = bytes_between_apis > bytes / 2 ? "The data only passes between OpenCL and OpenGL. Share the "
                                                 "object (cl_khr_gl_sharing); where the driver "
                                                 "refuses that, backstall fix --with sharing provides it."
                                               : "Hand the next kernel the same object, or copy on the "
                                                 "device. If the host needs to see the data, keep the "
                                                 "read and drop the write, which saves about half as much.",
      .where = places.heaviest(run),
      .moments = places.moments(),
      .evidence = {{"count", calls.size() / 2},
                   {"bytes", bytes},
                   {"bytes_between_apis", bytes_between_apis},
                   {"copy_s", to_seconds(time)}},
      .what_if =
          [calls = std::move(calls)](WhatIf& changes) {
            for (const Index call : calls) changes.remove_call(call);
          },
  });
}

}  // namespace backstall::findings
