#include "backends/cuda/recording/contexts.hpp"

#include <atomic>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "backends/cuda/device/identity.hpp"
#include "runtime/recorder/recorder_thread.hpp"

namespace backstall::cuda::recording {
namespace {

struct KnownContexts {
  std::mutex mutex;
  std::unordered_map<CUcontext, RecordedContext> contexts;
  std::unordered_map<CUdevice, trace::Id> devices;
  std::atomic<trace::Id> first_context{0};
};

trace::Id device_id_of(const Recorder& recorder, runtime::ThreadLog& log, CUdevice device) {
  trace::Id id = 0;
  {
    auto& known = runtime::per_process<KnownContexts>();
    const std::lock_guard lock(known.mutex);
    if (known.devices[device] != 0) return known.devices[device];
    id = known.devices[device] = log.process.new_id();
  }
  const device::Identity identity = device::identify(recorder.driver, device);
  std::uint16_t traits = trace::Device::kGpu;
  if (identity.shares_host_memory) traits |= trace::Device::kSharesHostMemory;
  log.write_texts(trace::Device{.id = id,
                                .api = api::kApiId,
                                .clock = trace::Device::kRunClock,
                                .traits = traits,
                                .compute_units = identity.compute_units,
                                .memory_bytes = identity.memory_bytes},
                  {identity.name, identity.platform, identity.driver_version, identity.key});
  return id;
}

std::optional<CUdevice> device_of_context(const Recorder& recorder, CUcontext context) {
  const PushedContext pushed(recorder.driver, context);
  CUdevice device = 0;
  return pushed && recorder.driver.cuCtxGetDevice(&device) == CUDA_SUCCESS ? std::optional(device)
                                                                           : std::nullopt;
}

}  // namespace

RecordedContext current_context(Recorder& recorder, runtime::ThreadLog& log) {
  return recorded_context(recorder, log, recorder.driver_state.current_context());
}

RecordedContext recorded_context(Recorder& recorder, runtime::ThreadLog& log, CUcontext context) {
  if (context == nullptr) return {};
  auto& known = runtime::per_process<KnownContexts>();
  {
    const std::lock_guard lock(known.mutex);
    if (const auto found = known.contexts.find(context); found != known.contexts.end()) return found->second;
  }
  const std::optional<CUdevice> device = device_of_context(recorder, context);
  if (!device) return {};
  RecordedContext recorded{context, *device, log.process.new_id(), device_id_of(recorder, log, *device)};
  {
    const std::lock_guard lock(known.mutex);
    if (const auto [entry, is_new] = known.contexts.try_emplace(context, recorded); !is_new)
      return entry->second;
  }
  log.write(trace::Object{{}, recorded.id, trace::Object::kContext});
  trace::Id none = 0;
  if (known.first_context.compare_exchange_strong(none, recorded.id))
    log.write(trace::Owner{{}, 0, recorded.id});
  // The runtime has private ways to a context, so the call that made this one may not have been seen.
  runtime::start_recorder(true);
  return recorded;
}

void note_owner(runtime::ThreadLog& log, trace::Id object, trace::Id context) {
  if (context != runtime::per_process<KnownContexts>().first_context)
    log.write(trace::Owner{{}, object, context});
}

trace::Id forget_context(CUcontext context) {
  auto& known = runtime::per_process<KnownContexts>();
  const std::lock_guard lock(known.mutex);
  const auto removed = known.contexts.extract(context);
  return removed ? removed.mapped().id : 0;
}

void note_ended_with_context(std::span<const trace::Id> objects) {
  runtime::ThreadLog* log = runtime::ThreadLog::current();
  if (log == nullptr || log->depth == 0) return;
  // The records belong to the call that is still open, which is one level further out.
  for (const trace::Id id : objects) log->writer.append(trace::Released{{}, id}, log->depth - 1);
}

}  // namespace backstall::cuda::recording
