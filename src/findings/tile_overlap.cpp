#include "findings/tile_overlap.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "findings/rules.hpp"
#include "findings/tiled_images.hpp"
#include "findings/transfer_facts.hpp"

namespace backstall::findings {

using namespace model;

namespace {

// The commands that work on an image's tiles: those that touch an uploaded tile, or something that such
// a command touched, until the last tile's result has been read.
struct TileWork {
  std::vector<Index>
      scaled;  // Those that would be shorter without overlap. A read of a tile's inner part is not.
  Interval span;
  Nanos time = 0;
};

TileWork work_on(const Run& run, const TiledImage& image) {
  const auto command_of = [&](Index upload) {
    const Transfer& transfer = run.transfers[upload];
    return transfer.command != kNone || transfer.allocation == kNone
               ? transfer.command
               : run.allocations[transfer.allocation].first_use;
  };
  TileWork work;
  std::set<Index> touched;
  for (const Index upload : image.uploads) touched.insert(run.transfers[upload].allocation);
  const Index first = command_of(image.uploads.front());
  const Index last_upload = command_of(image.uploads.back());
  if (first == kNone || last_upload == kNone) return work;
  std::vector<Index> downloads;
  std::size_t launches = 0;
  std::size_t launches_before_last = 0;
  for (Index index = first; index < run.commands.size(); ++index) {
    const Command& command = run.commands[index];
    if (index == last_upload) launches_before_last = launches;
    const std::span<const Index> uses = run.uses_of(command);
    if (std::ranges::none_of(uses, [&](Index use) { return use != kNone && touched.contains(use); }))
      continue;
    const Transfer* transfer = command.transfer != kNone ? &run.transfers[command.transfer] : nullptr;
    const bool is_of_this_image = transfer == nullptr || !transfer->is_upload() ||
                                  std::ranges::binary_search(image.uploads, command.transfer);
    // Once the last tile has had as many launches as the others had on average, the rest is other work.
    const bool past_the_end =
        index > last_upload && transfer == nullptr && launches_before_last > 0 &&
        launches >= launches_before_last * image.uploads.size() / (image.uploads.size() - 1);
    if (index > last_upload && (!is_of_this_image || past_the_end)) break;
    if (!is_of_this_image) continue;
    touched.insert(uses.begin(), uses.end());
    launches += transfer == nullptr ? 1 : 0;
    (transfer != nullptr && transfer->is_download() ? downloads : work.scaled).push_back(index);
    work.span = {run.calls[run.commands[first].call].start, std::max(work.span.end, command.end)};
    work.time += command.duration();
    if (index > last_upload && downloads.size() >= image.uploads.size() && downloads.back() == index) break;
  }
  std::uint64_t read = 0;
  std::uint64_t written = 0;
  for (const Index index : downloads) read += run.transfers[run.commands[index].transfer].host.bytes();
  for (const Index upload : image.uploads) written += run.transfers[upload].host.bytes();
  if (read == written) work.scaled.insert(work.scaled.end(), downloads.begin(), downloads.end());
  return work;
}

std::uint64_t peak_during(const AnalysisContext& context, Interval span) {
  const plan::Lifetimes& owned = context.memory.owned;
  const auto if_in_span = [&](Index index) {
    const plan::Lifetime lifetime = owned[index];
    return lifetime.begin < span.end && lifetime.end > span.begin ? lifetime : plan::Lifetime{};
  };
  return plan::peak_of({owned.count, if_in_span}).bytes;
}

// All the times that images were tiled in one layout.
struct TilingCase {
  TiledImage image;
  Interval span;
  std::uint64_t times = 0;
  Nanos waste = 0;
  std::map<Index, double> factors;
  CallSiteWeights places;
};

Finding finding_of(const AnalysisContext& context, TilingCase& found) {
  const Run& run = context.run;
  const TiledImage& image = found.image;
  Finding finding = describe_overlap(
      {.api = run.api_of(run.calls[run.transfers[image.uploads.front()].call]).name,
       .image = image.size,
       .halo = image.halo,
       .tile = std::ranges::max(image.tiles, {}, [](const plan::Rectangle& each) { return each.size.area(); })
                   .size,
       .tiles = image.tiles.size(),
       .rectangles = image.tiles,
       .unit = image.unit,
       .work_ratio = image.work_ratio,
       .times = found.times,
       .memory = peak_during(context, found.span)});
  finding.where = found.places.heaviest(run);
  finding.moments = {found.span};
  finding.what_if = [&run, factors = std::move(found.factors)](WhatIf& changes) {
    for (const auto& [command, factor] : factors) {
      if (const Index transfer = run.commands[command].transfer; transfer != kNone) {
        scale_transfer(run, run.transfers[transfer], factor, changes);
      } else {
        changes.scale_command(command, factor);
      }
    }
  };
  return finding;
}

}  // namespace

Finding describe_overlap(const OverlapFacts& facts) {
  const std::uint64_t overlap = std::max(facts.halo.width, facts.halo.height);
  const double memory_ratio = share_of(facts.image.area(), facts.tile.area());
  const auto untiled_bytes =
      static_cast<std::uint64_t>(std::min(static_cast<double>(facts.memory) * memory_ratio, 1e18));
  // In a direction that was not cut, the halo is unknown. For a picture, assume that it is the same as in the
  // other direction. A plain buffer cannot be cut that way at all, so its halo is its whole length.
  const bool is_picture = std::string_view(facts.unit) == "pixels" && facts.image.height > 1;
  const auto reach = [&](std::uint64_t halo, std::uint64_t length) {
    return halo > 0 ? halo : (is_picture ? overlap : length);
  };
  const std::optional<plan::TileLayout> best = plan::best_layout(
      facts.image, {reach(facts.halo.width, facts.image.width), reach(facts.halo.height, facts.image.height)},
      facts.tile.area());

  Finding finding{
      .title = fmt::format("{} that overlap by {} {} did {:.2f} times the work of {}{}",
                           count_text(facts.tiles, "tile"), overlap, facts.unit, facts.work_ratio,
                           facts.image.height > 1
                               ? fmt::format("one {}x{} image", facts.image.width, facts.image.height)
                               : "one pass",
                           facts.times > 1 ? ", " + count_text(facts.times, "time") + " over" : ""),
      .diagnoses = {facts.memory > 0 ? Diagnosis{Cause::kTiledForLackOfMemory,
                                                 facts.api,
                                                 {{"untiled_bytes", bytes_text(untiled_bytes)},
                                                  {"bytes", bytes_text(facts.memory)}}}
                                     : Diagnosis{Cause::kTiledInUnknownMemory,
                                                 facts.api,
                                                 {{"ratio", fmt::format("{:.1f}", memory_ratio)}}}},
      .evidence = {{"work_ratio", facts.work_ratio},
                   {"tiles", facts.tiles},
                   {"overlap", overlap},
                   {"overlap_unit", std::string(facts.unit)},
                   {"images", facts.times},
                   {"image_width", facts.image.width},
                   {"image_height", facts.image.height},
                   {"tile_width", facts.tile.width},
                   {"tile_height", facts.tile.height},
                   {"tiled_bytes", facts.memory > 0 ? Value(facts.memory) : Value()},
                   {"untiled_bytes", facts.memory > 0 ? Value(untiled_bytes) : Value()}},
  };
  std::vector<Fields>& rows = finding.tables.emplace_back("tile_rectangles", std::vector<Fields>()).second;
  for (const plan::Rectangle& each : facts.rectangles)
    rows.push_back({{"x", each.x}, {"y", each.y}, {"width", each.size.width}, {"height", each.size.height}});
  if (best) {
    finding.evidence.insert(
        finding.evidence.end(),
        {{"best_columns", best->columns}, {"best_rows", best->rows}, {"best_work_ratio", best->work_ratio}});
    if (best->work_ratio < facts.work_ratio - 0.02) {
      finding.diagnoses.push_back({Cause::kPoorTileLayout,
                                   facts.api,
                                   {{"grid", fmt::format("{}x{}", best->columns, best->rows)},
                                    {"tile", fmt::format("{}x{}", best->tile.width, best->tile.height)},
                                    {"work_ratio", fmt::format("{:.2f}", best->work_ratio)}}});
    }
  }
  finding.diagnoses.push_back({Cause::kOverlapComputedTwice, facts.api});
  return finding;
}

void find_tile_overlap(const AnalysisContext& context, Findings& findings) {
  constexpr std::size_t kMaxFindings = 4;
  const Run& run = context.run;
  std::map<std::tuple<std::size_t, std::uint64_t, std::uint64_t, double>, TilingCase> cases;
  std::set<Index> claimed;
  for (TiledImage& image : find_tiled_images(run)) {
    if (image.work_ratio < kMinWorkRatio) continue;
    const TileWork work = work_on(run, image);
    TilingCase& found = cases[{image.tiles.size(), image.size.width, image.size.height, image.work_ratio}];
    for (const Index command : work.scaled) {
      // A kernel may read tiles of several images.
      if (!claimed.insert(command).second) continue;
      found.factors.emplace(command, 1 / image.work_ratio);
      found.waste += scaled(run.commands[command].duration(), 1 - 1 / image.work_ratio);
    }
    for (const Index upload : image.uploads) found.places.add(run.calls[run.transfers[upload].call]);
    if (found.times++ == 0) found.span = work.span;
    found.image = std::move(image);
  }
  std::vector<TilingCase*> ranked;
  for (auto& [layout, found] : cases) {
    // Compare with the device's time and not the run's, which for a small image is mostly compiling.
    if (found.waste >= kMillisecond && found.waste >= context.device_busy.total() / 50)
      ranked.push_back(&found);
  }
  std::ranges::stable_sort(ranked, std::greater(), &TilingCase::waste);
  ranked.resize(std::min(ranked.size(), kMaxFindings));
  for (TilingCase* found : ranked) findings.push_back(finding_of(context, *found));
}

}  // namespace backstall::findings
