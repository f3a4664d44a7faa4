// This process's place in a parallel job, such as one that mpirun started.

#pragma once

#include <optional>
#include <string>

#include "trace/manifest.hpp"

namespace backstall::cli {

// Nothing unless a job launcher such as mpirun or srun started this process, and nothing if it is the job's
// only process. The count is 0 if the job launcher does not give it.
std::optional<trace::Rank> own_rank();

// All ranks are given the same path, so each adds its number: "job.bst" becomes "job-rank2.bst".
std::string with_rank(const std::string& path, const std::optional<trace::Rank>& rank);

}  // namespace backstall::cli
