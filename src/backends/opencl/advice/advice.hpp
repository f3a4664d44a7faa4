// What the findings advise for OpenCL, and which fixes they offer for it.

#pragma once

#include "findings/advice/advice_table.hpp"

namespace backstall::opencl {

findings::AdviceTable advice_table();

}  // namespace backstall::opencl
