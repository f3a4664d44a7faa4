// The layer that records every call. It is the top of the stack, where it sees what the program sees.

#pragma once

#include "backends/opencl/api/layer.hpp"
#include "backends/opencl/recording/forced_profiling_layer.hpp"
#include "backends/opencl/recording/recorder.hpp"

namespace backstall::opencl::recording {

// Push it directly on `forced_profiling`. `reference_counting` must be directly below that.
class RecordingLayer : public api::Layer {
 public:
  RecordingLayer(api::Table& top, ForcedProfilingLayer& forced_profiling, runtime::ObjectTable& objects,
                 const ReferenceCountingLayer& reference_counting,
                 const KernelArgumentsLayer& kernel_arguments, TimingCollector& collector);

  static constexpr bool intercepts(api::Function /*function*/) { return true; }
  template <api::Function F, class Result, class... Arguments>
  Result call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments);

 private:
  ForcedProfilingLayer& forced_profiling_;
  Recorder recorder_;
};

}  // namespace backstall::opencl::recording
