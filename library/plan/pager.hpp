#pragma once

#include "library/plan/schedule.hpp"

namespace backstall::plan {

struct BankLayout {
  std::uint64_t banks = 1;
  std::uint64_t slots = 0;  // For pages, in each bank.
  std::uint64_t spare = 0;  // How many to clear ahead of need, so that launches do not wait for transfers.
};

// Gives every page a slot while launches use it, and fills in the schedule's banks, table and steps. Where
// slots run out, the page whose next use is furthest off goes to the host.
// False, with the schedule as it was, if the pages of some launch do not fit.
bool place_pages(Schedule& schedule, std::span<const Strip> strips, const BankLayout& layout);

}  // namespace backstall::plan
