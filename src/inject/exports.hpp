#pragma once

#include <cstddef>

namespace backstall::opencl::api {
struct Table;
}

// What the injected library offers to the stand-ins, which are libraries of their own.
#pragma GCC visibility push(default)
extern "C" {

// From the OpenCL stand-in's constructor, with any address in it. The real loader is loaded along with it.
void backstall_open_opencl(const void* stand_in) noexcept;

// The top of the chain, in front of the loader that `caller` would have got. `stand_in` is any address in
// one.
const backstall::opencl::api::Table* backstall_connect_opencl(const void* stand_in,
                                                              const void* caller) noexcept;

struct BackstallGlShim {
  const char* library;
  const char* names;         // Each ended by a NUL, and the list by another.
  void** targets;            // To be filled in, one for each name.
  void* glx_core_functions;  // Null except in the shim for libGLX.
  std::size_t glx_core_bytes;
};
void backstall_connect_gl(const BackstallGlShim* shim) noexcept;

// From a stand-in's finaliser, with its soname.
void backstall_close(const char* library) noexcept;
}
#pragma GCC visibility pop
