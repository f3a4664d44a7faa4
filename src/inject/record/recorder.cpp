#include "inject/record/recorder.hpp"

#include "inject/record/collector.hpp"
#include "inject/record/disguise.hpp"
#include "inject/record/extensions.hpp"
#include "inject/record/recorded_call.hpp"

namespace backstall::inject::record {
namespace {

api::Table recorded_table;

// Every loader has these too, but programs also ask for them by name, as they belong to an extension.
void* recorded_sharing_function(std::string_view name) {
#define SHARING(function) \
  if (name == #function) return reinterpret_cast<void*>(recorded_table.function);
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
  static Result call(Result (*real)(Arguments...), Arguments... arguments) {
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
  set_attached_as_layer(as_layer);
  install_disguise(table);
  api::wrap<Recorder>(table);
  recorded_table = table;
}

void forget_parent_recording() {
  ThreadLog::forget();
  forget_parent_collector();
}

}  // namespace backstall::inject::record
