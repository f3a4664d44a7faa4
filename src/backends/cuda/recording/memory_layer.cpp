#include "backends/cuda/recording/memory_layer.hpp"

#include "backends/cuda/recording/contexts.hpp"
#include "backends/cuda/recording/copy_digests.hpp"
#include "backends/cuda/recording/interop.hpp"
#include "backends/cuda/recording/memory.hpp"
#include "backends/cuda/recording/transfers.hpp"

namespace backstall::cuda::recording {
namespace {

using api::nth;

template <class Handle>
std::uint64_t key_of(Handle handle) {
  if constexpr (std::is_pointer_v<Handle>) {
    return reinterpret_cast<std::uintptr_t>(handle);
  } else {
    return handle;
  }
}

// What the call asked for, without the key. The driver must have accepted the arguments, though it may have
// run out of memory.
template <api::Function F, class... Arguments>
NewMemory request_of(bool has_succeeded, Arguments... arguments) {
  constexpr std::string_view kName = api::source_name_of(F);
  const unsigned flags = api::argument<unsigned>(arguments...);
  const std::uint64_t bytes = api::argument<std::size_t>(arguments...);
  if constexpr (kName == "cuMemAlloc") {
    return {NewMemory::kPlain, 0, bytes};
  } else if constexpr (kName == "cuMemAllocPitch") {
    return {NewMemory::kPitched, 0, (has_succeeded ? *nth<1>(arguments...) : bytes) * nth<3>(arguments...)};
  } else if constexpr (kName == "cuMemAllocManaged") {
    return {NewMemory::kManaged, 0, bytes, flags};
  } else if constexpr (kName == "cuMemAllocHost" || kName == "cuMemHostAlloc") {
    return {NewMemory::kPinned, 0, bytes, flags};
  } else if constexpr (kName == "cuMemHostRegister") {
    return {NewMemory::kRegistered, 0, bytes, flags};
  } else if constexpr (kName == "cuMemAllocAsync" || kName == "cuMemAllocFromPoolAsync") {
    return {NewMemory::kPooled, 0, bytes};
  } else if constexpr (kName == "cuMemCreate") {
    return {.origin = NewMemory::kVirtual,
            .bytes = bytes,
            .location = has_succeeded ? std::optional(nth<2>(arguments...)->location) : std::nullopt};
  } else if constexpr (kName == "cuMemImportFromShareableHandle") {
    return {NewMemory::kOtherProcessVirtual};
  } else if constexpr (kName == "cuIpcOpenMemHandle") {
    return {NewMemory::kOtherProcess};
  } else if constexpr (kName == "cuMipmappedArrayCreate") {
    return array_memory(nth<1>(arguments...), nth<2>(arguments...));
  } else if constexpr (kName.starts_with("cuArray")) {
    return array_memory(nth<1>(arguments...));
  } else {
    static_assert(kName.starts_with("cuGraphics"));
    return {NewMemory::kGraphics};
  }
}

// Takes from the map what the call is to free.
template <api::Function F, class First, class... Rest>
MemoryReferences take_references(First first, [[maybe_unused]] Rest... rest) {
  constexpr std::string_view kName = api::source_name_of(F);
  if constexpr (kName == "cuMemUnmap") {
    return address_map().take(MemoryReference::kAddress, first, rest...);
  } else if constexpr (kName == "cuMemRelease") {
    return address_map().take(MemoryReference::kVirtualHandle, first);
  } else {
    constexpr bool kIsAddress = kName.starts_with("cuMem") || kName.starts_with("cuIpc");
    return address_map().take(kIsAddress ? MemoryReference::kAddress : MemoryReference::kObject,
                              key_of(first));
  }
}

class MemoryLayer : public api::Layer, ContextListener {
 public:
  MemoryLayer(api::Table& top, Recorder& recorder) : Layer(top), recorder_(recorder) {
    api::intercept(top, *this);
    recorder.driver_state.add_listener(*this);
  }

