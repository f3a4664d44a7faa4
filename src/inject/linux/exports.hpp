// What the injected library offers to the shims, which are libraries of their own.

#pragma once

#include <cstddef>

namespace backstall::opencl::api {
struct Table;
}

#pragma GCC visibility push(default)
extern "C" {

// The OpenCL shim's constructor calls this with any address in the shim. It loads the real loader.
void backstall_open_opencl(const void* shim) noexcept;

// Returns the top of the layer stack, which is in front of the loader that `caller` would have got.
const backstall::opencl::api::Table* backstall_connect_opencl(const void* shim, const void* caller) noexcept;

struct BackstallGlShim {
  const char* library;
  const char* names;         // Each ended by a NUL, and the list by another.
  void** targets;            // To be filled in, one for each name.
  void* glx_core_functions;  // Null except in the shim for libGLX.
  std::size_t glx_core_bytes;
};
void backstall_connect_gl(const BackstallGlShim* shim) noexcept;

// CUDA's shim calls this from its constructor, to have a target filled in for each name.
void backstall_connect_cuda(const char* const* names, void** targets, std::size_t count) noexcept;

// A shim's finaliser calls this with the shim's soname.
void backstall_close(const char* library) noexcept;
}
#pragma GCC visibility pop
