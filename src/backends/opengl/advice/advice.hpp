// What the findings advise for OpenGL, and which fixes they offer for it.

#pragma once

#include "findings/advice/advice_table.hpp"

namespace backstall::opengl {

findings::AdviceTable advice_table();

}  // namespace backstall::opengl
