// Turns stacks into the call sites that a report names.

#pragma once

#include <map>

#include "model/run.hpp"

namespace backstall::model {

// The program's frames on a stack, innermost first, without the wrappers that only pass a call on.
// Each reads "function (file:line)", or gives the module and offset where that is all there is.
std::vector<std::string> frames_of(const Run& run, Index stack);

// The innermost of them; empty if there is none.
std::string place_of(const Run& run, Index stack);

struct Place {
  std::string site;
  std::vector<std::string> callers;  // On the heaviest stack through the site.
};

// Adds up the weight of calls by where they came from.
class CallSiteWeights {
 public:
  void add(const Call& call, double weight = 1);
  void add(const Call& call, Nanos time) { add(call, static_cast<double>(time)); }

  // The few that matter, heaviest first.
  [[nodiscard]] std::vector<Place> heaviest(const Run& run) const;

  // When the few heaviest calls were made, heaviest first.
  [[nodiscard]] std::vector<Interval> moments() const;

 private:
  std::map<Index, double> weights_;
  std::vector<std::pair<double, Interval>> heaviest_calls_;
};

}  // namespace backstall::model
