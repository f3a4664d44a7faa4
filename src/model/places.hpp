// Turns stacks into the call sites that a report names.

#pragma once

#include <map>

#include "model/range_names.hpp"
#include "model/run.hpp"

namespace backstall::model {

struct Place {
  std::string
      site;  // The innermost frame that is the user's own, or else the innermost. Empty if there is none.
  // A few frames on either side of it, innermost first.
  std::vector<std::string> callers;
  std::vector<std::string> through;  // They lead from the site to the call, inside libraries.
  std::string range;                 // The one that its calls were made in; empty if there is none.
  Index stack = kNone;
};

Place whole_place_of(const Run& run, Index stack);
// Only the site.
std::string place_of(const Run& run, Index stack);

// How many moments of a finding are worth keeping. It is one more than the page marks, so that the page can
// tell when it leaves some out.
inline constexpr std::size_t kMaxMoments = 1001;

// Adds up the weight of calls by where they came from.
class CallSiteWeights {
 public:
  void add(const Call& call, double weight = 1);
  void add(const Call& call, Nanos time) { add(call, static_cast<double>(time)); }

  // The few that matter, each with the heaviest stack through it. The user's own come first, by weight.
  [[nodiscard]] std::vector<Place> heaviest(const Run& run) const;

  // When the heaviest calls were made, heaviest first.
  [[nodiscard]] std::vector<Interval> moments() const;

 private:
  // A call at every `sample_step_` of the weight, by which a site's range is found.
  struct Sample {
    CallMoment moment;
    Index stack;
  };
  void sample(const Call& call, double weight);

  std::vector<Sample> samples_;
  double sample_step_ = 0;
  double total_ = 0;
  std::map<Index, double> weights_;
  std::vector<std::pair<double, Interval>> heaviest_calls_;
};

}  // namespace backstall::model
