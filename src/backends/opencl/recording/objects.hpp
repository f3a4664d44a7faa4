// Records the objects that the program creates, and enters their ids into the object table.

#pragma once

#include <cstddef>

#include "backends/opencl/recording/recorder.hpp"
#include "runtime/recorder/thread_log.hpp"

namespace backstall::opencl::recording {

void note_queue(Recorder& recorder, runtime::ThreadLog& log, cl_command_queue queue);
void note_kernel(Recorder& recorder, runtime::ThreadLog& log, cl_kernel kernel);
void note_sync(Recorder& recorder, runtime::ThreadLog& log, const void* handle, trace::Sync::Type type);
// For a context or a program.
void note_counted(Recorder& recorder, const void* handle, runtime::ObjectKind kind);
// `host` is what it was filled from, if anything, and `stack` is that of the call.
void note_memory(Recorder& recorder, runtime::ThreadLog& log, cl_mem memory, bool foreign,
                 const HostRegion& host, trace::Id stack);
void note_pointer(Recorder& recorder, runtime::ThreadLog& log, const void* pointer, std::size_t size,
                  trace::MemoryKind kind);

// For semaphores and pointers, which ReferenceCountingLayer does not see. Call it before the driver frees the
// handle for reuse. Returns the id if that was the last reference.
trace::Id note_release(Recorder& recorder, const void* handle);

}  // namespace backstall::opencl::recording
