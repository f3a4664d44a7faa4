// What the findings advise for CUDA, and which fixes they offer for it.

#pragma once

#include "findings/advice/advice_table.hpp"

namespace backstall::cuda {

findings::AdviceTable advice_table();

}  // namespace backstall::cuda
