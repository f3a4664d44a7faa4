// Unpacks a RepeatedCall record into the calls that it stands for.

#pragma once

#include <algorithm>
#include <optional>

#include "model/plausibility.hpp"
#include "trace/format/records.hpp"

namespace backstall::model {

struct Repeat {
  Nanos start = 0;
  Nanos duration = 0;  // Unknown if it never returned.
  std::uint64_t host_address = 0;
  trace::Id stack = 0;
  std::uint8_t depth = 0;
  bool is_timed = true;
};

// The untimed calls take as long as the timed one, and are spread evenly up to the thread's next call.
template <class Visitor>
void for_each_repeat(const trace::RepeatedCall& record, std::optional<Nanos> next_start, Visitor&& visit) {
  const bool returned = record.duration != trace::ShortDuration::kUnfinished;
  Repeat repeat{bounded(record.start),
                returned ? trace::ShortDuration::decode(record.duration) : trace::Call::kUnknown,
                record.host_address, record.stack, record.header.depth};
  visit(repeat);
  const int followers = returned ? std::min(record.followers_entered, trace::RepeatedCall::kMaxFollowers) : 0;
  if (followers == 0) return;
  const Nanos end = repeat.start + repeat.duration;
  const Nanos period =
      next_start ? std::max<Nanos>(bounded(*next_start) - end, 0) / followers : repeat.duration;
  const Nanos duration = std::min(repeat.duration, period);
  repeat.is_timed = false;
  for (int i = 0; i < followers; ++i) {
    repeat.start = end + i * period + (period - duration) / 2;
    repeat.duration = i < record.followers_returned ? duration : trace::Call::kUnknown;
    repeat.host_address += static_cast<std::uint64_t>(record.step);
    visit(repeat);
  }
}

}  // namespace backstall::model
