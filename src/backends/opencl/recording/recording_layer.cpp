#include "backends/opencl/recording/recording_layer.hpp"

#include "backends/opencl/api/entry_points.hpp"
#include "backends/opencl/recording/collector.hpp"
#include "backends/opencl/recording/extensions.hpp"
#include "backends/opencl/recording/forced_profiling_layer.hpp"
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

struct Recorder {
  static inline api::Table next;

  static constexpr bool wraps(Function /*function*/) { return true; }

  template <Function F, class Result, class... Arguments>
  static Result call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
    if constexpr (api::name_of(F).starts_with("clGetExtensionFunctionAddress")) {
      const char* name = api::argument<const char*>(arguments...);
      void* found = recorded_call<F>(real, arguments...);
      void* ours = found != nullptr && name != nullptr ? recorded_sharing_function(name) : nullptr;
      return ours != nullptr ? ours : wrap_extension(name, found);
    } else {
      return recorded_call<F>(real, arguments...);
    }
  }
};

}  // namespace

void install_recorder(api::Table& table, bool as_layer) {
  driver = table;
  runtime::set_attached_as_layer(as_layer);
  add_event_collector();
  install_disguise(table);
  api::wrap<Recorder>(table);
}

}  // namespace backstall::opencl::recording
