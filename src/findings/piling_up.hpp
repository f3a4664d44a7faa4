// Tells objects that pile up as a program runs from a set that it makes at the start and keeps.

#pragma once

#include <functional>

#include "model/run.hpp"

namespace backstall::findings {

// Keeps the objects of processes that made at least `min_count`, and some in each quarter of their work.
// A recording that ended early needs more, as some may have been about to be released.
model::ReallocVector<model::Index> piling_up(
    const model::Run& run, model::ReallocVector<model::Index> objects, std::size_t min_count,
    const std::function<model::Index(model::Index)>& creating_call = std::identity());

}  // namespace backstall::findings
