// Decides how many of a block's untimed calls belong to a selection. Their counters have no times, but the
// calls of the same function that were timed among them are a random sample.

#pragma once

#include <map>
#include <vector>

#include "text/units.hpp"
#include "trace/format/records.hpp"

namespace backstall::model {

class UntimedCallShares {
 public:
  // `is_inside` tells of the moment at which the counter was started.
  void add_counter(const trace::UntimedCalls& counter, bool is_inside) {
    counters_.push_back(counter);
    samples_.try_emplace(counter.function, Sample{1, is_inside ? 1 : 0});
  }

  void add_timed_call(trace::FunctionId function, bool is_inside) {
    const auto sample = samples_.find(function);
    if (sample == samples_.end()) return;
    ++sample->second.count;
    sample->second.inside += is_inside ? 1 : 0;
  }

  // At the end of a block, visits its counters with the numbers scaled down.
  template <class Visitor>
  void finish_block(Visitor&& visit) {
    for (trace::UntimedCalls counter : counters_) {
      const Sample& sample = samples_[counter.function];
      const double share = share_of(sample.inside, sample.count);
      counter.returned = static_cast<std::uint32_t>(scaled(counter.returned, share));
      counter.failures = static_cast<std::uint16_t>(scaled(counter.failures, share));
      visit(counter);
    }
    counters_.clear();
    samples_.clear();
  }

 private:
  struct Sample {
    int count = 0;
    int inside = 0;
  };
  std::vector<trace::UntimedCalls> counters_;
  std::map<trace::FunctionId, Sample> samples_;
};

}  // namespace backstall::model
