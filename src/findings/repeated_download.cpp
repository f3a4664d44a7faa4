// The rule repeated-download: reads that bring back the very bytes that an earlier read of the object did.

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "findings/rules.hpp"
#include "findings/transfer_facts.hpp"
#include "findings/upload_provenance.hpp"

namespace backstall::findings {

using namespace model;

namespace {

struct RepeatedDownloads {
  ReallocVector<Index> transfers;
  std::uint64_t proven = 0;
};

// `downloads` are those of one call site, object and size, in the order of their samples and then of time.
// Hashes must prove a repeat there and refute none. Equal samples then count as equal bytes.
void add_repeats(const Run& run, std::span<const Index> downloads, RepeatedDownloads& all) {
  ReallocVector<Index> repeats;
  std::uint64_t proven = 0;
  std::size_t unsampled = 0;
  const Transfer* previous = nullptr;
  const Transfer* hashed = nullptr;
  for (const Index index : downloads) {
    const Transfer& download = run.transfers[index];
    unsampled += download.sample == 0 ? 1 : 0;
    if (download.sample != 0 && previous != nullptr && previous->sample == download.sample) {
      repeats.push_back(index);
    } else {
      hashed = nullptr;
    }
    previous = &download;
    if (!download.hashed()) continue;
    if (hashed != nullptr && hashed->hash != download.hash) return;
    proven += hashed != nullptr ? 1 : 0;
    hashed = &download;
  }
  if (proven == 0) repeats.erase_if([&](Index index) { return !run.transfers[index].sample_is_proof; });
  if (repeats.empty()) return;
  const std::size_t sampled = downloads.size() - unsampled;
  if (sampled >= 32 && repeats.size() >= sampled - sampled / 20) repeats.append(downloads.first(unsampled));
  all.transfers.append(repeats);
  all.proven += proven;
}

RepeatedDownloads repeated_downloads_of(const Run& run) {
  if (std::ranges::none_of(run.transfers, [](const Transfer& each) {
        return each.is_download() && (each.hashed() || each.sample_is_proof);
      }))
    return {};
  std::vector<bool> is_round_trip(run.transfers.size());
  for (const Provenance& provenance : trace_uploads(run)) {
    if (provenance.download != kNone) is_round_trip[provenance.download] = true;
  }
  ReallocVector<Index> downloads;
  for (Index index = 0; index < run.transfers.size(); ++index) {
    if (run.transfers[index].is_download() && !is_round_trip[index]) downloads.push_back(index);
  }
  const auto site_of = [&](Index index) {
    const Transfer& download = run.transfers[index];
    const Call& call = run.calls[download.call];
    return std::tuple(run.process_of(call), call.function, call.stack, download.allocation,
                      download.host.bytes());
  };
  std::ranges::sort(downloads, {}, [&](Index index) {
    return std::tuple(site_of(index), run.transfers[index].sample, index);
  });
  RepeatedDownloads all;
  for (std::span<const Index> rest = downloads; !rest.empty();) {
    const std::span alike(rest.begin(), std::ranges::upper_bound(rest, site_of(rest.front()), {}, site_of));
    add_repeats(run, alike, all);
    rest = rest.subspan(alike.size());
  }
  return all;
}

}  // namespace

void find_repeated_downloads(const AnalysisContext& context, Findings& findings) {
  const Run& run = context.run;
  RepeatedDownloads found = repeated_downloads_of(run);
  CallSiteWeights places;
  Nanos time = 0;
  std::uint64_t bytes = 0;
  for (const Index index : found.transfers) {
    const Transfer& download = run.transfers[index];
    places.add(run.calls[download.call], copy_time(run, download));
    time += copy_time(run, download);
    bytes += download.host.bytes();
  }
  const std::uint64_t count = found.transfers.size();
  if (count < 3 || time < real_share(context, 0.05)) return;
  findings.push_back(
      {
          .title = fmt::format("{} brought back bytes that had been read before: {} in {}{}",
                               count_text(count, "download"), bytes_text(bytes), time_text(time),
                               proofs_text(found.proven, count)),
          .diagnoses = {{Cause::kSameBytesDownloadedAgain,
                         run.api_of(run.calls[run.transfers[found.transfers.front()].call]).name}},
          .where = places.heaviest(run),
          .moments = places.moments(),
          .evidence = {{"count", count},
                       {"proven", found.proven},
                       {"inferred", count - found.proven},
                       {"bytes", bytes},
                       {"copy_s", to_seconds(time)}},
          .what_if =
              [&run, downloads = std::move(found.transfers)](WhatIf& changes) {
                for (const Index download : downloads)
                  scale_transfer(run, run.transfers[download], 0, changes);
              },
          .cost = time,
      });
}

}  // namespace backstall::findings
