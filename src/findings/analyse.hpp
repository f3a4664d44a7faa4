// Runs every rule, and completes each finding with its advice, its fix and its saving.

#pragma once

#include "findings/finding.hpp"

namespace backstall::findings {

// All findings, each with its saving, the largest first.
Findings analyse(const AnalysisContext& context);

// The devices whose calibration would let the findings say more.
std::vector<model::Index> devices_worth_measuring(const model::Run& run);

}  // namespace backstall::findings
