// The messages of the library's exceptions.

#include "backstall/error.hpp"

#include "library/common/size_text.hpp"

namespace backstall {

BudgetTooSmall::BudgetTooSmall(std::uint64_t budget, std::uint64_t least_bytes)
    : Error("a budget of " + std::to_string(budget) + " bytes is too small: the least that would do is " +
            std::to_string(least_bytes) + " bytes (" + library::size_text(least_bytes) + ")"),
      least_bytes_(least_bytes) {}

}  // namespace backstall
