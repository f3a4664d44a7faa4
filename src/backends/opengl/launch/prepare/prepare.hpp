// Decides how Backstall gets between a program and OpenGL.

#pragma once

#include <filesystem>

#include "platform/injection.hpp"
#include "settings/settings.hpp"

namespace backstall::opengl::launch {

// Adds a shim for each OpenGL library that the system has, if the settings need them. It adds none if any of
// them lacks a function of its real library.
void prepare(const std::filesystem::path& program, const Settings& settings, platform::Injection& injection);

}  // namespace backstall::opengl::launch
