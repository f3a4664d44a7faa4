// Guards the analysis against values that no recorder writes, and that only a damaged or forged file has.

#pragma once

#include "model/run.hpp"
#include "trace/format/block.hpp"

namespace backstall::model {

// A bound for sizes from the file, so that sums of them cannot overflow.
inline constexpr std::uint64_t kMaxBytes = std::uint64_t{1} << 48;

// Limits a time from a file, so that sums of such times cannot overflow. -1 stands for unknown.
inline Nanos bounded(Nanos time) { return std::clamp<Nanos>(time, -1, Nanos{1} << 54); }

// Whether a record has all the fields that its kind had when it was introduced. A shorter one could take far
// more room in the model than in the file.
bool is_whole(const trace::RecordView& record);

// Throws std::runtime_error if the run's times or sizes add up to so much that the analysis would overflow.
void require_plausible_sums(const Run& run);

}  // namespace backstall::model
