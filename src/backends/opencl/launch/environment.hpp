// What the launcher and the injected library agree on about OpenCL's layers and shim.

#pragma once

#include <string>

#include "platform/injection.hpp"
#include "settings/settings.hpp"

namespace backstall::opencl::launch {

inline constexpr const char* kLoaderName = "libOpenCL.so.1";
// The loader's own variable, which lists the layers that it loads.
inline constexpr const char* kLayersVariable = "OPENCL_LAYERS";
// A second name of the shim, to preload it under. No folder of the program's own holds a library of this
// name.
inline constexpr const char* kPreloadName = "libbackstall-opencl.so";

// For the launcher: the layers that the user has asked for, without those of an outer Backstall.
std::string user_layers_in_environment();
// For the launcher: tells the injected library what those are.
void pass_on_user_layers(platform::Injection& injection);
// For the launcher: does that, and adds the injected library to the user's layers, as the last one.
void add_layer(platform::Injection& injection);

// For the injected library: OPENCL_LAYERS as the launcher gave it to the program, and the user's part of it.
std::string all_layers(const Settings& settings);
std::string user_layers(const Settings& settings);

}  // namespace backstall::opencl::launch
