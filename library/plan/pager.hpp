// Decides where each page lies on the device, and when it is uploaded and downloaded.

#pragma once

#include "library/plan/eviction.hpp"
#include "library/plan/schedule.hpp"

namespace backstall::plan {

// Gives every page a slot while launches use it, and fills in the schedule's banks, table and steps. A page
// that will be evicted leaves right after the use before that, and returns as early as a slot is free, so
// that its transfers overlap as many launches as they can. Returns false, and leaves the schedule unchanged,
// if the pages of some launch do not fit.
bool place_pages(Schedule& schedule, std::span<const Strip> strips, const PageUses& uses,
                 const BankLayout& layout);

}  // namespace backstall::plan
