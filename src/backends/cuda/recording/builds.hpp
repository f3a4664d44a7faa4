// Records what the driver compiles and links. A call that only loads machine code gets no Build record.

#pragma once

#include <cstddef>

#include "backends/cuda/recording/modules.hpp"
#include "runtime/recorder/thread_log.hpp"

namespace backstall::cuda::recording {

// A call's CUjit_option values.
struct JitOptions {
  unsigned count = 0;
  const void* names = nullptr;
  void* const* values = nullptr;
};

// Either bytes in memory or a file.
struct BuildInput {
  const void* image = nullptr;
  const char* path = nullptr;
  std::size_t size = 0;  // Only a linker's input has one.
};

// These follow the call, whether or not it succeeded.
LoadedProgram note_load(const Recorder& recorder, runtime::ThreadLog& log, const BuildInput& input,
                        const JitOptions& options, CUresult status);
void note_link_input(const Recorder& recorder, runtime::ThreadLog& log, CUlinkState link,
                     const BuildInput& input, const JitOptions& options, CUresult status);
// `image` is what the linker made.
void note_link(const Recorder& recorder, runtime::ThreadLog& log, CUlinkState link, const void* image,
               CUresult status);

// For a slow look-up in a library that has to be compiled, which the driver puts off until then.
void note_late_build(runtime::ThreadLog& log);

void note_linker(CUlinkState link, const JitOptions& options);
// Call it before the linker is destroyed.
void forget_linker(CUlinkState link);

}  // namespace backstall::cuda::recording
