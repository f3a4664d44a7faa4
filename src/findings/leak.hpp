// The rule leak: objects that pile up as the program runs, and are never released, or only at its end.

#pragma once

#include "findings/finding.hpp"

namespace backstall::findings {

// The peak of what the program owns, had it released what the finding `leak` names.
std::uint64_t peak_without_leaks(const AnalysisContext& context);

}  // namespace backstall::findings
