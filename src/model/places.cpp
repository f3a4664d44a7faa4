#include "model/places.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace backstall::model {
namespace {

std::string file_name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

bool starts_with_any(const std::string& text, const std::vector<std::string>& prefixes) {
  return std::ranges::any_of(prefixes, [&](const std::string& prefix) { return text.starts_with(prefix); });
}

bool is_thin_wrapper(const Run& run, const trace::SourcePlace& place) {
  const std::string file = file_name_of(place.file);
  return place.function.starts_with("std::") || place.file.find("/include/c++/") != std::string::npos ||
         std::ranges::any_of(run.functions.apis(), [&](const trace::ApiInfo& api) {
           return std::ranges::count(api.wrappers.files, file) > 0 ||
                  starts_with_any(place.function, api.wrappers.function_prefixes);
         });
}

bool is_system_module(const Run& run, const std::string& name) {
  return starts_with_any(name, run.manifest.system.library_prefixes) ||
         std::ranges::any_of(run.functions.apis(), [&](const trace::ApiInfo& api) {
           return starts_with_any(name, api.wrappers.library_prefixes);
         });
}

}  // namespace

std::vector<std::string> frames_of(const Run& run, Index stack) {
  std::vector<std::string> texts;
  if (stack == kNone) return texts;
  for (const Frame& frame : run.stacks[stack]) {
    const std::string& path = run.modules[frame.module].path;
    if (is_system_module(run, file_name_of(path))) continue;
    const std::string address = trace::frame_key(file_name_of(path), frame.offset);
    const auto named = run.manifest.places.find(trace::frame_key(path, frame.offset));
    if (named == run.manifest.places.end()) {
      texts.push_back(address);
      continue;
    }
    for (const trace::SourcePlace& place : named->second) {
      if (is_thin_wrapper(run, place) || place.function == "_start") continue;
      const std::string source =
          place.line > 0 ? fmt::format("{}:{}", file_name_of(place.file), place.line) : address;
      texts.push_back(place.function.empty() ? source : fmt::format("{} ({})", place.function, source));
    }
  }
  return texts;
}

std::string place_of(const Run& run, Index stack) {
  std::vector<std::string> frames = frames_of(run, stack);
  return frames.empty() ? std::string() : std::move(frames.front());
}

void CallSiteWeights::add(const Call& call, double weight) {
  constexpr std::size_t kMaxMoments = 8;
  if (call.stack != kNone) weights_[call.stack] += weight;
  if (heaviest_calls_.size() == kMaxMoments) {
    if (weight <= heaviest_calls_.back().first) return;
    heaviest_calls_.pop_back();
  }
  heaviest_calls_.insert(
      std::ranges::upper_bound(heaviest_calls_, weight, std::greater(), &std::pair<double, Interval>::first),
      {weight, {call.start, call.end()}});
}

std::vector<Interval> CallSiteWeights::moments() const {
  std::vector<Interval> moments;
  moments.reserve(heaviest_calls_.size());
  for (const auto& [weight, time] : heaviest_calls_) moments.push_back(time);
  return moments;
}

std::vector<Place> CallSiteWeights::heaviest(const Run& run) const {
  constexpr std::size_t kMaxPlaces = 3;
  constexpr std::size_t kMaxCallers = 4;
  constexpr double kMinShare = 0.05;
  struct Site {
    Place place;
    double weight = 0;
    double heaviest_stack = -1;
  };
  std::map<std::string, Site> by_name;
  double total = 0;
  for (const auto& [stack, weight] : weights_) {
    std::vector<std::string> frames = frames_of(run, stack);
    if (frames.empty()) continue;
    frames.resize(std::min(frames.size(), 1 + kMaxCallers));
    Site& site = by_name[frames.front()];
    site.weight += weight;
    total += weight;
    if (weight <= site.heaviest_stack) continue;
    site.heaviest_stack = weight;
    site.place = {frames.front(), {frames.begin() + 1, frames.end()}};
  }
  std::vector<Site> sites;
  sites.reserve(by_name.size());
  for (auto& [name, site] : by_name) sites.push_back(std::move(site));
  std::ranges::stable_sort(sites, std::greater(), &Site::weight);
  std::vector<Place> places;
  for (Site& site : sites) {
    if (places.size() < kMaxPlaces && (places.empty() || site.weight >= kMinShare * total))
      places.push_back(std::move(site.place));
  }
  return places;
}

}  // namespace backstall::model
