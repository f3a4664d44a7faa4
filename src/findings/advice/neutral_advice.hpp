// The advice that holds for any API, including one that this build has no table for.

#pragma once

#include <string_view>

#include "findings/advice/cause.hpp"

namespace backstall::findings {

// It is empty for a cause that only selects a fix.
std::string_view neutral_advice(Cause cause);

}  // namespace backstall::findings