  // These others are recorded below. They tell when the host's side of a copy holds the bytes that it moves.
  static constexpr bool is_wait(api::Function function) {
    return function == api::Function::cuStreamSynchronize || function == api::Function::cuCtxSynchronize ||
           function == api::Function::cuCtxSynchronize_v2;
  }
  static constexpr bool is_host_work(api::Function function) {
    return api::source_name_of(function) == "cuLaunchHostFunc" ||
           function == api::Function::cuStreamAddCallback ||
           api::name_of(function).starts_with("cuStreamWaitValue") ||
           api::name_of(function).starts_with("cuStreamBatchMemOp") ||
           api::name_of(function).starts_with("cuGraphInstantiate");
  }
  static constexpr bool intercepts(api::Function function) {
    return (is_memory_or_module_call(function) && !is_module_call(function)) || is_wait(function) ||
           is_host_work(function);
  }

  template <api::Function F, class... Arguments>
  CUresult call(const api::Entry<CUresult(Arguments...)>& real, Arguments... arguments) {
    runtime::ThreadLog* log = runtime::ThreadLog::current();
    if constexpr (is_host_work(F)) {
      note_host_work_in_stream();
      return real(arguments...);
    } else if constexpr (api::operation_of(F) == trace::Operation::kRelease) {
      return free<F>(log, real, arguments...);
    } else {
      if (log == nullptr) return real(arguments...);
      if constexpr (is_wait(F)) {
        return wait<F>(*log, real, arguments...);
      } else if constexpr (api::operation_of(F) == trace::Operation::kAllocate) {
        return allocate<F>(*log, real, arguments...);
      } else if constexpr (trace::enqueues(api::operation_of(F))) {
        return enqueue<F>(*log, real, arguments...);
      } else {
        return manage<F>(*log, real, arguments...);
      }
    }
  }

  void context_ended(CUcontext context) override { note_ended_with_context(free_memory_of(context)); }

 private:
  using Pace = runtime::CallRecord::Pace;

  template <api::Function F, class Real, class... Arguments>
  CUresult wait(runtime::ThreadLog& log, const Real& real, Arguments... arguments) {
    const CUresult status = real(arguments...);
    if (status != CUDA_SUCCESS || !has_pending_downloads(log)) return status;
    runtime::catch_all([&] {
      auto* context = api::argument<CUcontext>(arguments...);
      note_downloads_done(
          log, context != nullptr ? context : recorder_.driver_state.current_context(),
          F == api::Function::cuStreamSynchronize ? api::stream_of<F>(arguments...) : nullptr);
    });
    return status;
  }

  template <api::Function F, class Real, class... Arguments>
  CUresult allocate(runtime::ThreadLog& log, const Real& real, Arguments... arguments) {
    runtime::CallRecord call(log, api::id_of(F), Pace::kMayBeSlow);
    runtime::catch_all([&] { prepare_allocation(recorder_, log); });
    call.start();
    const CUresult status = real(arguments...);
    call.finish(status);
    runtime::catch_all([&] {
      if (status != CUDA_SUCCESS && status != CUDA_ERROR_OUT_OF_MEMORY) return;
      NewMemory memory = request_of<F>(status == CUDA_SUCCESS, arguments...);
      if (status != CUDA_SUCCESS) return log.write(trace::FailedAllocation{.bytes = memory.bytes});
      if constexpr (F == api::Function::cuMemHostRegister_v2) {
        memory.key = key_of(nth<0>(arguments...));
      } else if (nth<0>(arguments...) != nullptr) {
        memory.key = key_of(*nth<0>(arguments...));
      }
      note_allocation(recorder_, log, memory);
    });
    return status;
  }

  // The map must lose the address even while the recording is paused.
  template <api::Function F, class Real, class... Arguments>
  CUresult free(runtime::ThreadLog* log, const Real& real, Arguments... arguments) {
    std::optional<runtime::CallRecord> call;
    if (log != nullptr)
      call.emplace(*log, api::id_of(F),
                   F == api::Function::cuMemFreeAsync ? Pace::kSeldomSlow : Pace::kMayBeSlow);
    MemoryReferences references;
    runtime::catch_all([&] { references = take_references<F>(arguments...); });
    if (call) call->start();
    const CUresult status = real(arguments...);
    if (call) call->finish(status);
    runtime::catch_all([&] { finish_free(log, references, status); });
    return status;
  }

