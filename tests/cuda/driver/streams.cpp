// Streams, events and host functions.

#include <atomic>
#include <map>

#include "objects.hpp"

namespace test_cuda {
namespace {

struct CreatedStream : Stream {
  CreatedStream() { count_live("streams", 1); }
  ~CreatedStream() override { count_live("streams", -1); }
};

struct Event : Object {
  Event() { count_live("events", 1); }
  ~Event() override { count_live("events", -1); }
  unsigned flags = 0;
  // What the last record stands for: one command, or nodes of a capture.
  Commands record;
  std::shared_ptr<Capture> capture;
  std::vector<Node*> nodes;
};

// By the context's id, and the thread's number or 0 for the legacy stream.
auto& default_streams = *new std::map<std::pair<unsigned long long, unsigned long long>, StreamPtr>;

std::shared_ptr<Event> event_to_query(CUevent handle) {
  auto event = get<Event>(handle);
  usable(event->context);
  if (event->capture && is_open(*event->capture)) invalidate(*event->capture, CUDA_ERROR_CAPTURED_EVENT);
  require(!event->capture);
  return event;
}

StreamPtr stream_to_query(CUstream handle) {
  StreamPtr stream = stream_of(handle);
  check_not_captured(*stream);
  check_unsafe_call();
  return stream;
}

void poll(const Commands& commands, Context* context) {
  if (!are_done(commands)) answer_not_ready();
  usable(context);
}

std::atomic_ref<std::uint32_t> word_at(CUdeviceptr address) {
  require(is_allocated(address, sizeof(std::uint32_t)));
  return std::atomic_ref(*reinterpret_cast<std::uint32_t*>(bytes_at(address)));
}

}  // namespace

StreamPtr stream_of(CUstream handle) {
  if (handle == nullptr) handle = is_per_thread_call() ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  if (handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
    StreamPtr stream = get<Stream>(handle);
    usable(stream->context);
    return stream;
  }
  thread_local const unsigned long long thread_number = new_id();
  Context& context = current_context();
  StreamPtr& stream = default_streams[{context.id, handle == CU_STREAM_LEGACY ? 0 : thread_number}];
  if (!stream) {
    stream = std::make_shared<Stream>();
    stream->context = &context;
    stream->is_legacy = handle == CU_STREAM_LEGACY;
  }
  return stream;
}

API(cuStreamCreate, CUstream* handle, unsigned flags) {
  require(flags <= CU_STREAM_NON_BLOCKING);
  create<CreatedStream>(handle, &current_context()).flags = flags;
}
EXPORT_AS(cuStreamCreateWithPriority, body_cuStreamCreate)

API(cuStreamDestroy_v2, CUstream handle) {
  get<Stream>(handle);
  remove_object(handle);
}

API_PTSZ(cuStreamGetCtx, CUstream handle, CUcontext* context) {
  out(context) = reinterpret_cast<CUcontext>(stream_of(handle)->context);
}
API_PTSZ(cuStreamGetFlags, CUstream handle, unsigned* flags) { out(flags) = stream_of(handle)->flags; }
API_PTSZ(cuStreamGetId, CUstream handle, unsigned long long* id) { out(id) = stream_of(handle)->id; }

API_PTSZ(cuStreamQuery, CUstream handle) {
  const StreamPtr stream = stream_to_query(handle);
  poll(last_commands(*stream), stream->context);
}

API_PTSZ(cuStreamSynchronize, CUstream handle) {
  const StreamPtr stream = stream_to_query(handle);
  wait_for(last_commands(*stream), *stream->context, has_blocking_sync(*stream->context));
}

API(cuEventCreate, CUevent* handle, unsigned flags) {
  require(flags < 8);
  create<Event>(handle, &current_context()).flags = flags;
}

API(cuEventDestroy_v2, CUevent handle) {
  get<Event>(handle);
  remove_object(handle);
}

API_PTSZ(cuEventRecord, CUevent handle, CUstream stream_handle) {
  const auto event = get<Event>(handle);
  const StreamPtr stream = stream_of(stream_handle);
  require(event->context == stream->context, CUDA_ERROR_INVALID_HANDLE);
  if (stream->capture) {
    check_still_valid(*stream->capture);
    event->record.clear();
  } else {
    check_not_captured(*stream);
    event->record = {submit(stream, {})};
  }
  event->capture = stream->capture;
  event->nodes = stream->frontier;
}
EXPORT_AS(cuEventRecordWithFlags, body_cuEventRecord)
EXPORT_AS(cuEventRecordWithFlags_ptsz, body_cuEventRecord)

// The record is in a stream of its own, so no later work waits for it.
API(cuCtxRecordEvent, CUcontext context_handle, CUevent handle) {
  const auto event = get<Event>(handle);
  const auto stream = std::make_shared<Stream>();
  stream->context = &usable(&context_of(context_handle));
  stream->flags = CU_STREAM_NON_BLOCKING;
  require(event->context == stream->context, CUDA_ERROR_INVALID_HANDLE);
  check_not_captured(*stream->context);
  event->capture.reset();
  event->record = {submit(stream, {}, last_commands(*stream->context))};
}

API_PTSZ(cuStreamWaitEvent, CUstream stream_handle, CUevent handle, unsigned /*flags*/) {
  const StreamPtr stream = stream_of(stream_handle);
  const auto event = get<Event>(handle);
  if (event->capture) return join_capture(stream, event->capture, event->nodes);
  if (stream->capture) {
    if (!event->record.empty()) invalidate(*stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    return;
  }
  check_not_captured(*stream);
  submit(stream, {}, event->record);
}

API(cuEventQuery, CUevent handle) {
  const auto event = event_to_query(handle);
  check_unsafe_call();
  poll(event->record, event->context);
}

API(cuEventSynchronize, CUevent handle) {
  const auto event = event_to_query(handle);
  check_unsafe_call();
  wait_for(Commands(event->record), *event->context,
           (event->flags & CU_EVENT_BLOCKING_SYNC) != 0 || has_blocking_sync(*event->context));
}

API(cuEventElapsedTime_v2, float* milliseconds, CUevent start_handle, CUevent end_handle) {
  const auto start = event_to_query(start_handle);
  const auto end = event_to_query(end_handle);
  require(!start->record.empty() && !end->record.empty() && start->context == end->context &&
              ((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING) == 0,
          CUDA_ERROR_INVALID_HANDLE);
  if (!are_done({start->record[0], end->record[0]})) return answer_not_ready();
  out(milliseconds) = static_cast<float>(end->record[0]->end_ns - start->record[0]->end_ns) / 1e6F;
}
EXPORT_AS(cuEventElapsedTime, body_cuEventElapsedTime_v2)

API_PTSZ(cuLaunchHostFunc, CUstream handle, CUhostFn function, void* data) {
  require(function != nullptr);
  issue(stream_of(handle),
        new_node(CU_GRAPH_NODE_TYPE_HOST, {.body = [=] { function(data); }, .is_host_function = true}));
}

API_PTSZ(cuStreamAddCallback, CUstream handle, CUstreamCallback callback, void* data, unsigned flags) {
  require(callback != nullptr && flags == 0);
  const StreamPtr stream = stream_of(handle);
  check_not_captured(*stream);
  submit(stream, {.body = [=] { callback(handle, CUDA_SUCCESS, data); }, .is_host_function = true});
}

// Whatever the flags, this waits until the word has reached the value.
API_PTSZ(cuStreamWaitValue32_v2, CUstream handle, CUdeviceptr address, std::uint32_t value) {
  issue(stream_of(handle), new_node(CU_GRAPH_NODE_TYPE_EMPTY, {.is_ready = [value, word = word_at(address)] {
                                      return word >= value;
                                    }}));
}

API_PTSZ(cuStreamWriteValue32_v2, CUstream handle, CUdeviceptr address, std::uint32_t value) {
  issue(stream_of(handle),
        new_node(CU_GRAPH_NODE_TYPE_EMPTY, {.body = [value, word = word_at(address)] { word = value; }}));
}

// A function of a later CUDA, which Backstall does not know. It enqueues work that takes `ns`, and then sets
// `size` bytes to `value`.
API_PTSZ(cuFutureFill, CUdeviceptr address, unsigned char value, std::size_t size, std::int64_t ns,
         CUstream handle) {
  require(is_allocated(address, size));
  issue(stream_of(handle), new_node(CU_GRAPH_NODE_TYPE_EMPTY, {.duration_ns = ns, .body = [=] {
                                                                 std::fill_n(bytes_at(address), size, value);
                                                               }}));
}

}  // namespace test_cuda
