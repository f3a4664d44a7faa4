// Records how a kernel was built and launched, and which kernel a failed launch was for.

#pragma once

#include "backends/opencl/recording/recorder.hpp"
#include "runtime/recorder/thread_log.hpp"

namespace backstall::opencl::recording {

// Call it after the first launch with this key. It returns the id of the new variant.
trace::Id note_variant(Recorder& recorder, runtime::ThreadLog& log, cl_kernel kernel, const VariantKey& key);

void note_failed_launch(const Recorder& recorder, runtime::ThreadLog& log, cl_kernel kernel);

}  // namespace backstall::opencl::recording
