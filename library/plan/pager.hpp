// Decides where each page lies on the device, and when it is uploaded and downloaded.

#pragma once

#include "library/plan/schedule.hpp"

namespace backstall::plan {

struct BankLayout {
  std::uint64_t banks = 1;
  std::uint64_t slots = 0;  // How many pages each bank holds.
  // How many slots to free before they are needed, so that launches do not wait for transfers.
  std::uint64_t spare = 0;
};

// Gives every page a slot while launches use it, and fills in the schedule's banks, table and steps. When
// slots run out, the page whose next use is furthest away is evicted to the host. Returns false, and leaves
// the schedule unchanged, if the pages of some launch do not fit.
bool place_pages(Schedule& schedule, std::span<const Strip> strips, const BankLayout& layout);

}  // namespace backstall::plan
