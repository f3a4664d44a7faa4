// Records a build's options, its log if it failed, and a fingerprint by which a repeated build is found.

#pragma once

#include "backends/opencl/api/arguments.hpp"
#include "backends/opencl/recording/recorder.hpp"
#include "runtime/recorder/thread_log.hpp"

namespace backstall::opencl::recording {

// After a build, compile or link, failed or not. `program` may be null.
void note_build(Recorder& recorder, runtime::ThreadLog& log, cl_program program,
                api::List<cl_device_id> devices, const char* options, cl_int status);

}  // namespace backstall::opencl::recording
