// The layer that records the loading of modules and libraries, the linker, and the look-up of kernels.

#include <optional>

#include "backends/cuda/recording/builds.hpp"
#include "backends/cuda/recording/contexts.hpp"
#include "backends/cuda/recording/memory_layer.hpp"
#include "backends/cuda/recording/modules.hpp"
#include "runtime/recorder/call_record.hpp"

namespace backstall::cuda::recording {
namespace {

// It follows the handles even while the recording is paused, as kernels that are launched later need their
// names.
class ModuleLayer : public api::Layer, ContextListener {
 public:
  ModuleLayer(api::Table& top, Recorder& recorder) : Layer(top), recorder_(recorder) {
    api::intercept(top, *this);
    recorder.driver_state.add_listener(*this);
  }

  static constexpr bool intercepts(api::Function function) { return is_module_call(function); }

  template <api::Function F, class... Arguments>
  CUresult call(const api::Entry<CUresult(Arguments...)>& real, Arguments... arguments) {
    using Pace = runtime::CallRecord::Pace;
    runtime::ThreadLog* log = runtime::ThreadLog::current();
    if constexpr (F == api::Function::cuKernelGetFunction) {
      if (const auto status = repeat_look_up(log, arguments...)) return *status;
    }
    std::optional<runtime::CallRecord> call;
    constexpr bool kIsLookUp = api::operation_of(F) == trace::Operation::kManage;
    if (log != nullptr) call.emplace(*log, api::id_of(F), kIsLookUp ? Pace::kSeldomSlow : Pace::kMayBeSlow);
    std::vector<trace::Id> unloaded;
    if constexpr (F == api::Function::cuModuleUnload || F == api::Function::cuLibraryUnload)
      runtime::catch_all([&] { unloaded = forget_module(arguments...); });
    if constexpr (F == api::Function::cuLinkDestroy) runtime::catch_all([&] { forget_linker(arguments...); });
    if (call) call->start();
    const CUresult status = real(arguments...);
    if (call) call->finish(status);
    runtime::catch_all([&] {
      if constexpr (api::name_of(F).starts_with("cuLink")) {
        after_link<F>(log, status, arguments...);
      } else if constexpr (api::operation_of(F) == trace::Operation::kBuild) {
        after_load<F>(log, status, arguments...);
      } else if constexpr (!kIsLookUp) {
        if (log != nullptr && !unloaded.empty()) log->write(trace::Released{{}, unloaded.front()});
      } else {
        after_look_up<F>(log, status, arguments...);
        const auto [start, end] = call ? call->span() : std::pair<Nanos, Nanos>();
        if (end - start >= kMillisecond && needs_compiling(api::nth<1>(arguments...))) note_late_build(*log);
      }
    });
    return status;
  }

  void context_ended(CUcontext context) override { note_ended_with_context(forget_modules_of(context)); }

 private:
  // Some libraries look a kernel up for each launch. Only the first look-up can load it, so the others are
  // recorded as quick calls. Returns nothing, and makes no call, for a first one.
  std::optional<CUresult> repeat_look_up(runtime::ThreadLog* log, CUfunction* function, CUkernel kernel) {
    if (log == nullptr) return std::nullopt;
    CUcontext context = recorder_.driver_state.current_context();
    CUfunction known = nullptr;
    runtime::catch_all([&] { known = known_function_of_kernel(kernel, context); });
    if (known == nullptr) return std::nullopt;
    runtime::QuickCallRecord call(*log, api::id_of(api::Function::cuKernelGetFunction),
                                  runtime::QuickCallRecord::Timing::kSampled);
    const CUresult status = next().cuKernelGetFunction(function, kernel);
    call.finish(status);
    if (status == CUDA_SUCCESS && *function != known)
      runtime::catch_all([&] { note_function_of_kernel(*function, kernel, context); });
    return status;
  }

  // A call's first arguments of these types are those of the compiler. A library's own options come later.
  template <class... Arguments>
  static JitOptions options_of(Arguments... arguments) {
    return {api::argument<unsigned>(arguments...), api::argument<void*>(arguments...),
            api::argument<void**>(arguments...)};
  }

  template <api::Function F, class Handle, class... Arguments>
  void after_load(runtime::ThreadLog* log, CUresult status, Handle* module, Arguments... arguments) {
    const BuildInput input{api::argument<const void*>(arguments...),
                           api::argument<const char*>(arguments...)};
    const LoadedProgram program = log != nullptr
                                      ? note_load(recorder_, *log, input, options_of(arguments...), status)
                                      : LoadedProgram();
    if (status == CUDA_SUCCESS)
      note_module(*module,
                  std::is_same_v<Handle, CUmodule> ? recorder_.driver_state.current_context() : nullptr,
                  program);
  }

  template <api::Function F, class... Arguments>
  void after_link(runtime::ThreadLog* log, CUresult status, Arguments... arguments) {
    using api::nth;
    if (log == nullptr) return;
    [[maybe_unused]] auto* link = api::argument<CUlinkState>(arguments...);
    if constexpr (F == api::Function::cuLinkCreate_v2) {
      if (status == CUDA_SUCCESS) note_linker(*nth<3>(arguments...), options_of(arguments...));
    } else if constexpr (F == api::Function::cuLinkAddData_v2) {
      note_link_input(recorder_, *log, link, {.image = nth<2>(arguments...), .size = nth<3>(arguments...)},
                      {nth<5>(arguments...), nth<6>(arguments...), nth<7>(arguments...)}, status);
    } else if constexpr (F == api::Function::cuLinkAddFile_v2) {
      note_link_input(recorder_, *log, link, {.path = nth<2>(arguments...)}, options_of(arguments...),
                      status);
    } else if constexpr (F == api::Function::cuLinkComplete) {
      void** image = nth<1>(arguments...);
      note_link(recorder_, *log, link, status == CUDA_SUCCESS && image != nullptr ? *image : nullptr, status);
    }
  }

  template <api::Function F, class... Arguments>
  void after_look_up(runtime::ThreadLog* log, CUresult status, Arguments... arguments) {
    using api::nth;
    const char* name = api::argument<const char*>(arguments...);
    if (status == CUDA_ERROR_NOT_FOUND && name != nullptr && log != nullptr)
      log->write_texts(trace::FailedKernel{}, {name});
    if (status != CUDA_SUCCESS) return;
    if constexpr (F == api::Function::cuModuleGetFunction || F == api::Function::cuLibraryGetKernel) {
      note_kernel_handle(*nth<0>(arguments...), nth<1>(arguments...), name,
                         F == api::Function::cuLibraryGetKernel);
    } else if constexpr (F == api::Function::cuLibraryGetModule) {
      note_module_of_library(*nth<0>(arguments...), nth<1>(arguments...),
                             recorder_.driver_state.current_context());
    } else if constexpr (F == api::Function::cuKernelGetFunction) {
      note_function_of_kernel(*nth<0>(arguments...), nth<1>(arguments...),
                              recorder_.driver_state.current_context());
    }
  }

  Recorder& recorder_;
};

}  // namespace

void push_module_layer(api::LayerStack& stack, Recorder& recorder) { stack.push<ModuleLayer>(recorder); }

}  // namespace backstall::cuda::recording
