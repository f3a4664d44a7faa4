// Records the objects that the program creates, and enters their ids into the object table.

#pragma once

#include <cstddef>

#include "backends/opencl/recording/recorder.hpp"
#include "runtime/recorder/thread_log.hpp"

namespace backstall::opencl::recording {

void note_queue(Recorder& recorder, runtime::ThreadLog& log, cl_command_queue queue, cl_context context);
// The kernel was made from `program`, or else is a clone of `original`.
void note_kernel(Recorder& recorder, runtime::ThreadLog& log, cl_kernel kernel, cl_program program,
                 cl_kernel original);
void note_sync(Recorder& recorder, runtime::ThreadLog& log, const void* handle, trace::Sync::Type type,
               cl_context context);
void note_context(Recorder& recorder, runtime::ThreadLog& log, cl_context context);
void note_program(Recorder& recorder, runtime::ThreadLog& log, cl_program program, cl_context context);

// What the call that made a memory object tells of it.
struct MemoryOrigin {
  cl_context context = nullptr;  // Null for a sub-buffer.
  trace::Id stack = 0;
  HostRegion host;  // What it was filled from, if anything.
  bool foreign = false;
  bool has_properties = false;
};
void note_memory(Recorder& recorder, runtime::ThreadLog& log, cl_mem memory, const MemoryOrigin& origin);
void note_pointer(Recorder& recorder, runtime::ThreadLog& log, const void* pointer, std::size_t size,
                  trace::MemoryKind kind);

// For semaphores and pointers, which ReferenceCountingLayer does not see. Call it before the driver frees the
// handle for reuse. Returns the id if that was the last reference.
trace::Id note_release(Recorder& recorder, const void* handle);

}  // namespace backstall::opencl::recording
