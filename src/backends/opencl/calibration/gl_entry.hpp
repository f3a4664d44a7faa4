// Calling OpenGL and its window system, whose libraries are loaded only for an experiment.

#pragma once

#include <stdexcept>

#include "backends/opencl/api/opencl.hpp"

namespace backstall::opencl::calibration {

template <class Pointer>
Pointer gl_entry(void* address) {
  if (address == nullptr) throw std::runtime_error("OpenGL lacks a function");
  return reinterpret_cast<Pointer>(address);
}

// `library` is anything that has `symbol(name)`.
#define GL_ENTRY(library, name) gl_entry<decltype(&::name)>((library).symbol(#name))

inline cl_context_properties as_property(const void* handle) {
  return reinterpret_cast<cl_context_properties>(handle);
}

}  // namespace backstall::opencl::calibration
