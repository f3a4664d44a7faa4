// Tells which failed calls are a normal part of a run, so that `failed-call` raises no false alarm.

#pragma once

#include "findings/finding.hpp"

namespace backstall::findings {

// For each call, whether it failed and the failure is no news: a framework dealt with it, the program got the
// memory at a second try, or it only repeats a fault of the device.
std::vector<bool> handled_failures(const AnalysisContext& context);

}  // namespace backstall::findings
