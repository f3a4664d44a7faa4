// Unions of time intervals.

#pragma once

#include <algorithm>

#include "model/run.hpp"

namespace backstall::model {

// The length of a union of intervals that come in the order of their beginnings. It stores none of them.
class UnionLength {
 public:
  explicit UnionLength(Nanos from = 0) : counted_to_(from) {}

  void add(Interval interval) {
    const Nanos begin = std::max(interval.begin, counted_to_);
    if (interval.end <= begin) return;
    total_ += interval.end - begin;
    counted_to_ = interval.end;
  }

  [[nodiscard]] Nanos total() const { return total_; }

 private:
  Nanos counted_to_;
  Nanos total_ = 0;
};

// A union of intervals that come in any order.
class TimeSet {
 public:
  void add(Interval interval) {
    if (interval.end <= interval.begin) return;
    // Merging at once keeps the set small where intervals come roughly in order.
    while (!intervals_.empty() && interval.begin <= intervals_.back().end &&
           interval.end >= intervals_.back().begin) {
      interval = {std::min(interval.begin, intervals_.back().begin),
                  std::max(interval.end, intervals_.back().end)};
      intervals_.pop_back();
    }
    intervals_.push_back(interval);
  }

  // Call it after the last `add`, and before the rest.
  void close() {
    if (!std::ranges::is_sorted(intervals_, {}, &Interval::begin))
      std::ranges::sort(intervals_, {}, &Interval::begin);
    std::size_t kept = 0;
    for (const Interval& interval : intervals_) {
      if (kept > 0 && interval.begin <= intervals_[kept - 1].end) {
        intervals_[kept - 1].end = std::max(intervals_[kept - 1].end, interval.end);
      } else {
        intervals_[kept++] = interval;
      }
    }
    intervals_.truncate(kept);
  }

  [[nodiscard]] Nanos total() const { return intervals_.empty() ? 0 : within(span()); }
  [[nodiscard]] std::span<const Interval> intervals() const { return intervals_; }
  [[nodiscard]] bool contains(Nanos time) const { return within({time, time + 1}) > 0; }
  // From the first beginning to the last end.
  [[nodiscard]] Interval span() const {
    return intervals_.empty() ? Interval{} : Interval{intervals_.front().begin, intervals_.back().end};
  }

  [[nodiscard]] Nanos within(Interval window) const {
    Nanos sum = 0;
    for (const Interval* each = std::ranges::upper_bound(intervals_, window.begin, {}, &Interval::end);
         each != intervals_.end() && each->begin < window.end; ++each) {
      sum += std::min(each->end, window.end) - std::max(each->begin, window.begin);
    }
    return sum;
  }

 private:
  ReallocVector<Interval> intervals_;
};

}  // namespace backstall::model
