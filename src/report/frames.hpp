// Statistics of the frames of a program that draws, as text and as JSON.

#pragma once

#include "model/frames.hpp"
#include "text/json/json_writer.hpp"

namespace backstall::report {

struct FrameStatistics {
  std::uint64_t count = 0;
  double per_second = 0;
  Nanos median = 0;
  Nanos p99 = 0;
  Nanos longest = 0;
  // The rest are means over the frames.
  Nanos device_time = 0;
  Nanos waited = 0;
  Nanos swap_time = 0;
  double launches = 0;
  std::uint64_t transferred_bytes = 0;
};

// Computes the statistics from one frame at a time, and keeps only each frame's length.
class FrameAccumulator {
 public:
  void add(const model::ShownFrame& frame);
  // Returns nothing if no frame was added.
  std::optional<FrameStatistics> statistics();

 private:
  model::ReallocVector<Nanos> lengths_;
  // Sums over the frames.
  double length_ = 0;
  double device_time_ = 0;
  double waited_ = 0;
  double swap_time_ = 0;
  double launches_ = 0;
  double transferred_bytes_ = 0;
};

// `timed` says whether any command has a device time.
JsonObject frames_json(const FrameStatistics& frames, bool timed);
std::string frames_text(const FrameStatistics& frames, bool timed);

}  // namespace backstall::report
