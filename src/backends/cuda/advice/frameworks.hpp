// The frameworks and libraries that call CUDA for a program: how a stack shows each, and its words for
// advice.

#pragma once

#include "findings/advice/advice_table.hpp"

namespace backstall::cuda {

std::span<const findings::Framework> frameworks();

}  // namespace backstall::cuda
