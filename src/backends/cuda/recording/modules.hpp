// Knows the modules and libraries that are loaded, and the name and the build behind each kernel's handle.

#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "backends/cuda/recording/recorder.hpp"
#include "trace/format/records.hpp"

namespace backstall::cuda::recording {

// What a load has recorded. Both ids are 0 if the driver did not compile.
struct LoadedProgram {
  trace::Id build = 0;
  trace::Id program = 0;  // 0 also if a linker compiled it.
};

struct KernelIdentity {
  std::string name;     // As in the module, and so often mangled. The analysis demangles it.
  trace::Id build = 0;  // 0 if the driver did not compile it.
  // The handle is a CUkernel, which a launch takes in place of a CUfunction. It needs the cuKernel functions.
  bool is_library_kernel = false;
};

// `handle` must be one that the driver has accepted. This takes a lock, so keep the answer.
KernelIdentity identify_kernel(const Recorder& recorder, CUfunction handle);

// Rises whenever kernels are unloaded. The driver reuses their handles, so answers that were kept are then
// stale.
inline constinit std::atomic<std::uint64_t> kernel_unloads{0};

// These follow a call that the driver accepted. A module is a CUmodule or a CUlibrary; the latter has no
// context.
void note_module(const void* module, CUcontext context, LoadedProgram program);
void note_module_of_library(CUmodule module, CUlibrary library, CUcontext context);
void note_kernel_handle(const void* handle, const void* module, const char* name, bool is_library_kernel);
void note_function_of_kernel(CUfunction function, CUkernel kernel, CUcontext context);
// Null unless the kernel's latest look-up was in this context, and its function is still loaded.
CUfunction known_function_of_kernel(CUkernel kernel, CUcontext context);
// Whether the handle is a library, or a kernel of one, that the driver has to compile.
bool needs_compiling(const void* handle);
// Call the first before the unloading. They return the programs that end.
std::vector<trace::Id> forget_module(const void* module);
std::vector<trace::Id> forget_modules_of(CUcontext context);

}  // namespace backstall::cuda::recording
