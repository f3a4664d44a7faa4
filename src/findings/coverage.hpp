// Tells which rules could not be applied to a run, so that a report without their findings misleads nobody.

#pragma once

#include <string_view>

#include "findings/finding.hpp"

namespace backstall::findings {

struct UncheckedRules {
  std::vector<std::string_view> ids;
  const char* reason;  // It completes "... as".
};

struct Coverage {
  std::vector<std::string_view> checked;
  // A rule is here if it had to leave out some or all of the run.
  std::vector<UncheckedRules> unchecked;
};

Coverage coverage_of(const AnalysisContext& context);

}  // namespace backstall::findings
