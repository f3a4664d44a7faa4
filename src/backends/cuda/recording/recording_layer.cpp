#include "backends/cuda/recording/recording_layer.hpp"

#include "backends/cuda/recording/collector.hpp"
#include "backends/cuda/recording/memory_layer.hpp"
#include "backends/cuda/recording/recorded_call.hpp"

namespace backstall::cuda::recording {
namespace {

class RecordingLayer : public api::Layer, ContextListener {
 public:
  RecordingLayer(api::Table& top, DriverState& state)
      : Layer(top), collector_(state.driver(), state), recorder_{state.driver(), state, collector_} {
    runtime::add_collector(collector_);
    state.add_listener(collector_);
    state.add_listener(*this);
    api::intercept(top, *this);
  }

  [[nodiscard]] Recorder& recorder() { return recorder_; }

  static constexpr bool intercepts(api::Function function) { return !is_memory_or_module_call(function); }
  template <api::Function F, class... Arguments>
  CUresult call(const api::Entry<CUresult(Arguments...)>& real, Arguments... arguments) {
    runtime::ThreadLog* log = runtime::ThreadLog::current();
    return log != nullptr ? recorded_call<F>(recorder_, *log, real, arguments...) : real(arguments...);
  }

  void context_ended(CUcontext context) override {
    std::vector<trace::Id> ids = forget_streams_of(context);
    if (const trace::Id id = forget_context(context)) ids.push_back(id);
    note_ended_with_context(ids);
  }

 private:
  TimingCollector collector_;
  Recorder recorder_;
};

}  // namespace

void push_recording_layer(api::LayerStack& stack, DriverState& state) {
  Recorder& recorder = stack.push<RecordingLayer>(state).recorder();
  push_memory_layer(stack, recorder);
  push_module_layer(stack, recorder);
}

}  // namespace backstall::cuda::recording
