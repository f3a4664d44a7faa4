// Estimates the times that the recorder left out to keep to its budget, from the calls that it did measure.

#pragma once

#include <map>
#include <utility>
#include <vector>

#include "model/run.hpp"

namespace backstall::model {

class SampledCalls {
 public:
  // Give it a recording's calls in the order of its records. `function` must be in the run's table.
  void add_quick_call(trace::FunctionId function, Nanos duration);
  void add_untimed_calls(trace::FunctionId function);
  void add_measured_call(const Call& call, std::uint32_t page_faults);

  // Completes the run's totals, and each call whose `cpu` is trace::Call::kNotSampled.
  void estimate(Run& run) const;

 private:
  struct QuickCalls {
    bool is_sampled = false;
    std::uint64_t count = 0;
    Nanos duration = 0;
  };
  struct MeasuredCalls {
    double count = 0;
    double duration = 0;
    double cpu = 0;
    double slept = 0;
    double page_faults = 0;
  };
  // A function, and the logarithm of a duration. Long calls are measured more often than short ones, and they
  // behave differently, so a call is compared only with calls of about its own length.
  using Class = std::pair<trace::FunctionId, int>;

  static Class class_of(const Call& call);
  QuickCalls& quick_calls_of(trace::FunctionId function);
  [[nodiscard]] const MeasuredCalls* most_like(const Call& call) const;
  void estimate_page_faults(Run& run) const;
  void estimate_cpu_times(Run& run) const;

  std::vector<QuickCalls> quick_calls_;  // By function: since the recorder began to leave some out.
  std::map<trace::FunctionId, Nanos> first_means_;  // The mean duration before that.
  std::map<Class, MeasuredCalls> measured_;
};

}  // namespace backstall::model
