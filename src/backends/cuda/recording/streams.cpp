#include "backends/cuda/recording/streams.hpp"

#include <map>
#include <mutex>
#include <unordered_map>

namespace backstall::cuda::recording {
namespace {

// A default stream's handle means another stream in each context, and the per-thread one also in each thread.
struct StreamKey {
  CUstream handle = nullptr;
  CUcontext context = nullptr;
  platform::ThreadId thread = 0;
  bool operator==(const StreamKey&) const = default;
};
struct StreamKeyHash {
  std::size_t operator()(const StreamKey& key) const {
    return std::hash<void*>()(key.handle) + std::hash<void*>()(key.context) + key.thread;
  }
};

struct RecordedStream {
  trace::Id id = 0;
  CUcontext context = nullptr;
  std::uint32_t flags = 0;
};

struct KnownStreams {
  std::mutex mutex;
  std::unordered_map<StreamKey, RecordedStream, StreamKeyHash> streams;
  // For each context, the latest command of each blocking stream that has had one since the last wait for the
  // legacy stream. The legacy stream's own commands come after them all.
  std::unordered_map<CUcontext, std::map<trace::Id, trace::Id>> blocking_commands;

  trace::Id use(const RecordedStream& stream, trace::Id command) {
    const bool is_blocking = (stream.flags & (trace::Queue::kOrdersOthers | trace::Queue::kIndependent)) == 0;
    if (command != 0 && is_blocking) blocking_commands[stream.context][stream.id] = command;
    return stream.id;
  }
};

bool is_default_stream(CUstream stream) {
  return stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

StreamKey stream_key(const Recorder& recorder, const runtime::ThreadLog& log, CUstream stream) {
  if (!is_default_stream(stream)) return {stream};
  CUcontext context = recorder.driver_state.current_context();
  return stream == CU_STREAM_PER_THREAD ? StreamKey{stream, context, log.thread}
                                        : StreamKey{CU_STREAM_LEGACY, context};
}

std::uint32_t queue_flags(const Recorder& recorder, CUstream stream) {
  if (stream == CU_STREAM_LEGACY) return trace::Queue::kOrdersOthers | trace::Queue::kImplicit;
  if (stream == CU_STREAM_PER_THREAD) return trace::Queue::kImplicit;
  unsigned flags = 0;
  const bool is_blocking = recorder.driver.cuStreamGetFlags(stream, &flags) == CUDA_SUCCESS &&
                           (flags & CU_STREAM_NON_BLOCKING) == 0;
  return is_blocking ? 0U : trace::Queue::kIndependent;
}

}  // namespace

trace::Id queue_id(Recorder& recorder, runtime::ThreadLog& log, CUstream stream, trace::Id command) {
  const StreamKey key = stream_key(recorder, log, stream);
  auto& known = runtime::per_process<KnownStreams>();
  {
    const std::lock_guard lock(known.mutex);
    if (const auto found = known.streams.find(key); found != known.streams.end())
      return known.use(found->second, command);
  }
  const RecordedContext context = recorded_context(recorder, log, context_of(recorder, stream));
  if (context.id == 0) return 0;
  const RecordedStream recorded{log.process.new_id(), context.handle, queue_flags(recorder, key.handle)};
  {
    const std::lock_guard lock(known.mutex);
    const trace::Id id = known.use(known.streams.try_emplace(key, recorded).first->second, command);
    if (id != recorded.id) return id;
  }
  log.write(trace::Queue{{}, recorded.id, context.device_id, recorded.flags});
  note_owner(log, recorded.id, context.id);
  return recorded.id;
}

bool is_capturing(Recorder& recorder, CUstream stream) {
  if (stream == nullptr || stream == CU_STREAM_LEGACY) return false;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return recorder.driver.cuStreamIsCapturing(stream, &status) == CUDA_SUCCESS &&
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

CUcontext context_of(const Recorder& recorder, CUstream stream) {
  if (is_default_stream(stream)) return recorder.driver_state.current_context();
  CUcontext context = nullptr;
  return recorder.driver.cuStreamGetCtx(stream, &context) == CUDA_SUCCESS ? context : nullptr;
}

void take_blocking_commands(const Recorder& recorder, std::vector<trace::Id>& commands) {
  CUcontext context = recorder.driver_state.current_context();
  auto& known = runtime::per_process<KnownStreams>();
  const std::lock_guard lock(known.mutex);
  const auto latest = known.blocking_commands.extract(context);
  if (!latest) return;
  for (const auto& [stream, command] : latest.mapped()) commands.push_back(command);
}

trace::Id forget_stream(CUstream stream) {
  auto& known = runtime::per_process<KnownStreams>();
  const std::lock_guard lock(known.mutex);
  const auto removed = known.streams.extract({stream});
  if (!removed) return 0;
  known.blocking_commands[removed.mapped().context].erase(removed.mapped().id);
  return removed.mapped().id;
}

std::vector<trace::Id> forget_streams_of(CUcontext context) {
  std::vector<trace::Id> ids;
  auto& known = runtime::per_process<KnownStreams>();
  const std::lock_guard lock(known.mutex);
  known.blocking_commands.erase(context);
  std::erase_if(known.streams, [&](const auto& entry) {
    if (entry.second.context == context) ids.push_back(entry.second.id);
    return entry.second.context == context;
  });
  return ids;
}

}  // namespace backstall::cuda::recording
