#include "report/frames.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "text/units.hpp"

namespace backstall::report {

using namespace model;

void FrameAccumulator::add(const ShownFrame& frame) {
  lengths_.push_back(frame.time.length());
  length_ += static_cast<double>(frame.time.length());
  device_time_ += static_cast<double>(frame.device_time);
  waited_ += static_cast<double>(frame.waited);
  swap_time_ += static_cast<double>(frame.swap_time);
  launches_ += frame.launches;
  transferred_bytes_ += static_cast<double>(frame.transferred_bytes);
}

std::optional<FrameStatistics> FrameAccumulator::statistics() {
  if (lengths_.empty()) return std::nullopt;
  std::ranges::sort(lengths_);
  const auto percentile = [&](std::size_t percent) {
    return lengths_[(lengths_.size() * percent + 99) / 100 - 1];
  };
  const auto count = static_cast<double>(lengths_.size());
  return FrameStatistics{
      .count = lengths_.size(),
      .per_second = share_of(kSecond, length_ / count),
      .median = percentile(50),
      .p99 = percentile(99),
      .longest = lengths_.back(),
      .device_time = static_cast<Nanos>(device_time_ / count),
      .waited = static_cast<Nanos>(waited_ / count),
      .swap_time = static_cast<Nanos>(swap_time_ / count),
      .launches = launches_ / count,
      .transferred_bytes = static_cast<std::uint64_t>(transferred_bytes_ / count),
  };
}

JsonObject frames_json(const FrameStatistics& frames, bool timed) {
  JsonObject json({{"count", frames.count},
                   {"per_second", frames.per_second},
                   {"median_s", to_seconds(frames.median)},
                   {"p99_s", to_seconds(frames.p99)},
                   {"longest_s", to_seconds(frames.longest)}});
  json.set_object("mean", JsonObject({{"device_s", timed ? to_seconds(frames.device_time) : Value()},
                                      {"waited_s", to_seconds(frames.waited)},
                                      {"swap_s", to_seconds(frames.swap_time)},
                                      {"launches", frames.launches},
                                      {"transferred_bytes", frames.transferred_bytes}}));
  return json;
}

std::string frames_text(const FrameStatistics& frames, bool timed) {
  return fmt::format(
      "{} at {:.1f} a second: median {}, 99% within {}, longest {}. Each on average: {}waiting {}, swap {}, "
      "launches {:.1f}, transfers {}",
      count_text(frames.count, "frame"), frames.per_second, time_text(frames.median), time_text(frames.p99),
      time_text(frames.longest), timed ? "device " + time_text(frames.device_time) + ", " : "",
      time_text(frames.waited), time_text(frames.swap_time), frames.launches,
      bytes_text(frames.transferred_bytes));
}

}  // namespace backstall::report
