// The rule repeated-upload: uploads of bytes that the device has been sent before.

#include <fmt/core.h>

#include <algorithm>

#include "findings/rules.hpp"
#include "findings/transfer_facts.hpp"
#include "findings/upload_provenance.hpp"

namespace backstall::findings {

using namespace model;

void find_repeated_uploads(const AnalysisContext& context, Findings& findings) {
  const Run& run = context.run;
  ReallocVector<Index> uploads;
  CallSiteWeights places;
  Nanos time = 0;
  std::uint64_t bytes = 0;
  std::uint64_t proven = 0;
  std::uint64_t unchecked = 0;
  for (const Provenance& provenance : trace_uploads(run)) {
    unchecked += provenance.looks_repeated ? 1 : 0;
    if (!provenance.repeats) continue;
    const Transfer& upload = run.transfers[provenance.upload];
    proven += provenance.is_proven ? 1 : 0;
    uploads.push_back(provenance.upload);
    places.add(run.calls[upload.call], copy_time(run, upload));
    time += copy_time(run, upload);
    bytes += upload.host.bytes();
  }
  if (uploads.size() < 2 || !time_matters(run, time)) return;
  findings.push_back(
      {
          .title = fmt::format(
              "{} sent bytes that had been sent before: {} in {}{}{}", count_text(uploads.size(), "upload"),
              bytes_text(bytes), time_text(time), proofs_text(proven, uploads.size()),
              unchecked > 0 ? fmt::format("; {} more look alike but were not checked", unchecked) : ""),
          .diagnoses = {{Cause::kSameBytesUploadedAgain,
                         run.api_of(run.calls[run.transfers[uploads.front()].call]).name}},
          .where = places.heaviest(run),
          .moments = places.moments(),
          .evidence = {{"count", uploads.size()},
                       {"proven", proven},
                       {"inferred", uploads.size() - proven},
                       {"bytes", bytes},
                       {"copy_s", to_seconds(time)},
                       {"unchecked", unchecked}},
          .what_if =
              [&run, uploads = std::move(uploads)](WhatIf& changes) {
                for (const Index upload : uploads) remove_transfer(run, run.transfers[upload], changes);
              },
          .cost = time,
      });
}

}  // namespace backstall::findings
