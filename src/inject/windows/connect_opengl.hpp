// Puts OpenGL's layers between the program and opengl32.dll.

#pragma once

#include "platform/windows/export_hooks.hpp"

namespace backstall::inject {

platform::ExportHooks opengl_hooks();

}  // namespace backstall::inject
