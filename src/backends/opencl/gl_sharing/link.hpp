#pragma once

#include "backends/opencl/api/table.hpp"

namespace backstall::opencl::gl_sharing {

void install_sharing(api::Table& table);
// Above the other fixes, where a wait arrives when the program makes it.
void watch_waits_for_sharing(api::Table& table);

}  // namespace backstall::opencl::gl_sharing
