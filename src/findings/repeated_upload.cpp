#include <fmt/core.h>

#include <algorithm>

#include "findings/finding.hpp"
#include "findings/transfer_facts.hpp"

namespace backstall::findings {

using namespace model;

void find_repeated_uploads(const AnalysisContext& context, Findings& findings) {
  const Run& run = context.run;
  ReallocVector<Index> calls;
  CallSiteWeights places;
  Nanos time = 0;
  std::uint64_t bytes = 0;
  std::uint64_t unchecked = 0;
  for (const Provenance& provenance : trace_uploads(run)) {
    unchecked += provenance.looks_repeated ? 1 : 0;
    if (!provenance.repeats) continue;
    const Transfer& upload = run.transfers[provenance.upload];
    calls.push_back(upload.call);
    places.add(run.calls[upload.call], copy_time(run, upload));
    time += copy_time(run, upload);
    bytes += upload.host.bytes();
  }
  if (calls.size() < 2 || !matters_in(run, time)) return;
  findings.push_back({
      .id = "repeated-upload",
      .title = fmt::format(
          "{} sent bytes that had been sent before: {} in {}{}", count_text(calls.size(), "upload"),
          bytes_text(bytes), time_text(time),
          unchecked > 0 ? fmt::format("; {} more look alike but were not checked", unchecked) : ""),
      .advice = "Upload them once and keep the buffer. If a kernel overwrites it, keep a second one and copy "
                "on the device; "
                "for a constant, use a fill or a clear.",
      .where = places.heaviest(run),
      .moments = places.moments(),
      .evidence =
          {{"count", calls.size()}, {"bytes", bytes}, {"copy_s", to_seconds(time)}, {"unchecked", unchecked}},
      .what_if =
          [calls = std::move(calls)](WhatIf& changes) {
            for (const Index call : calls) changes.remove_call(call);
          },
  });
}

}  // namespace backstall::findings