  template <api::Function F, class Real, class... Arguments>
  CUresult manage(runtime::ThreadLog& log, const Real& real, Arguments... arguments) {
    CUresult status = CUDA_SUCCESS;
    if constexpr (api::operation_of(F) == trace::Operation::kQuick) {
      runtime::QuickCallRecord call(log, api::id_of(F), runtime::QuickCallRecord::Timing::kSampled);
      call.finish(status = real(arguments...));
    } else {
      runtime::CallRecord call(log, api::id_of(F), Pace::kSeldomSlow);
      call.start();
      call.finish(status = real(arguments...));
    }
    if (status != CUDA_SUCCESS) return status;
    if constexpr (F == api::Function::cuMemMap) {
      runtime::catch_all([&] {
        address_map().add_alias(
            {MemoryReference::kAddress, nth<0>(arguments...), nth<1>(arguments...), nth<2>(arguments...)},
            MemoryReference::kVirtualHandle, nth<3>(arguments...));
      });
    } else if constexpr (F == api::Function::cuMemRetainAllocationHandle) {
      runtime::catch_all([&] {
        address_map().add_alias({MemoryReference::kVirtualHandle, *nth<0>(arguments...)},
                                MemoryReference::kAddress, key_of(nth<1>(arguments...)));
      });
    }
    return status;
  }

  // Describes a call that puts work into a stream, and leaves the rest to code that is no template.
  template <api::Function F, class Real, class... Arguments>
  CUresult enqueue(runtime::ThreadLog& log, const Real& real, Arguments... arguments) {
    const auto pass_on = [&] { return real(arguments...); };
    const Enqueue enqueue{F, api::stream_of<F>(arguments...)};
    if constexpr (api::is_single_copy(F)) {
      return record_copy(recorder_, log, enqueue, api::copy_of<F>(arguments...), std::ref(pass_on));
    } else if constexpr (api::source_name_of(F) == "cuMemcpyBatchAsync") {
      return record_batch(recorder_, log, enqueue, std::ref(pass_on), [&] {
        return copies_of_batch(nth<0>(arguments...), nth<1>(arguments...), nth<2>(arguments...),
                               nth<3>(arguments...));
      });
    } else if constexpr (api::source_name_of(F) == "cuMemcpy3DBatchAsync") {
      return record_batch(recorder_, log, enqueue, std::ref(pass_on), [&] {
        return copies_of_batch(recorder_, {nth<1>(arguments...), nth<0>(arguments...)});
      });
    } else if constexpr (F == api::Function::cuMemcpyWithAttributesAsync) {
      return record_batch(recorder_, log, enqueue, std::ref(pass_on), [&] {
        return copies_of_batch(&nth<0>(arguments...), &nth<1>(arguments...), &nth<2>(arguments...), 1);
      });
    } else if constexpr (F == api::Function::cuMemcpy3DWithAttributesAsync) {
      return record_batch(recorder_, log, enqueue, std::ref(pass_on), [&] {
        return copies_of_batch(recorder_, {nth<0>(arguments...), 1});
      });
    } else if constexpr (api::name_of(F).starts_with("cuGraphics")) {
      return record_hand_over(recorder_, log, enqueue, nth<0>(arguments...), nth<1>(arguments...),
                              std::ref(pass_on));
    } else {
      return record_use(recorder_, log, enqueue, api::argument<CUdeviceptr>(arguments...),
                        api::kHas<CUstream, Arguments...>, std::ref(pass_on));
    }
  }

  Recorder& recorder_;
};

}  // namespace

void push_memory_layer(api::LayerStack& stack, Recorder& recorder) { stack.push<MemoryLayer>(recorder); }

}  // namespace backstall::cuda::recording
