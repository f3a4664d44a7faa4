// Puts OpenCL's layers between the program and OpenCL.dll.

#pragma once

#include "platform/windows/export_hooks.hpp"

namespace backstall::inject {

platform::ExportHooks opencl_hooks();

}  // namespace backstall::inject
