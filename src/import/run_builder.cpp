#include "import/run_builder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "text/units.hpp"

namespace backstall::imports {
namespace {

constexpr std::size_t kMaxNames = 20'000;
constexpr std::size_t kMaxNameLength = 4096;
constexpr std::size_t kMaxWarnings = 10;
constexpr std::size_t kMaxSpans = 2'000'000;

}  // namespace

std::uint32_t NameTable::number_of(std::string_view name) {
  if (const auto found = numbers_.find(name); found != numbers_.end()) return found->second;
  if (names_.size() == kMaxNames)
    throw std::runtime_error("it has more than 20,000 different names of one kind");
  if (name.size() > kMaxNameLength)
    throw std::runtime_error("the name " + excerpt(name) + " is longer than 4,096 bytes");
  names_.emplace_back(name);
  return numbers_.emplace(name, names_.size() - 1).first->second;
}

RunBuilder::RunBuilder(const char* format, const char* title) {
  // All of the formats that can be imported describe OpenCL programs.
  imported() = {.format = format, .title = title, .api = "OpenCL"};
}

void RunBuilder::warn(std::string sentence) {
  if (++warnings_ <= kMaxWarnings) run_.warnings.push_back(std::move(sentence));
}

void RunBuilder::warn(std::size_t line, const std::string& rest_of_sentence) {
  warn(fmt::format("Line {} {}.", line, rest_of_sentence));
}

void RunBuilder::add_span(std::string_view track, std::string_view name, Nanos start, Nanos end) {
  if (++spans_ <= kMaxSpans)
    imported().spans.push_back({tracks_.number_of(track), span_names_.number_of(name), start, end});
}

std::size_t RunBuilder::stage(const std::string& name, const std::string& kernel) {
  const std::size_t number = stages_.number_of(name);
  std::vector<model::Stage>& stages = channel_graph().stages;
  if (number == stages.size()) stages.push_back({.name = name, .kernel = kernel});
  return number;
}

model::Run RunBuilder::finish(Nanos origin) && {
  if (warnings_ > kMaxWarnings)
    run_.warnings.push_back(count_text(warnings_ - kMaxWarnings, "more warning") + " left out.");
  if (spans_ > kMaxSpans) note("The timeline stops after 2,000,000 entries; the totals have them all.");
  model::Imported& result = imported();
  result.tracks = tracks_.names();
  result.span_names = span_names_.names();
  const auto on_timeline = [&](Nanos start, Nanos end) -> model::Interval {
    start = std::clamp<Nanos>(start - origin, 0, run_.wall);
    return {start, std::clamp<Nanos>(end - origin, start, run_.wall)};
  };
  for (model::ImportedSpan& span : result.spans) {
    const model::Interval time = on_timeline(span.start, span.end);
    span.start = time.begin;
    span.end = time.end;
  }
  const auto move_moments = [&](auto& items) {
    for (auto& item : items) {
      for (model::Interval& moment : item.moments) moment = on_timeline(moment.begin, moment.end);
    }
  };
  move_moments(result.filters);
  move_moments(result.tilings);
  move_moments(result.fallbacks);
  std::ranges::stable_sort(result.spans, {}, &model::ImportedSpan::start);
  for (auto* totals : {&result.kernels, &result.transfers, &result.calls})
    std::ranges::stable_sort(*totals, std::greater(), &model::NamedTotal::time);
  std::ranges::stable_sort(result.filters, std::greater(), &model::Filter::wall);
  return std::move(run_);
}

void TotalsTable::add(std::string_view name, std::optional<std::uint64_t> count, Nanos time) {
  const std::size_t number = names_.number_of(name);
  if (number == totals_.size()) totals_.push_back({std::string(name)});
  model::NamedTotal& total = totals_[number];
  if (count) add_count(total.count, *count);
  add_time(total.time, time);
}

}  // namespace backstall::imports
