#include "model/places.hpp"

#include <algorithm>

#include "model/stack_frames.hpp"

namespace backstall::model {
namespace {

// Of two calls of equal weight, the earlier one counts as heavier.
bool is_heavier(const std::pair<double, Interval>& one, const std::pair<double, Interval>& other) {
  return std::pair(one.first, other.second.begin) > std::pair(other.first, one.second.begin);
}

}  // namespace

Place whole_place_of(const Run& run, Index stack) {
  constexpr std::size_t kMaxFramesBeside = 4;
  const std::vector<NamedFrame> frames = named_frames_of(run, stack);
  if (frames.empty()) return {};
  const std::size_t lead = leading_frame(frames);
  Place place{.site = frames[lead].text, .stack = stack};
  for (std::size_t i = lead + 1; i < frames.size() && place.callers.size() < kMaxFramesBeside; ++i)
    place.callers.push_back(frames[i].text);
  for (std::size_t i = lead - std::min(lead, kMaxFramesBeside); i < lead; ++i)
    place.through.push_back(frames[i].text);
  return place;
}

std::string place_of(const Run& run, Index stack) { return whole_place_of(run, stack).site; }

void CallSiteWeights::sample(const Call& call, double weight) {
  constexpr std::size_t kMaxSamples = 128;
  if (weight <= 0 || call.outside) return;
  if (sample_step_ == 0) sample_step_ = weight;
  total_ += weight;
  while (static_cast<double>(samples_.size() + 1) * sample_step_ <= total_) {
    samples_.push_back({{call.start, call.thread}, call.stack});
    if (samples_.size() < kMaxSamples) continue;
    for (std::size_t i = 0; i < kMaxSamples / 2; ++i) samples_[i] = samples_[2 * i + 1];
    samples_.resize(kMaxSamples / 2);
    sample_step_ *= 2;
  }
}

void CallSiteWeights::add(const Call& call, double weight) {
  if (call.stack != kNone) weights_[call.stack] += weight;
  if (call.stack != kNone) sample(call, weight);
  // The calls are a heap, with the lightest on top.
  if (heaviest_calls_.size() == kMaxMoments) {
    if (weight <= heaviest_calls_.front().first) return;
    std::ranges::pop_heap(heaviest_calls_, is_heavier);
    heaviest_calls_.pop_back();
  }
  heaviest_calls_.emplace_back(weight, Interval{call.start, call.end()});
  std::ranges::push_heap(heaviest_calls_, is_heavier);
}

std::vector<Interval> CallSiteWeights::moments() const {
  std::vector<std::pair<double, Interval>> calls = heaviest_calls_;
  std::ranges::sort_heap(calls, is_heavier);
  std::vector<Interval> moments;
  moments.reserve(calls.size());
  for (const auto& [weight, time] : calls) moments.push_back(time);
  return moments;
}

std::vector<Place> CallSiteWeights::heaviest(const Run& run) const {
  constexpr std::size_t kMaxPlaces = 3;
  constexpr double kMinShare = 0.05;
  struct Site {
    Place place;
    double weight = 0;
    double heaviest_stack = -1;
  };
  std::map<std::string, Site> by_name;
  double total = 0;
  for (const auto& [stack, weight] : weights_) {
    Place place = whole_place_of(run, stack);
    if (place.site.empty()) continue;
    Site& site = by_name[place.site];
    site.weight += weight;
    total += weight;
    if (weight <= site.heaviest_stack) continue;
    site.heaviest_stack = weight;
    site.place = std::move(place);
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
  // A framework's own threads have no line that the user could edit, so any site that has one goes first.
  std::stable_partition(places.begin(), places.end(), [&](const Place& place) {
    const std::vector<NamedFrame> frames = named_frames_of(run, place.stack);
    return frames[leading_frame(frames)].origin < NamedFrame::Origin::kPackageOfProgram;
  });
  for (Place& place : run.ranges.empty() ? std::span<Place>() : std::span(places)) {
    std::vector<CallMoment> moments;
    for (const Sample& each : samples_) {
      if (place_of(run, each.stack) == place.site) moments.push_back(each.moment);
    }
    place.range = range_around(run, std::move(moments));
  }
  return places;
}

}  // namespace backstall::model
