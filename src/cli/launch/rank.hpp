#pragma once

#include "trace/manifest.hpp"

namespace backstall::cli {

// Nothing unless a launcher such as mpirun or srun started this process as one of several, or does not say of
// how many.
std::optional<trace::Rank> own_rank();

// All ranks are given the same path, so each makes its own of it: "job.bst" becomes "job-rank2.bst".
std::string with_rank(const std::string& path, const std::optional<trace::Rank>& rank);

}  // namespace backstall::cli
