// Decides whether a run is worse than another by more than chance, for `diff --fail-on-worse`.

#pragma once

#include "report/merged.hpp"

namespace backstall::report {

struct Regression {
  std::string what;  // The JSON field, such as "launch_count" or "kernels".
  std::string text;
};

std::vector<Regression> regressions_between(const Summary& before, const Summary& after);

}  // namespace backstall::report
