#include "backends/opencl/recording/recording_layer.hpp"

#include <string_view>

#include "backends/opencl/api/entry_points.hpp"
#include "backends/opencl/recording/extensions.hpp"
#include "backends/opencl/recording/recorded_call.hpp"

namespace backstall::opencl::recording {
namespace {

// Every loader has these too, but programs also ask for them by name, as they belong to an extension.
void* recorded_sharing_function(std::string_view name) {
#define SHARING(function) \
  if (name == #function) return api::entry_point(Function::function);
  SHARING(clCreateFromGLBuffer)
  SHARING(clCreateFromGLTexture)
  SHARING(clCreateFromGLRenderbuffer)
  SHARING(clEnqueueAcquireGLObjects)
  SHARING(clEnqueueReleaseGLObjects)
#undef SHARING
  return nullptr;
}

}  // namespace

template <Function F, class Result, class... Arguments>
Result RecordingLayer::call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
  if constexpr (api::name_of(F).starts_with("clGetExtensionFunctionAddress")) {
    const char* name = api::argument<const char*>(arguments...);
    void* found = recorded_call<F>(recorder_, real, arguments...);
    void* ours = found != nullptr && name != nullptr ? recorded_sharing_function(name) : nullptr;
    return ours != nullptr ? ours : wrap_extension(recorder_, forced_profiling_, name, found);
  } else {
    return recorded_call<F>(recorder_, real, arguments...);
  }
}

RecordingLayer::RecordingLayer(api::Table& top, ForcedProfilingLayer& forced_profiling,
                               runtime::ObjectTable& objects,
                               const ReferenceCountingLayer& reference_counting,
                               const KernelArgumentsLayer& kernel_arguments, TimingCollector& collector)
    : Layer(top), forced_profiling_(forced_profiling), recorder_{forced_profiling.next(), objects,
                                                                 reference_counting,      forced_profiling,
                                                                 kernel_arguments,        collector} {
  api::intercept(top, *this);
}

}  // namespace backstall::opencl::recording
